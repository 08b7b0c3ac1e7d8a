"""How well the audit ranks and flags accounts that carry real fraud labels.

    SHILLTEST_DATA=folder python benchmarks/real_fraud.py

The score's risk factors and weights were chosen on one half of each set's labels. "Other half"
is the rest. PCA is told how many fakes there are.
"""

import pandas as pd
from audit_data import FIRST_SEED, data_folder, header, quality, row
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import shilltest
from shilltest.detectors import DegreeSAD, PCADetector
from shilltest.detectors.base import RatingsDetector
from shilltest.ratings import load

SETS = {"Amazon": "amazon-spam", "Bitcoin OTC": "bitcoin-otc", "Yelp hotels": "yelp-hotels"}


def verdicts(detector: RatingsDetector) -> pd.DataFrame:
    return pd.DataFrame({"score": detector.scores_, "flagged": detector.labels_})


def measure(name: str, stem: str) -> None:
    data = load(data_folder() / f"{stem}.csv")
    truth = pd.read_csv(data_folder() / f"{stem}-labels.csv").set_index("user")["label"]
    other = truth.sample(frac=1, random_state=0).iloc[1::2]
    audits, trees = [], []
    folds = StratifiedKFold(5, shuffle=True, random_state=FIRST_SEED)
    for taught, tested in folds.split(truth, truth):
        known, unknown = truth.iloc[taught], truth.index[tested]
        audits.append(shilltest.audit(data, labels=known).users.loc[unknown])
        trees.append(verdicts(DegreeSAD().fit(data, known)).loc[unknown])
    methods = {
        "Audit, no labels": shilltest.audit(data).users,
        "PCA, no labels": verdicts(PCADetector(contamination=truth.mean()).fit(data)),
        "Audit, with labels, 5-fold": pd.concat(audits),
        "DegreeSAD, with labels, 5-fold": pd.concat(trees),
    }
    for method, judged in methods.items():
        areas = [roc_auc_score(x, judged["score"][x.index]) for x in (truth, other)]
        row(
            name,
            method,
            *(f"{x:.3f}" for x in (*areas, *quality(truth, judged["flagged"]).values())),
        )


if __name__ == "__main__":
    header("Set", "Method", "ROC-AUC", "Other half", "Precision", "Recall", "F1")
    for name, stem in SETS.items():
        measure(name, stem)
