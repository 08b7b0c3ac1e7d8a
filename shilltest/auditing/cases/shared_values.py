"""Values of kept columns, such as an IP address, that some accounts share and others lack."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import bdtrc

from shilltest.auditing.dates import DAY
from shilltest.ratings import IndexedRatings
from shilltest.text import percent

_FEWEST_SHARING = 3
_RARE = 0.01  # of the other accounts
_BY_CHANCE = 1e-3
_MOST_NAMED = 3  # values of one column
_FOLLOWS = 0.3  # the agreement beyond chance from which a column describes items or days
_LONGEST_SHOWN = 60


class SharedValue(NamedTuple):
    """`users` of the `n_accounts` asked about have this value, and `n_others` of the rest."""

    column: str
    value: Any
    users: np.ndarray
    n_accounts: int
    n_others: int
    share_of_others: float

    @property
    def shown(self) -> str:
        text = str(self.value)
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."

    @property
    def sentence(self) -> str:
        return (
            f"{len(self.users):,} of these {self.n_accounts:,} share one {self.column} "
            f"({self.shown}); {percent(self.share_of_others)} of other accounts do."
        )


class SharedValues:
    """Each column is indexed when it is first needed."""

    def __init__(self, data: IndexedRatings) -> None:
        self._columns = [_Column(data, name) for name in data.kept_columns]

    def among(self, users: np.ndarray) -> list[SharedValue]:
        """The rare values that more of these accounts share than chance explains."""
        found = [value for column in self._columns for value in column.among(users)]
        return sorted(found, key=lambda value: -len(value.users))

    def of(self, user: int) -> list[SharedValue]:
        """The rare values that one account shares, each with all the accounts that have it."""
        return [value for column in self._columns for value in column.of(user)]


class _Column:
    def __init__(self, data: IndexedRatings, name: str) -> None:
        self.data, self.name = data, name

    @cached_property
    def _coded(self) -> tuple[np.ndarray, np.ndarray, pd.Index]:
        """The rows that are not blank, their values' numbers, and the values."""
        cells = self.data.frame[self.name]
        try:
            codes, values = pd.factorize(cells)
        except TypeError:  # lists or dicts, as JSON files have
            codes, values = pd.factorize(cells.map(str, na_action="ignore"))
        blank = np.array([*(isinstance(x, str) and not x.strip() for x in values.tolist()), True])
        rows = np.flatnonzero(~blank[codes])
        return rows, codes[rows], values

    @cached_property
    def _held(self) -> csr_array:
        """Accounts by values."""
        rows, codes, values = self._coded
        pairs = self.data.user_codes[rows], codes
        return csr_array((np.ones(len(rows), bool), pairs), (self.data.n_users, len(values)))

    @cached_property
    def _holders(self) -> np.ndarray:
        return np.bincount(self._held.indices, minlength=self._held.shape[1])

    def among(self, users: np.ndarray) -> list[SharedValue]:
        held = self._held[users]
        codes, sharing = np.unique(held.indices, return_counts=True)
        n_rest = self.data.n_users - len(users)
        others = self._holders[codes] - sharing
        # Accounts with many values, such as busy ones, have more chances to share one.
        chance = bdtrc(sharing - 1, self._holders[codes], held.nnz / max(self._held.nnz, 1))
        by_chance = chance * (self._holders >= _FEWEST_SHARING).sum()
        telling = (
            (sharing >= _FEWEST_SHARING) & self._rare(others, n_rest) & (by_chance < _BY_CHANCE)
        )
        if not telling.any() or not self._describes_accounts:
            return []
        values = self._coded[2]
        best = sorted(np.flatnonzero(telling), key=lambda k: (-sharing[k], str(values[codes[k]])))
        return [
            SharedValue(
                self.name,
                values[codes[k]],
                users[held[:, [codes[k]]].nonzero()[0]],
                len(users),
                int(others[k]),
                others[k] / max(n_rest, 1),
            )
            for k in best[:_MOST_NAMED]
        ]

    def of(self, user: int) -> list[SharedValue]:
        codes, n_users = self._held[[user]].indices, self.data.n_users
        others = self._holders[codes] - 1
        # A large ring must not make its own value look common: most accounts have a rarer one.
        unusual = (
            np.median(self._holders[self._held.indices]) <= _RARE * n_users if len(codes) else False
        )
        codes = codes[(others > 0) & (self._rare(others, n_users - 1) | unusual)]
        if not len(codes) or not self._describes_accounts:
            return []
        found = []
        for code in codes[np.argsort(-self._holders[codes], kind="stable")][:_MOST_NAMED]:
            users = self._held[:, [code]].nonzero()[0]
            n_others = len(users) - 1
            value = self._coded[2][code]
            found.append(
                SharedValue(self.name, value, users, 1, n_others, n_others / (n_users - 1))
            )
        return found

    @staticmethod
    def _rare(others: np.ndarray, n_rest: int) -> np.ndarray:
        return others <= max(_RARE * n_rest, 1)

    @cached_property
    def _describes_accounts(self) -> bool:
        """An item's raters on one day share its price, title and date, which says nothing."""
        rows, codes, _ = self._coded
        if _agreement(self.data.item_codes[rows], codes) > _FOLLOWS:
            return False
        if self.data.timestamps is None:
            return True
        days = pd.factorize(self.data.timestamps[rows] // DAY, use_na_sentinel=False)[0]
        visits = pd.Index(days.astype(np.int64) << 32 | self.data.user_codes[rows])
        once = ~visits.duplicated()
        return _agreement(days[once], codes[once]) <= _FOLLOWS


def _agreement(groups: np.ndarray, codes: np.ndarray) -> float:
    """Cohen's kappa of two rows of one group. Each group counts once, however large an attack."""
    counts = csr_array((np.ones(len(codes)), (groups, codes)))
    sizes = counts.sum(axis=1)
    pairs = sizes * (sizes - 1)
    chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    if not pairs.any() or chance == 1:
        return 0.0
    agreeing = (counts.power(2).sum(axis=1) - sizes)[pairs > 0] / pairs[pairs > 0]
    return float((agreeing.mean() - chance) / (1 - chance))
