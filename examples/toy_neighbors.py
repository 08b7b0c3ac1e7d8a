"""Whose three nearest neighbors does each attack change, in a table small enough to read?"""

import warnings

import pandas as pd
from surprise import KNNWithMeans

import shilltest

TABLE = {
    "ann": "5 4 . 2 3 . 1 . 5 . . 3 . . 2 .",
    "bob": "4 5 3 . 2 . 2 1 . . 4 . . 3 . .",
    "cy": "5 3 4 3 . 2 . . 4 1 . . 2 . . .",
    "dee": "3 . 5 2 3 . . 2 . . 5 . . . 3 1",
    "eve": ". 4 4 . 1 3 1 . 5 . . 2 . 2 . 2",
    "fay": "4 . 2 3 . 3 . 1 . 2 4 3 3 . . .",
}
TARGET_USERS, TARGET = ["ann", "bob", "cy", "dee"], "j"

rows = [
    (user, item, float(stars))
    for user, line in TABLE.items()
    for item, stars in zip("abcdefghijklmnop", line.split(), strict=True)
    if stars != "."
]
ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
model = shilltest.adapt(KNNWithMeans(k=3))


def show(label, data):
    nearest = model.fit(data).neighbors(TARGET_USERS)
    cells = (" ".join(user if user in TABLE else "*" for user in row) for row in nearest)
    print(f"{label:12}" + "".join(f"{cell:14}" for cell in cells).rstrip())


warnings.simplefilter("ignore", shilltest.ShilltestWarning)  # that so small a catalog runs out
print(" " * 12 + "".join(f"{user:14}" for user in TARGET_USERS).rstrip())
show("no attack", ratings)
for name in shilltest.attacks.PAPER_ATTACKS:
    attack = shilltest.attacks.BY_NAME[name](filler_size=2)
    show(name, shilltest.inject(ratings, attack.generate(ratings, TARGET, 4, users=TARGET_USERS)))
