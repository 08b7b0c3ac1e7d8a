"""The paper's claims, each held against a measurement."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from shilltest.paper.detection import CLASSIFIERS, PROPOSALS, STANDARD
from shilltest.paper.effects import PAPER_METRICS, REACHES_ONE
from shilltest.paper.measurements import Measurements
from shilltest.text import size_text

_HIGH, _LOW = 0.9, 0.5
_PUSHED = 0.1


class Claim(NamedTuple):
    claim: str
    measured: str
    holds: bool


def judge(study: Measurements) -> pd.DataFrame:
    parts = _effects(study), _detection(study.detection), _neighbors(study), _features(study)
    return pd.DataFrame([claim for part in parts for claim in part])


def _effects(study: Measurements) -> Iterator[Claim]:
    effects = study.effects
    largest = effects[effects["size"] == effects["size"].max()]
    at, by_attack = size_text(largest["size"].iloc[0]), largest.groupby("attack")
    for metric in PAPER_METRICS:
        name, means = metric.replace("_", " "), by_attack[metric].mean()[list(STANDARD)]
        best = effects.groupby(["attack", "filler_size"])[metric].max()[list(STANDARD)]
        yield Claim(
            f"The standard attacks reach a {name} of 1",
            f"{(best >= REACHES_ONE).sum()} of {len(best)} attack and filler pairs do; "
            f"{means.min():.2f} to {means.max():.2f} at {at}",
            bool((best >= REACHES_ONE).all()),
        )
    hits, shift = by_attack["hit_ratio"].mean(), by_attack["prediction_shift"].mean()["obscure"]
    yield Claim(
        "Obscure pushes targets into the top-N",
        f"hit ratio {hits['obscure']:.3f} at {at}, shift {shift:+.2f}",
        hits["obscure"] - largest["hit_ratio_before"].mean() >= _PUSHED,
    )
    yield Claim("Obscure pushes best", _against_best(hits), _leads(hits))
    if len(study.nukes):
        nuke = study.nukes.set_index("attack").loc["obscure"]
        before, after = nuke["hit_ratio_before"], nuke["hit_ratio"]
        yield Claim(
            "Obscure nukes targets out of the top-N",
            f"hit ratio {before:.2f} to {after:.2f} at {at}",
            after < _LOW * before,
        )


def _detection(detection: pd.DataFrame) -> Iterator[Claim]:
    papers = detection[detection["classifier"].isin(CLASSIFIERS)]
    means = papers.groupby("attack")[["precision", "recall", "accuracy"]].mean()
    least = means.loc[list(STANDARD)].min()
    yield Claim(
        "The classifiers catch the standard attacks",
        f"recall {least['recall']:.2f} and precision {least['precision']:.2f} at the least",
        min(least["recall"], least["precision"]) >= _HIGH,
    )
    for attack in ("obfuscated", "obscure"):
        recall = means["recall"][attack]
        yield Claim(f"{attack.title()} evades them", f"recall {recall:.2f}", recall < _LOW)
    accuracy = means["accuracy"]
    yield Claim(
        "Accuracy is lowest on Obscure",
        f"{accuracy['obscure']:.2f}; next {accuracy.drop('obscure').min():.2f}",
        _leads(-accuracy),
    )
    longest = papers[papers["filler_size"] == papers["filler_size"].max()]
    left = longest.groupby("attack")["hit_ratio"].mean()
    yield Claim(
        "After detection, Obscure hits more than Obfuscated",
        f"hit ratio {left['obscure']:.3f} against {left['obfuscated']:.3f}, at the largest filler",
        left["obscure"] - left["obfuscated"] >= 0.01,
    )
    on_obscure = detection[detection["attack"] == "obscure"].groupby("classifier")
    for label, name in zip(PROPOSALS, ("A one-class model", "Rated-item correlation"), strict=True):
        precision, recall = on_obscure[["precision", "recall"]].mean().loc[label]
        yield Claim(
            f"{name} would catch Obscure",
            f"recall {recall:.2f}, precision {precision:.2f}",
            recall >= _HIGH and precision >= _LOW,
        )


def _neighbors(study: Measurements) -> Iterator[Claim]:
    pushes = study.neighbors[study.neighbors["intent"] == "push"]
    k = pushes["k"].min()
    nearest = pushes[pushes["k"] == k].set_index("attack")
    for column, what in (("neighbors_changed", "neighbors"), ("list_changed", "lists")):
        yield Claim(
            f"At small k, Obscure changes the most target users' {what}",
            f"k={k}: {_against_best(nearest[column])}",
            _leads(nearest[column]),
        )


def _features(study: Measurements) -> Iterator[Claim]:
    medians = study.features.drop(columns="filler_size").groupby("users").mean()
    for feature in ("degsim", "rdma", "wdma", "wda", "lenvar", "fmtd", "tmf", "meanvar", "fmd"):
        # The paper argues that the last two rise above the Average attack's telltale low values.
        rises = feature in ("meanvar", "fmd")
        own = medians[feature]["obscure"]
        others = medians[feature][["average"] if rises else list(STANDARD)].mean()
        yield Claim(
            f"Obscure {'raises' if rises else 'lowers'} {feature.upper()}",
            f"{own:.3g} against {others:.3g} for {'Average' if rises else 'the standard attacks'}; "
            f"genuine {medians[feature]['genuine']:.3g}",
            own > 1.05 * others if rises else own < 0.95 * others,
        )


def _leads(values: pd.Series) -> bool:
    return bool(values["obscure"] > values.drop("obscure").max())


def _against_best(values: pd.Series) -> str:
    others = values.drop("obscure")
    return f"{values['obscure']:.2f} against {others.max():.2f} for {others.idxmax()}"
