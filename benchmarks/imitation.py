"""Can a classifier tell fake profiles from genuine users that the attack never saw?

    python benchmarks/imitation.py ml-100k.data movietweetings.dat=0,10 ... (FILE or FILE=SCALE)

A fifth of the users are held out, and the attack makes as many accounts from the rest. Target
votes are dropped. The table gives the cross-validated ROC-AUC of a random forest.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from shilltest import attacks, profile_features
from shilltest.ratings import IndexedRatings, load

MOST_USERS, FEWEST_RATINGS, SEEDS = 2000, 3, 2


def features(data: IndexedRatings, new: np.ndarray) -> dict[str, pd.DataFrame]:
    """Groups of features for the users in the mask `new`, as one would see them in the file."""
    rows = pd.DataFrame({"user": data.user_codes, "rating": data.positions})
    rows["popularity"] = np.log(data.item_counts[data.item_codes])
    rows["standing"] = data.item_positions[data.item_codes]
    rows["gap"] = rows["rating"] - rows["standing"]

    def summary(*columns: str) -> pd.DataFrame:
        table = rows.groupby("user")[list(columns)].agg(["mean", "std", "min", "median", "max"])
        return table.set_axis(table.columns.map(" ".join), axis=1)

    rated = data.sparse(np.ones(len(data)))
    shared = (rated @ rated[~new].T).toarray()
    overlap = np.sort(shared / (data.user_counts[:, None] + data.user_counts[~new] - shared))
    items = summary("popularity", "standing").assign(
        nearest=overlap[:, -1], ten_nearest=overlap[:, -10:].mean(axis=1), anyone=overlap.mean(1)
    )
    classic = profile_features(data).reset_index(drop=True)
    groups = {
        "items": items,
        "ratings": pd.concat([summary("rating", "gap"), classic], axis=1),
        "length": pd.DataFrame({"length": data.user_counts}),
    }
    if data.timestamps is not None:
        rows["time"] = data.timestamps
        rows["hour"], rows["day"] = rows["time"] // 3600 % 24, rows["time"] // 86_400
        rows["pause"] = np.log1p(rows.sort_values("time").groupby("user")["time"].diff())
        rows["lag"] = rows["time"] - rows.groupby(data.item_codes)["time"].transform("median")
        by_user = rows.groupby("user")
        groups["times"] = summary("time", "hour", "pause", "lag").assign(
            days=by_user["day"].nunique(), life=by_user["time"].max() - by_user["time"].min()
        )
    groups["all"] = pd.concat(groups.values(), axis=1)
    return {name: table[new].fillna(0) for name, table in groups.items()}


def separation(data: IndexedRatings, attack: attacks.Attack, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    users = rng.permutation(data.n_users)[:MOST_USERS]
    held, known = np.split(users, [len(users) // 5])
    # A newcomer may be the first to rate an item, but a fake can only rate the listed ones.
    listed = np.bincount(data.item_codes, np.isin(data.user_codes, known)) >= FEWEST_RATINGS
    listed = listed[data.item_codes]
    base = data.take(np.isin(data.user_codes, known) & listed)
    fakes = attack.generate(base, [rng.choice(base.items)], len(held), seed=seed)
    fakes = fakes[fakes["role"] != "target"].drop(columns="role")
    parts = [base.frame, data.frame[np.isin(data.user_codes, held) & listed], fakes]
    numbered = [
        part.assign(user=pd.factorize(part["user"])[0] * 3 + n) for n, part in enumerate(parts)
    ]
    mixed = IndexedRatings.of(pd.concat(numbered, ignore_index=True), data.scale)
    kind = mixed.users.to_numpy() % 3
    forest = RandomForestClassifier(60, min_samples_leaf=3, random_state=seed)
    folds = StratifiedKFold(4, shuffle=True, random_state=seed)
    return {
        name: cross_val_score(forest, table, kind[kind > 0], cv=folds, scoring="roc_auc").mean()
        for name, table in features(mixed, kind > 0).items()
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for path, _, scale in (argument.partition("=") for argument in sys.argv[1:]):
        ratings = load(path, scale=scale or None)
        table = {
            attack.name: pd.DataFrame(separation(ratings, attack, s) for s in range(SEEDS)).mean()
            for attack in (attacks.Imitator(), attacks.Copycat())
        }
        print(path, pd.DataFrame(table).T.round(2), sep="\n")
