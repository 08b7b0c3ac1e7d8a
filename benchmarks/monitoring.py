"""The tables of docs/monitoring.md: what alerts find, how often they are wrong, and their cost.

SHILLTEST_DATA=folder python benchmarks/monitoring.py [quiet] [found] [fraud] [cost]
"""

import argparse
import os
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shilltest
from shilltest.attacks import Imitator
from shilltest.auditing.alerts import watch
from shilltest.auditing.dates import DAY, as_date
from shilltest.ratings import IndexedRatings, load

WEEK = 7 * DAY
SETS = {
    "MovieLens-100K": ("ml-100k.data", None),
    "MovieTweetings": ("movietweetings.dat", (0, 10)),
    "Online Retail": ("online-retail.csv.gz", None),
    "latest-small": ("ml-small.csv.gz", None),
}
CAMPAIGNS = [(6, 7), (24, 7), (12, 30), (24, 30), (12, 90), (24, 90)]  # accounts, days


class Site:
    """A file, and the exports that it would have given on earlier nights."""

    def __init__(self, name: str, first_week: int) -> None:
        file, scale = SETS[name]
        path = Path(os.environ["SHILLTEST_DATA"], file)
        self.name, self.data = name, load(path, scale=scale)
        self.first, self.last = self.data.timestamps.min(), self.data.timestamps.max()
        self.judged_from = self.first + first_week * WEEK
        self._orders = _order_lines(path) if self.data.scale.counts else None

    def until(self, end: float) -> IndexedRatings:
        if self._orders is None:
            return self.data.take(self.data.timestamps <= end)
        # Repeat purchases add up, so an earlier export is not a part of the last one.
        return load(self._orders[self._orders["timestamp"] <= end], scale="counts")


def _order_lines(path: Path) -> pd.DataFrame:
    names = {"CustomerID": "user", "StockCode": "item", "Quantity": "rating"}
    lines = pd.read_csv(path, dtype=str).rename(columns=names).dropna(subset="user")
    lines = lines[lines["user"] != "CustomerID"]
    seconds = (pd.to_datetime(lines["InvoiceDate"]) - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
    return pd.DataFrame(
        {
            "user": lines["user"].astype(float).astype(int),
            "item": pd.factorize(lines["item"])[0],
            "rating": lines["rating"].astype(float),
            "timestamp": seconds,
        }
    )


def quiet(sites: list[Site], _: int) -> Iterator[str]:
    yield "| Untouched file | Weeks with an alert | Alerts in the whole history |\n|---|---|---|"
    seen = []
    for site in sites:
        weeks = []
        for end in np.arange(site.last, site.judged_from + WEEK, -WEEK):
            times = site.data.timestamps
            if ((times > end - WEEK) & (times <= end)).any():
                weeks.append(watch(site.until(end), 0.5, end - WEEK).alerts)
        whole = watch(site.data, 0.5).alerts
        seen += [(site.name, "week", alert) for alerts in weeks for alert in alerts]
        seen += [(site.name, "whole", alert) for alert in whole]
        yield f"| {site.name} | {sum(map(bool, weeks))} of {len(weeks)} | {len(whole)} |"
    for name, mode, alert in seen:
        yield f"{name}, {mode}: {alert.item}, {as_date(alert.start)}. {alert.evidence}"


def imitators(
    data: IndexedRatings, item: int, size: int, period: tuple, seed: int, careful: bool = False
) -> pd.DataFrame:
    """Half of the careful ones vote one step short of the top; on counts, they buy one piece."""
    care = {"target_count": 1} if data.scale.counts else {"softened": 0.5}
    fakes = Imitator(window=period, **(care if careful else {})).generate(
        data, [data.items[item]], size, seed=seed
    )
    return fakes[["user", "item", "rating", "timestamp"]]


def existing(data: IndexedRatings, item: int, size: int, period: tuple, seed: int) -> pd.DataFrame:
    """Accounts from before the period give 1 or 2; on counts, they buy one or two."""
    rng = np.random.default_rng(seed)
    users = np.setdiff1d(
        data.user_codes[data.timestamps < period[0]], data.user_codes[data.item_codes == item]
    )
    return pd.DataFrame(
        {
            "user": data.users[rng.choice(users, size, replace=False)],
            "item": data.items[item],
            "rating": rng.choice([1.0, 2.0], size),
            "timestamp": rng.integers(*period, size),
        }
    )


def trial(site: Site, attack: Callable, size: int, days: int, nightly: bool, seed: int) -> bool:
    """A campaign at a random time, on an item of 30 to 80 ratings that has been rated before."""
    rng = np.random.default_rng([seed, days, size])
    targets: np.ndarray = np.empty(0)
    while not len(targets):
        start = int(rng.uniform(site.judged_from, site.last - days * DAY))
        end = start + days * DAY
        data = site.until(end) if nightly else site.data
        rated = np.bincount(data.item_codes[data.timestamps < start], minlength=data.n_items) > 0
        targets = np.flatnonzero(rated & (data.item_counts >= 30) & (data.item_counts <= 80))
    item = rng.choice(targets)
    fakes = attack(data, item, size, (start, end), seed)
    frame = pd.concat([data.frame[list(fakes)], fakes], ignore_index=True)
    alerts = watch(IndexedRatings.of(frame, data.scale), 0.5, start if nightly else None).alerts
    intent = "nuke" if attack is existing and not data.scale.counts else "push"
    return any(
        (alert.item, alert.intent) == (data.items[item], intent)
        and (alert.rows >= len(data)).sum() >= size / 3
        for alert in alerts
    )


def found(sites: list[Site], trials: int) -> Iterator[str]:
    """A week's campaign of 12 in both modes, then others, with `since` and fewer trials."""
    attacks = {"imitators": imitators, "existing accounts": existing}
    rows = [(who, 12, 7, nightly, trials) for who in attacks for nightly in (True, False)]
    rows += [(who, *campaign, True, trials // 4) for who in attacks for campaign in CAMPAIGNS]
    rows += [("careful imitators", size, 7, True, trials // 4) for size in (12, 24)]
    attacks["careful imitators"] = partial(imitators, careful=True)
    yield f"| Campaign | {' | '.join(site.name for site in sites)} |\n|---|{'---|' * len(sites)}"
    for who, size, days, nightly, n in rows:
        cells = [
            f"{np.mean([trial(site, attacks[who], size, days, nightly, k) for k in range(n)]):.0%}"
            if site.last > site.judged_from + days * DAY
            else "-"
            for site in sites
        ]
        mode = "" if nightly else ", whole history"
        yield f"| {size} {who}, {days} days{mode} | {' | '.join(cells)} |"


def fraud(*_: object) -> Iterator[str]:
    """Files with real fraud, and what their published labels say of the accounts under alerts."""
    folder = Path(os.environ["SHILLTEST_DATA"])
    for name in "bitcoin-otc", "yelp-hotels":
        labels = pd.read_csv(folder / f"{name}-labels.csv", index_col=0).iloc[:, 0]
        result = shilltest.audit(folder / f"{name}.csv")
        voters = labels.reindex(result.alerts["accounts"].explode().unique()).dropna()
        yield (
            f"{name}: {len(result.alerts)} alerts. {voters.sum():.0f} of their {len(voters)} "
            f"labelled accounts are fraudulent, against {labels.mean():.0%} of all labelled ones."
        )


def cost(sites: list[Site], _: int) -> Iterator[str]:
    import surprise

    def seconds(work: Callable[[], object], repeats: int = 1) -> float:
        return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))

    data = sites[0].data
    rows = surprise.Dataset.load_from_df(data.frame[["user", "item", "rating"]], surprise.Reader())
    trainset = rows.build_full_trainset()
    fit = seconds(lambda: surprise.SVD().fit(trainset), 3)
    yield f"The scan of {sites[0].name}: {seconds(lambda: watch(data, 0.5), 3) / fit:.2f} SVD fits"
    yield "| Ratings | Scan | Scan with since | Audit | Audit with since |\n|---|---|---|---|---|"
    for size in 1_000_000, 10_000_000:
        big = load(shilltest.synthetic_ratings(size // 100, size // 500, size))
        since = float(np.quantile(big.timestamps, 0.99))
        runs = [partial(watch, big, 0.5), partial(watch, big, 0.5, since)]
        runs += [partial(shilltest.audit, big), partial(shilltest.audit, big, since=since)]
        yield f"| {size:,} | {' | '.join(f'{seconds(run):.1f} s' for run in runs)} |"


if __name__ == "__main__":
    tables = {"quiet": quiet, "found": found, "fraud": fraud, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--trials", type=int, default=80)
    parser.add_argument("--from-week", type=int, default=4, help="leave this much history")
    parser.add_argument("--only", action="append", choices=list(SETS))
    asked = parser.parse_args()
    chosen = [Site(name, asked.from_week) for name in asked.only or SETS]
    for table in asked.tables:
        for line in tables[table](chosen, asked.trials):
            print(line, flush=True)
        print()
