"""One run of a sample of the cells in `benchmarks/detection.py`."""

import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from audit.planting import f1, plant
from shilltest import attacks, audit
from shilltest.detectors import CollusionDetector
from shilltest.ratings.labels import read_labels

OTHER_FILES = ["filmtrust.txt", "amazon-grocery.tsv", "lastfm.dat", "ml-small.csv.gz"]


@pytest.fixture(scope="module")
def spam(data_dir):
    return data_dir / "amazon-spam.csv", read_labels(data_dir / "amazon-spam-labels.csv")


@pytest.mark.parametrize(
    "name", ["ml-100k.data", "anime.tsv.gz", "online-retail.csv.gz", *OTHER_FILES]
)
def test_nobody_is_flagged_when_nothing_is_injected(data_dir, name):
    assert audit(data_dir / name).flagged.empty


@pytest.mark.parametrize(
    ("attack", "intent", "size"),
    [
        ("average", "push", 0.1),
        ("obscure", "push", 0.01),
        ("obfuscated", "nuke", 0.01),
        ("popular", "push", 0.01),
        ("segment", "push", 0.25),
        ("copycat", "nuke", 0.05),
        (attacks.Popular(filler_size=0.15), "nuke", 0.25),
    ],
)
def test_attacks_on_movielens_are_found(movielens, attack, intent, size):
    planted = plant(movielens.drop(columns="timestamp"), attack, size=size, intent=intent)
    flagged = set(audit(planted.ratings).flagged)
    assert flagged >= planted.fakes
    assert len(planted.fakes) >= 0.9 * len(flagged)


@pytest.mark.parametrize("attack", ["popular", "obscure", "copycat"])
@pytest.mark.parametrize("name", OTHER_FILES)
def test_attacks_on_sparse_data_are_found(data_dir, name, attack):
    planted = plant(data_dir / name, attack)
    assert f1(audit(planted.ratings).flagged, planted.fakes) >= 0.85


def test_real_spammers_are_found_without_labels(spam):
    ratings, labels = spam
    users = audit(ratings).users.loc[labels.index]
    assert roc_auc_score(labels, users["score"]) >= 0.95
    assert precision_score(labels, users["flagged"]) >= 0.9
    assert recall_score(labels, users["flagged"]) >= 0.7
    assert roc_auc_score(labels, CollusionDetector().fit(ratings).scores_[labels.index]) >= 0.9


@pytest.mark.parametrize(("name", "least"), [("bitcoin-otc", 0.82), ("yelp-hotels", 0.68)])
def test_the_score_ranks_fraud_on_other_platforms(data_dir, name, least):
    labels = read_labels(data_dir / f"{name}-labels.csv")
    scores = audit(data_dir / f"{name}.csv").users["score"]
    assert roc_auc_score(labels, scores[labels.index]) >= least


@pytest.mark.parametrize("tool", ["recad-aia", "recad-aush", "revadv-itemae", "revadv-wmf"])
def test_profiles_by_research_tools_are_found(data_dir, movielens, tool):
    fakes = pd.read_csv(data_dir / "peer-profiles" / f"{tool}-337.csv")
    assert f1(audit(pd.concat([movielens, fakes])).flagged, fakes["user"]) >= 0.95


def test_labels_find_most_of_the_other_spammers(spam):
    ratings, labels = spam
    held_out = labels[::3]
    flagged = audit(ratings, labels=labels.drop(held_out.index)).flagged
    assert f1(flagged.intersection(held_out.index), held_out.index[held_out == 1]) >= 0.93
