"""From ratings to an audit result."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.labels import align_labels
from shilltest.auditing.result import AuditResult
from shilltest.errors import require_between, require_count
from shilltest.ratings import load

DEFAULT_SENSITIVITY = 0.5


def audit(
    ratings: Any, *, labels: Any = None, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0
) -> AuditResult:
    """Look for fake accounts. `sensitivity` runs from 0 (fewest flags) to 1 (most)."""
    sensitivity = require_between("sensitivity", sensitivity, 0, 1)
    seed = require_count("seed", seed, 0)
    data = load(ratings)
    known, notes = align_labels(labels, data.users)
    judged = data.n_users >= 30
    fame = data.mean_by_user(np.log(data.item_counts[data.item_codes]))
    odd = fame < np.quantile(fame, 0.25)
    group = np.zeros(data.n_users, dtype=int)
    items, groups = [], []
    for intent, end in ("push", data.positions >= 1), ("nuke", data.positions <= 0):
        rows = end & odd[data.user_codes]
        counts = np.bincount(data.item_codes[rows], minlength=data.n_items)
        everyone = np.bincount(data.item_codes[end], minlength=data.n_items)
        for item in np.flatnonzero(judged & (counts >= 12) & (counts > 0.7 * everyone)):
            rated = data.item_codes == item
            members = data.user_codes[rows & rated]
            if group[members].any():
                continue
            group[members] = number = len(groups) + 1
            id_ = data.items[[item]].tolist()
            means = [data.values[r].mean() for r in (rated & rows, rated, rated & ~rows)]
            items.append((id_[0], intent, len(members), number, *means, rated.sum()))
            aims = (id_, []) if intent == "push" else ([], id_)
            groups.append((number, len(members), "choice", "Odd profiles share a target.", *aims))
    flagged = np.where(np.isnan(known), group > 0, known == 1)
    users = pd.DataFrame(
        {
            "score": 0.6 * flagged + 0.4 * pd.Series(-fame).rank(pct=True).to_numpy(),
            "flagged": flagged,
            "reason": np.where(flagged, "Rates obscure items, and shares a target.", ""),
            "group": pd.arrays.IntegerArray(group, group == 0),
            "n_ratings": data.user_counts,
        },
        index=data.users,
    ).sort_values("score", ascending=False)
    item_columns = "item intent n_accounts group group_mean mean_with mean_without n_ratings"
    group_columns = "group n_accounts signal evidence pushes nukes"
    return AuditResult(
        users,
        pd.DataFrame(items, columns=item_columns.split()).set_index("item"),
        pd.DataFrame(groups, columns=group_columns.split()).set_index("group"),
        judged,
        {"sensitivity": sensitivity, "seed": seed},
        [*data.describe(), *notes],
        data,
        getattr(data, "paths", ()),
    )
