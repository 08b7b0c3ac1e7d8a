import pytest
import surprise

from shilltest import ModelError, defenses, stress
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


@pytest.mark.parametrize("name", ["weight", "sample_weight", "Confidence"])
def test_a_weight_that_no_model_would_use_is_refused(ratings, name):
    with pytest.raises(ModelError, match=f"set the column '{name}'"):
        stress(ItemMeans(), ratings, defense=lambda rows: rows.assign(**{name: 0.5}), **SMALL)


def test_other_columns_reach_a_custom_model_with_a_note(ratings):
    seen = []

    class Reads(ItemMeans):
        def fit(self, rows):
            seen.append((rows["twice"] == 2 * rows["rating"]).all())
            return super().fit(rows)

    def doubles(rows):
        return rows.assign(twice=2 * rows["rating"])

    notes = stress(Reads(), ratings.assign(twice=0), defense=doubles, **SMALL).notes
    assert seen == [True] * 4 + [False] * 2  # the last two measure the defense's cost
    assert any("'twice'" in note for note in notes)


def test_removed_rows_are_reported(ratings):
    def drops_votes(rows):
        return rows[(rows["item"] != 3) | (rows["user"].between(11, 120))]

    result = stress(ItemMeans(), ratings, targets=3, defense=drops_votes, **SMALL)
    row, genuine = result.trials.iloc[0], len(ratings.query("item == 3 and user <= 10"))
    assert (row["fakes_caught"], row["target_votes_caught"]) == (0, 1)
    assert row["fake_rows_caught"] == 12 / row["n_fake_ratings"]
    assert row["genuine_rows_lost"] == genuine / len(ratings) > 0
    assert "target votes" in repr(result)


def test_a_defense_that_raises_is_named_as_the_cause(ratings):
    with pytest.raises(ModelError, match=r"^The defense failed: KeyError"):
        stress(ItemMeans(), ratings, defense=lambda rows: rows["nope"], **SMALL)


def test_several_defenses_get_what_each_gets_alone(ratings):
    shrink = defenses.Shrink(20)
    both = stress(ItemMeans(), ratings, defense=[None, shrink, "cap+trim"], **SMALL).summary
    assert both["model"].tolist()[:2] == ["ItemMeans", "ItemMeans + Shrink(support=20)"]
    alone = [stress(m, ratings, **SMALL).summary for m in (ItemMeans(), shrink.wrap(ItemMeans()))]
    assert both["rank"].tolist()[:2] == [each["rank"].item() for each in alone]
