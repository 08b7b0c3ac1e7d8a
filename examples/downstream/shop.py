"""The recommender of a small shop."""

from surprise import SVD


def make_model():
    return SVD(n_factors=20, reg_all=0.1)
