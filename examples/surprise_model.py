"""Stress a Surprise model that you already have, on the data that it was trained on."""

from surprise import Dataset, KNNWithMeans, Reader

import shilltest

frame = shilltest.synthetic_ratings(300, 250, 10_000)[["user", "item", "rating"]]
trainset = Dataset.load_from_df(frame, Reader(rating_scale=(1, 5))).build_full_trainset()
model = KNNWithMeans(k=20, verbose=False).fit(trainset)

print(shilltest.stress(model, trainset, attacks=["average", "obscure"], repeats=3))
print(shilltest.breaking_point(model, trainset, attack="average", repeats=3).verdict)
