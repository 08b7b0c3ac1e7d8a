"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(flag: str, metavar: str | None, help_: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_)


Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
Json = Annotated[bool, option("--json", None, "Print one JSON document.")]
Reports = Annotated[
    list[Path] | None, option("--out", "FILE", "Save a report: .html, .json or .csv. Repeatable.")
]

Models = Annotated[
    list[str] | None,
    option(
        "--model",
        "NAME",
        "KNNWithMeans, SVD, implicit:als, cornac:MF, or your own as package.module:name. "
        "Parameters may follow: KNNBasic,k=20.",
    ),
]
Params = Annotated[
    list[str] | None,
    option("--param", "KEY=VALUE", "A model parameter, as k=20 or sim_options.name=pearson."),
]
ModelFiles = Annotated[
    list[Path] | None,
    option(
        "--model-file",
        "FILE",
        "A surprise.dump file. It is a pickle, and loading it can run any code: "
        "use only files that you trust.",
    ),
]
Confidence = Annotated[
    str | None,
    option(
        "--confidence",
        "RULE",
        "For implicit: likes (default), ratings, signed, ones, log1p or bm25.",
    ),
]

ATTACK_HELP = (
    "auto, imitator, optimized, random, average, bandwagon, segment, obfuscated, obscure, "
    "lovehate, popular or copycat. Options may follow: bandwagon,n_selected=5."
)
Attack = Annotated[list[str] | None, option("--attack", "NAME", f"{ATTACK_HELP} Default: average.")]
SearchedAttack = Annotated[
    list[str] | None, option("--attack", "NAME", f"{ATTACK_HELP} Default: auto.")
]
SaveProfiles = Annotated[
    Path | None, option("--save-profiles", "FILE", "Save the worst attack's fake ratings.")
]
Profiles = Annotated[
    Path | None, option("--profiles", "FILE", "Replay the fake profiles that another tool made.")
]
FillerSize = Annotated[
    str | None,
    option("--filler-size", "SIZE", "15% of the catalog, or 50 items. Default: genuine lengths."),
]
Targets = Annotated[
    list[str] | None, option("--target", "ID", "An item to attack; repeatable. Default: drawn.")
]
NTargets = Annotated[int, option("--n-targets", "N", "How many targets to draw.")]
TargetsAtOnce = Annotated[
    int | None,
    option("--n-targets", "N", "How many targets to attack together. Default: 1, or all named."),
]
NewItem = Annotated[bool, option("--new-item", None, "Attack a listing with no ratings yet.")]
Intent = Annotated[str, option("--intent", "push|nuke", "Raise or sink the targets.")]
Users = Annotated[
    list[str] | None, option("--user", "ID", "A user whom the attack aims at; repeatable.")
]

TopN = Annotated[int, option("--top-n", "N", "The length of a user's list.")]
Floor = Annotated[
    int, option("--min-item-ratings", "N", "Rank only items with this many ratings; 0 for all.")
]
Repeats = Annotated[int, option("--repeats", "N", "Runs with fresh targets, profiles and seeds.")]
DEFENSE_HELP = (
    "shrink, cap, trim, hold-alerts, probation, one-vote, audit, none, or package.module:name. "
    "Options may follow, and + combines: shrink,support=100+audit. Repeatable."
)
Defenses = Annotated[list[str] | None, option("--defense", "NAME", DEFENSE_HELP)]
Holdout = Annotated[
    str | None, option("--holdout", "SHARE", "Measure accuracy on this share of the ratings.")
]
Threshold = Annotated[float, option("--threshold", "VALUE", "The harm that counts as broken.")]
MaxSize = Annotated[str, option("--max-size", "SIZE", "The largest attack to try.")]
MaxUsers = Annotated[
    int, option("--max-users", "N", "Measure a sample of at most this many users.")
]
Jobs = Annotated[
    int | None, option("--jobs", "N", "Worker processes. Default: all cores, when that pays.")
]
Cache = Annotated[Path | None, option("--cache", "DIR", "Keep finished trials here, and resume.")]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")]
