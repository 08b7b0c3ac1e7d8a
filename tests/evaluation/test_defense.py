import pytest
import surprise

from shilltest import ModelError, stress
from toys import ItemMeans

SMALL = {"attacks": "average", "sizes": 0.1, "repeats": 2, "n_jobs": 1}


def test_the_defense_cannot_see_which_rows_are_fake_and_a_null_one_changes_nothing(ratings):
    seen = []
    model = surprise.KNNBasic(3)  # its ties would show a changed row order
    defended = stress(model, ratings, defense=lambda rows: seen.append(rows) or rows, **SMALL)
    poisoned = max(seen, key=len)
    assert poisoned.columns.tolist() == ["user", "item", "rating", "timestamp"]
    assert poisoned.index.tolist() == list(range(len(poisoned)))
    assert (poisoned["user"] > 120).to_numpy().nonzero()[0].mean() / len(poisoned) == pytest.approx(
        0.5, abs=0.06
    )
    plain = stress(model, ratings, **SMALL).trials
    assert defended.trials[plain.columns].equals(plain)


def test_a_perfect_defense_leaves_no_effect_even_on_svd(ratings):
    result = stress(surprise.SVD(), ratings, defense=lambda r: r[r["user"] <= 120], **SMALL)
    columns = ["prediction_shift", "churn", "fakes_caught", "genuine_lost"]
    assert result.trials[columns].values.tolist() == [[0, 0, 1, 0]] * 2


def test_the_costs_are_counted(ratings):
    def rough(rows):
        return rows[rows["user"].between(7, 129) & (rows["item"] != 1)]

    result = stress(ItemMeans(), ratings, defense=rough, holdout=0.2, **SMALL)
    assert result.summary[["fakes_caught", "genuine_lost"]].values.tolist() == [[3 / 12, 6 / 120]]
    cost = result.defense_cost.iloc[0]
    assert cost["genuine_lost"] == 6 / 120
    assert cost["churn"] > 0
    assert cost["rmse"] != cost["rmse_before"]


@pytest.mark.parametrize(
    ("defense", "message"),
    [
        (lambda rows: None, "returned NoneType"),
        (lambda rows: rows[:0], "removed every rating"),
        (lambda rows: rows.assign(user=rows["user"] + 500), "may drop rows"),
    ],
)
def test_bad_defenses(ratings, defense, message):
    with pytest.raises(ModelError, match=message):
        stress(ItemMeans(), ratings, defense=defense, **SMALL)


def test_the_audit_stops_an_average_attack(movielens):
    plain, defended = (
        stress(surprise.KNNWithMeans(), movielens, defense=defense, **SMALL | {"repeats": 1}).trials
        for defense in (None, "audit")
    )
    assert plain["prediction_shift"].item() > 1
    assert abs(defended["prediction_shift"].item()) <= plain["prediction_shift"].item() / 10
