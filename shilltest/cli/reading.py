"""The options that say how to read a ratings file, declared once for every command."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from shilltest.ratings import IndexedRatings


def _option(flag: str, metavar: str, help_: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_, rich_help_panel="Reading the ratings")


@dataclass(frozen=True)
class RatingsFile:
    """Each field is an argument of the command, and all but `path` are keywords of `load`."""

    path: Annotated[
        str, typer.Argument(metavar="RATINGS", help="A ratings file, or - for standard input.")
    ]
    columns: Annotated[
        str | None,
        _option(
            "--columns", "ROLES", "In file order (item,user,rating) or by header (user=buyer)."
        ),
    ] = None
    scale: Annotated[
        str | None,
        _option("--scale", "SCALE", "LOW,HIGH[,STEP], counts or signed. Default: inferred."),
    ] = None
    layout: Annotated[
        str | None,
        _option(
            "--layout", "NAME", "wide (a column an item), lists (a user, its items) or blocks."
        ),
    ] = None
    weights: Annotated[
        str | None, _option("--weights", "TYPE=N", "Weigh events, as view=1,purchase=5.")
    ] = None
    keep: Annotated[
        list[str] | None,
        _option("--keep", "NAMES", "Other columns to carry along, as ip_hash,verified."),
    ] = None
    encoding: Annotated[str | None, _option("--encoding", "NAME", "The text encoding.")] = None

    def load(self) -> "IndexedRatings":
        from shilltest.ratings import load

        options = asdict(self)
        return load(options.pop("path"), **options)
