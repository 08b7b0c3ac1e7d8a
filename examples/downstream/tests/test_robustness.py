from shop import make_model

import shilltest


def test_a_small_attack_reaches_few_lists(robustness, shill_ratings):
    sweep = {"targets": [79], "sizes": 0.01, "repeats": 3}
    robustness.assert_robust(make_model, shill_ratings, max_hit_ratio=0.2, **sweep)


def test_no_weaker_than_the_committed_model(robustness, shill_ratings):
    robustness.assert_no_regression(make_model, shill_ratings, attacks="average", sizes=0.1)


def test_the_training_data_is_clean(robustness, shill_ratings):
    robustness.assert_clean(shill_ratings)


def test_the_model_trains_on_poisoned_ratings(shill_ratings, shill_attack, poison):
    poisoned, fakes = poison(shill_ratings, shill_attack, size=0.05)
    scores = shilltest.adapt(make_model).fit(poisoned).score(fakes, [1, 2, 3])
    assert ((scores >= 1) & (scores <= 5)).all()
