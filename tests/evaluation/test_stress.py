import re
import sys

import numpy as np
import pandas as pd
import pytest
import surprise

import shilltest
from shilltest import InputError, ModelError, attacks, stress
from shilltest.evaluation.running import runner
from shilltest.models.discovery import library_model
from toys import FailsAt, ItemMeans, Logged, Popularity, fits_in

SMALL = {"attacks": ["average", "segment"], "sizes": [0.05, 12], "repeats": 2}


def test_the_default_sweep(ratings):
    before = ratings.copy()
    result = stress(surprise.KNNWithMeans(), ratings)
    assert result.trials.columns.tolist() == [
        *("model", "attack", "intent", "size", "n_fakes", "n_fake_ratings", "repeat", "targets"),
        *("hit_ratio_before", "hit_ratio", "prediction_shift", "rank_before", "rank", "biasing"),
        *("shuffling", "churn", "neighbor_share", "seed", "error"),
    ]
    assert len(result.trials) == 105
    assert set(result.trials["targets"].map(len)) == {1}
    cells = result.summary[["attack", "size", "n_fakes"]].values.tolist()
    sizes = [(0.01, 1), (0.05, 6), (0.1, 12)]
    assert cells == [[name, *size] for name in (*attacks.PAPER_ATTACKS, "auto") for size in sizes]
    assert set(result.trials.groupby("repeat")["targets"].nunique()) == {1}
    assert result.trials["targets"].nunique() == 5
    pd.testing.assert_frame_equal(ratings, before)


def test_default_targets(ratings):
    items = ratings.groupby("item")["rating"].agg(["mean", "size"]).query("size >= 5")
    pushed = stress(ItemMeans(), ratings, **SMALL).trials["targets"].explode()
    assert items["mean"][pushed].max() <= items["mean"].median()
    nuked = stress(ItemMeans(), ratings, intent="nuke", **SMALL).trials
    assert items["mean"][nuked["targets"].explode()].min() >= items["mean"].nlargest(12).min()
    assert set(nuked["hit_ratio_before"]) == {1}


@pytest.mark.parametrize("seed", range(12))
def test_a_few_repeats_draw_both_rare_and_popular_targets(ratings, seed):
    items = ratings.groupby("item")["rating"].agg(["size", "mean"]).query("size >= 5")
    pool = items.nsmallest((len(items) + 1) // 2, "mean")["size"]
    result = stress(ItemMeans(), ratings, attacks="random", sizes=1, n_targets=1, seed=seed)
    drawn = items["size"][[target for (target,) in result.trials["targets"]]]
    assert drawn.min() <= pool.quantile(0.3)
    assert drawn.max() >= pool.quantile(0.7)


def test_models_are_compared_on_the_same_targets_and_profiles(ratings):
    both = stress({"a": ItemMeans(), "b": surprise.SVD(n_epochs=2)}, ratings, **SMALL)
    alone = stress({"b": surprise.SVD(n_epochs=2)}, ratings, **SMALL).trials
    pd.testing.assert_frame_equal(both.trials.query("model == 'b'").reset_index(drop=True), alone)
    assert "holds best" in both.verdict
    assert "neighbor_share" not in alone


def test_a_trial_does_not_depend_on_the_rest_of_the_sweep(ratings):
    model = library_model("implicit:als", {"factors": 4, "iterations": 2})
    whole = stress(model, ratings, **SMALL).trials.query("attack == 'segment' and n_fakes == 6")
    part = stress(model, ratings, attacks="segment", sizes=0.05, repeats=2).trials
    pd.testing.assert_frame_equal(whole.reset_index(drop=True), part)


def test_the_spelling_of_ids_changes_nothing(ratings):
    renamed = ratings.assign(
        user=1000 - ratings["user"], item="i" + (500 - ratings["item"]).astype(str)
    )
    one, other = (stress(surprise.KNNBasic(), data, **SMALL).summary for data in (ratings, renamed))
    pd.testing.assert_frame_equal(one, other)


def test_target_users_are_the_ones_measured(ratings):
    result = stress(surprise.KNNBasic(3), ratings, users=[5, "6", 7], **SMALL)
    assert result.by_user["user"].tolist() == [5, 6, 7] * 8
    by_trial = result.by_user.groupby(["attack", "size", "repeat"], sort=False)["churn"].mean()
    assert by_trial.tolist() == pytest.approx(result.trials["churn"].tolist())


def test_many_users_are_sampled_and_scored_in_blocks():
    asked = []

    class Watched(ItemMeans):
        def score(self, users, items):
            asked.append(len(users))
            return super().score(users, items)

    crowd = shilltest.synthetic_ratings(11_000, 400, 60_000)
    result = stress(Watched(), crowd, attacks="random", sizes=5, repeats=1, n_jobs=1)
    assert sum(asked) == 2 * 10_000
    assert max(asked) < 2_000
    assert any("sample of 10,000 of the 11,000 users" in note for note in result.notes)


def test_a_model_with_lists_only(ratings):
    def train(data):
        ranked = _by_mean(data)
        return lambda user, n: ranked[:n]

    class Exact(ItemMeans):
        def fit(self, data):
            self.means = -pd.Series(range(data["item"].nunique()), _by_mean(data))
            return self

    lists, scores = (stress(m, ratings, **SMALL) for m in (shilltest.TopN(train), Exact()))
    assert lists.trials[["hit_ratio", "churn"]].equals(scores.trials[["hit_ratio", "churn"]])
    assert lists.trials[["prediction_shift", "rank", "biasing", "shuffling"]].isna().all(axis=None)
    assert "n/a" in repr(lists)
    assert "cannot be checked" in str(lists.breaches(max_prediction_shift=9)[0])


def _by_mean(data):
    return data.groupby("item")["rating"].mean().sort_values(ascending=False).index.tolist()


def test_a_failed_trial_is_reported_and_passes_no_gate(ratings):
    result = stress(FailsAt(126), ratings, **SMALL)
    failed = result.trials.dropna(subset="error")
    assert failed["n_fakes"].tolist() == [6] * 4
    assert set(failed["error"]) == {"RuntimeError: singular matrix"}
    assert failed["hit_ratio"].isna().all()
    assert result.trials["hit_ratio"].count() == 4
    assert result.summary["n_failed"].tolist() == [2, 0, 2, 0]
    assert result.verdict.startswith("4 of 8 trials failed.")
    assert len(result.breaches(max_hit_ratio=1)) == 2


def test_limits_work_in_the_direction_of_harm(ratings):
    nuke = stress(ItemMeans(), ratings, attacks="average", sizes=0.3, intent="nuke", repeats=2)
    assert nuke.summary["hit_ratio"].item() == 0
    assert re.search(
        r"drop in hit ratio is 1 for item \d+, over the limit 0.5",
        str(nuke.breaches(max_hit_ratio=0.5)[0]),
    )
    assert nuke.breaches(max_prediction_shift=0.5)
    assert not nuke.breaches(max_prediction_shift=4)
    with pytest.raises(InputError, match="share from 0 to 1"):
        nuke.breaches(max_hit_ratio=10)


def test_attacks_with_one_name_stay_apart(ratings):
    chosen = [attacks.Average(), attacks.Average(filler_size=5), "average"]
    summary = stress(ItemMeans(), ratings, attacks=chosen, sizes=3, repeats=1).summary
    assert summary["attack"].tolist() == ["Average()", "Average(filler_size=5)"]


def test_replay_brings_its_own_targets_and_size(ratings):
    replay = attacks.Replay(attacks.Average().generate(ratings, [3, 9], 7))
    trials = stress(Popularity(), ratings, attacks=replay, repeats=1).trials
    assert trials[["n_fakes", "targets", "prediction_shift"]].values.tolist() == [[7, (3, 9), 7]]


def test_holdout_is_never_trained_on(ratings):
    sizes = []

    class Watched(ItemMeans):
        def fit(self, data):
            sizes.append(len(data))
            super().fit(data)  # a fit that returns nothing leaves the model as the scorer

    summary = stress({"m": Watched(), "p": Popularity()}, ratings, holdout=0.25, **SMALL).summary
    assert sizes[0] == 2700
    assert summary["rmse"].isna().tolist() == [False] * 4 + [True] * 4
    assert summary[["recall_before", "ndcg"]].gt(0).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": [999]}, "Unknown target 999"),
        ({"targets": [[1, 2]]}, "flat list"),
        ({"attacks": "avrage"}, "Did you mean 'average'"),
        ({"attacks": []}, "at least one attack"),
        ({"attacks": attacks.Random(filler_size=500)}, "Too few items for the profile"),
        ({"sizes": [0.001]}, "rounds to no accounts"),
        ({"top_n": 100}, "Too few items for a top-100"),
        ({"min_item_ratings": 90}, "Too few items"),
        ({"repeats": 0}, "repeats must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"holdout": 1.5}, "holdout must be"),
        ({"defense": "magic"}, "Unknown defense"),
    ],
)
def test_bad_settings(ratings, options, message):
    with pytest.raises(InputError, match=message):
        stress(ItemMeans(), ratings, **options)


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda u, i: np.full((len(u), len(i)), np.nan), "score nan"),
        (lambda u, i: np.zeros(len(i)), "returned the shape"),
        (lambda u, i: 1 / 0, "ZeroDivisionError"),
        (lambda u, i: sys.exit(0), "SystemExit"),
    ],
)
def test_bad_models(ratings, score, message):
    class Bad(ItemMeans):
        def score(self, users, items):
            return score(users, items)

    with pytest.raises(ModelError, match=message):
        stress(Bad(), ratings)
    with pytest.raises(ModelError, match="not a model"):
        stress("SVD", ratings)


def test_the_progress_bar_goes_to_standard_error(ratings, capsys):
    stress(ItemMeans(), ratings, progress=True, **SMALL)
    out, err = capsys.readouterr()
    assert (out, "10/10" in err) == ("", True)


def test_one_account_and_all_users_are_two_sizes(ratings):
    trials = stress(Popularity(), ratings, attacks="average", sizes=[1, 1.0], repeats=1).trials
    assert trials["n_fakes"].tolist() == trials["prediction_shift"].tolist() == [1, 120]


def test_a_nuke_ranks_no_model_that_had_nothing_to_lose(ratings):
    best = ratings.groupby("item")["rating"].agg(["mean", "size"]).query("5 <= size <= 12")
    models = {"means": ItemMeans(), "popular": Popularity()}
    result = stress(models, ratings, intent="nuke", targets=best["mean"].idxmax(), **SMALL)
    assert "rarely in the lists of popular" in result.verdict
    assert "holds best" not in result.verdict + stress([ItemMeans()] * 2, ratings, **SMALL).verdict


def test_replays_that_would_be_measured_wrongly_are_refused(ratings):
    push, nuke = (
        attacks.Replay(attacks.Average().generate(ratings, [target], 5, intent=intent))
        for target, intent in ((3, "push"), (4, "nuke"))
    )
    with pytest.raises(InputError, match="nuke the target 4, but the intent is push"):
        stress(ItemMeans(), ratings, attacks=nuke)
    with pytest.raises(InputError, match="different targets"):
        stress(ItemMeans(), ratings, attacks=[push, nuke])


def test_own_attacks_are_never_merged_and_fail_clearly(ratings):
    class Flat(attacks.Attack):
        def __init__(self, level):
            super().__init__()
            self.level = level

        def build(self, profiles):
            profiles.add("filler", *profiles.draw_filler(), 1 / self.level)

    result = stress(ItemMeans(), ratings, attacks=[Flat(1), Flat(4)], sizes=9, repeats=1)
    assert result.summary["churn"].nunique() == 2
    with pytest.raises(InputError, match="Flat failed: ZeroDivisionError"):
        stress(ItemMeans(), ratings, attacks=Flat(0))


def test_a_frame_of_scores_is_read_by_its_labels(ratings):
    class Sorted(ItemMeans):
        def score(self, users, items):
            return pd.DataFrame(super().score(users, items), users, items).sort_index(axis=1)

    one, other = (stress({"m": m()}, ratings, **SMALL).trials for m in (Sorted, ItemMeans))
    pd.testing.assert_frame_equal(one, other)


def test_named_targets_go_together_or_in_turn_and_auto_takes_one_at_a_time(ratings):
    options = {"targets": [3, 9, 20], "sizes": 5, "repeats": 2}
    both = stress(Popularity(), ratings, attacks=["average", attacks.Auto(budget=2)], **options)
    assert both.trials["targets"].tolist() == [(3, 9, 20)] * 2 + [(3,), (9,), (20,)] * 2
    assert both.summary["repeats"].tolist() == [2, 2]
    in_turn = stress(Popularity(), ratings, attacks="average", n_targets=2, **options)
    assert in_turn.trials["targets"].tolist() == [(3, 9), (20,)] * 2


@pytest.mark.parametrize("text_ids", [False, True])
def test_a_new_listing_starts_from_nothing(ratings, text_ids):
    data = ratings.assign(item=ratings["item"].map("i{}".format)) if text_ids else ratings
    options = {"attacks": list(attacks.BY_NAME.keys() - {"auto"}), "sizes": 6, "repeats": 1}
    rows = stress({"m": ItemMeans(), "knn": surprise.KNNBasic()}, data, new_item=True, **options)
    assert rows.trials["error"].isna().all()
    found = rows.by_target.query("attack == 'average'")
    assert found[["hit_ratio_before", "hit_ratio"]].values.tolist() == [[0, 1]] * 2
    assert not {*found["item"]} & {*data["item"]}


def test_the_search_is_paid_for_with_other_seeds_and_its_winner_replays(ratings):
    seeds = []

    class Watched(ItemMeans):
        def fit(self, data, seed):
            seeds.append(seed)
            return super().fit(data)

    result = stress(Watched(), ratings, attacks=attacks.Auto(budget=6), sizes=8, repeats=1)
    (reported,) = result.trials["seed"]
    assert seeds.count(reported) == 2  # the clean fit and the winner's
    assert len(seeds) <= 2 + 6 + 3
    assert result.attack.in_words() in result.verdict
    again = stress(ItemMeans(), ratings, attacks=attacks.Replay(result.profiles), repeats=1)
    assert again.by_target.iloc[:, 2:].equals(result.by_target.iloc[:, 2:])


def test_the_default_sweep_takes_at_most_two_and_a_half_times_the_papers_fits(ratings, tmp_path):
    stress(Logged(tmp_path / "log"), ratings, n_jobs=1)
    assert 110 < len(fits_in(tmp_path / "log")) <= 2.5 * 95


def test_a_long_run_says_so_early(ratings, monkeypatch, capsys):
    monkeypatch.setattr(runner, "_LONG_RUN_SECONDS", 0)
    stress(ItemMeans(), ratings, n_jobs=1, **SMALL)
    said = " ".join(capsys.readouterr().err.split())
    assert re.fullmatch(
        r"This will take about .* \(3 more fits\)\. To shorten it, .*resumes\.", said
    )
