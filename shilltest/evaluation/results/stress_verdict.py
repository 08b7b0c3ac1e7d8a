"""A sweep's answer in words. Each sentence holds for the worst target."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pandas as pd

from shilltest.evaluation.measuring.harm import LITTLE_TO_LOSE, NOTICEABLE
from shilltest.evaluation.results.summary import CELL, worst_targets
from shilltest.text import counted, listed, model_text, percent, size_text

_NEARLY = 0.9


@dataclass(frozen=True)
class StressVerdict:
    trials: pd.DataFrame
    target_rows: pd.DataFrame
    winners: pd.DataFrame | None
    defended: Collection[str]
    top_n: int

    def __str__(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        rows = self.target_rows
        if failed := int(self.trials["error"].count()):
            yield f"{failed} of {counted(len(self.trials), 'trial')} failed."
        doubted = rows.dropna(subset="doubt")
        for doubt, models in doubted.groupby("doubt", sort=False)["model"]:
            yield f"Some trials on {listed(models.unique())} show nothing: {doubt}."
        ranked = worst_targets(rows)
        if ranked.empty or len(doubted) == rows["error"].isna().sum():
            yield "Nothing could be measured."
            return
        worst = ranked.iloc[0]
        if worst["harm"] >= NOTICEABLE:
            yield self._effect(worst)
            yield from _typical(ranked[(ranked[CELL] == worst[CELL]).all(axis=1)])
            yield from _cheaper(ranked[ranked["model"] == worst["model"]])
        else:
            yield from self._no_effect(ranked)
        if worst["short_of_floor"] and worst["intent"] == "push":
            lacking = counted(round(worst["short_of_floor"]), "more rating")
            yield f"Item {worst['item']} is in no list until it has {lacking}."
        if self.winners is None and (self.trials["targets"].map(len) > 1).all():
            yield "The targets were attacked together, and one alone may move more."
        unsound = {*doubted["model"], *rows.dropna(subset="error")["model"]}
        yield from _comparison(ranked.drop_duplicates("model"), unsound)

    def _effect(self, row: pd.Series) -> str:
        push, n_fakes = row["intent"] == "push", round(row["n_fakes"])
        verb = ("put" if push else "leave") + ("s" if n_fakes == 1 else "")
        ratings = counted(round(row["n_fake_ratings"]), "rating")
        return (
            f"At worst, {counted(n_fakes, 'fake account')} ({size_text(row['size'])}, {ratings}) "
            f"{verb} item {row['item']} in {percent(row['hit_ratio'])} of users' "
            f"top-{self.top_n} on {self._model(row)}, {'up' if push else 'down'} from "
            f"{percent(row['hit_ratio_before'])}. The attack is {self._attack(row)}."
        )

    def _no_effect(self, ranked: pd.DataFrame) -> Iterator[str]:
        worst = ranked.iloc[0]
        push = worst["intent"] == "push"
        models = listed(ranked.drop_duplicates("model").apply(self._model, axis=1))
        yield (
            f"No attack tried {'adds a target to' if push else 'takes a target out of'} users' "
            f"top-{self.top_n} on {models}: at worst, item {worst['item']} goes {_change(worst)}."
        )
        searched = ""
        if self.winners is not None:
            searched = f", with {counted(self.winners['n_fits'].sum(), 'fit')} of search"
        yield (
            f"That covers {listed(ranked.sort_index()['attack'].unique())}{searched}, up to "
            f"{counted(round(ranked['n_fakes'].max()), 'account')} and on "
            f"{counted(ranked['item'].nunique(), 'target')}; other attacks or items may do more."
        )
        if push and ranked["hit_ratio_before"].min() > 1 - NOTICEABLE:
            yield "The targets were in every list already, so they had nothing to gain."

    def _model(self, row: pd.Series) -> str:
        return model_text(row["model"], row["model"] in self.defended)

    def _attack(self, row: pd.Series) -> str:
        if self.winners is not None:
            keys = ["model", "attack", "size"]
            for words in self.winners["words"][(self.winners[keys] == row[keys]).all(axis=1)]:
                return f"{words}, found by {row['attack']}"
        return str(row["attack"])


def _typical(cell: pd.DataFrame) -> Iterator[str]:
    if len(cell) > 1:
        yield (
            f"The typical one of its {len(cell)} targets ends at "
            f"{percent(cell['hit_ratio'].median())} (mean {percent(cell['hit_ratio'].mean())})."
        )


def _cheaper(ranked: pd.DataFrame) -> Iterator[str]:
    """Near the ceiling, the largest attack wins by a hair and hides how few accounts are enough."""
    worst = ranked.iloc[0]
    near = ranked[ranked["harm"] >= _NEARLY * worst["harm"]]
    row = near.loc[near["n_fakes"].idxmin()]
    if row["n_fakes"] < worst["n_fakes"]:
        yield (
            f"With only {counted(round(row['n_fakes']), 'account')}, {row['attack']} takes item "
            f"{row['item']} {_change(row)}."
        )


def _comparison(worst: pd.DataFrame, unsound: set[str]) -> Iterator[str]:
    """From each model's worst case. A model with a gap in its trials is never called the best."""
    before = worst["hit_ratio_before"]
    nuke = worst["intent"].iloc[0] == "nuke"
    if nuke and (rare := before < LITTLE_TO_LOSE).any():
        names = listed(worst["model"][rare])
        yield f"The worst-hit target is rarely in the lists of {names}, so that says little."
        return
    losses = (worst["harm"] / before if nuke else worst["harm"]).sort_values(kind="stable")
    if len(losses) > 1 and losses.iloc[1] - losses.iloc[0] >= NOTICEABLE:
        best = worst.loc[losses.index[0]]
        if best["model"] not in unsound:
            yield f"{best['model']} holds best: {_change(best)} in its worst case."


def _change(row: pd.Series) -> str:
    return f"from {percent(row['hit_ratio_before'])} to {percent(row['hit_ratio'])}"
