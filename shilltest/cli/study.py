"""The command that repeats the paper's experiments."""

from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, report
from shilltest.cli.reading import RatingsFile


@with_groups
def study(
    ratings: RatingsFile,
    model: Annotated[str, option("--model", "NAME", "A Surprise KNN model.")] = "KNNWithMeans",
    param: o.Params = None,
    sizes: Annotated[
        list[str] | None,
        option("--size", "SIZE", "An attack size; repeatable. Default: 1% to 25%."),
    ] = None,
    filler_sizes: Annotated[
        list[str] | None,
        option("--filler-size", "SIZE", "Repeatable. Default: 15%, 20%, 25% and 40%."),
    ] = None,
    ks: Annotated[
        list[int] | None, option("--k", "K", "A number of neighbors; repeatable. Default: 3 to 40.")
    ] = None,
    n_targets: o.NTargets = 3,
    top_n: o.TopN = 10,
    min_item_ratings: o.Floor = 5,
    repeats: o.Repeats = 3,
    n_jobs: o.Jobs = None,
    cache: o.Cache = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Test the claims of Singh et al. 2022 (the Obscure attack)."""
    from shilltest import paper
    from shilltest.cli import specs

    check_outputs([ratings.path], out)
    (chosen,) = specs.models([model], param).values()
    result = paper.study(
        ratings.load(),
        model=chosen,
        sizes=sizes or paper.SIZES,
        filler_sizes=filler_sizes or paper.FILLER_SIZES,
        ks=ks or paper.KS,
        n_targets=n_targets,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        seed=seed,
        n_jobs=n_jobs,
        cache=cache,
    )
    report(result, as_json, out)
