"""`study`: the paper's experiments, one after another."""

from typing import Any

from shilltest.attacks.sizes import count_accounts, parse_size
from shilltest.errors import InputError, require_count
from shilltest.evaluation.naming import as_list
from shilltest.files import PathLike
from shilltest.models.discovery import as_adapter, library_model
from shilltest.paper.detection import detect
from shilltest.paper.effects import measure_effects, measure_neighbors, thresholds
from shilltest.paper.result import StudyResult
from shilltest.progress import stage
from shilltest.ratings import load

SIZES = (0.01, 0.05, 0.1, 0.15, 0.2, 0.25)
FILLER_SIZES = (0.15, 0.2, 0.25, 0.4)
KS = (3, 5, 10, 20, 40)


def study(
    ratings: Any,
    *,
    model: Any = None,
    sizes: Any = SIZES,
    filler_sizes: Any = FILLER_SIZES,
    ks: Any = KS,
    n_targets: int = 3,
    top_n: int = 10,
    min_item_ratings: int = 5,
    repeats: int = 3,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cache: PathLike | None = None,
) -> StudyResult:
    """Measure the six attacks' effects, their detection and their hold on users' neighbors.

    `model` is a user-based Surprise KNN model, KNNWithMeans by default. Detection and the nuke
    use the largest of `sizes`. The other keywords are those of `stress`.
    """
    data = load(ratings)
    adapter = as_adapter(library_model("KNNWithMeans", {}) if model is None else model)
    if not getattr(adapter.template, "sim_options", {}).get("user_based") or not hasattr(
        adapter.template, "k"
    ):
        raise InputError("The study needs a user-based Surprise KNN model, such as KNNWithMeans.")
    sizes = sorted(
        map(parse_size, as_list(sizes, "size")), key=lambda s: count_accounts(s, data.n_users)
    )
    fillers = [
        *dict.fromkeys(parse_size(f, "filler size") for f in as_list(filler_sizes, "filler size"))
    ]
    ks = sorted({require_count("k", k) for k in as_list(ks, "k")})
    options = {
        "n_targets": n_targets,
        "top_n": top_n,
        "min_item_ratings": min_item_ratings,
        "repeats": repeats,
        "seed": seed,
        "n_jobs": n_jobs,
        "progress": progress,
        "cache": cache,
    }
    intents = ["push"] if data.scale.counts else ["push", "nuke"]

    with stage("1/4 Effects"):
        effects, sweep = measure_effects(adapter, data, sizes, fillers, "push", options)
    nukes = effects.iloc[:0]
    if "nuke" in intents:
        with stage("2/4 Nukes"):
            nukes, _ = measure_effects(adapter, data, sizes[-1:], fillers[:1], "nuke", options)
    with stage("3/4 Detection"):
        detection, features = detect(adapter, data, sizes[-1], fillers, options)
    with stage("4/4 Neighbors"):
        neighbors, by_user = measure_neighbors(adapter, data, ks, intents, options)
    shown = {name: value for name, value in sweep.settings.items() if name != "attacks"}
    return StudyResult(
        detection=detection,
        effects=effects,
        thresholds=thresholds(effects),
        nukes=nukes,
        features=features,
        neighbors=neighbors,
        neighbors_by_user=by_user,
        settings={**shown, "filler_sizes": fillers, "ks": ks},
        notes=sweep.notes,
        inputs=data.paths,
    )
