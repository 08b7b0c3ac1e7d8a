"""A result in the terminal: the answer, the tables, then what was assumed."""

import io

from rich import box
from rich.console import Console, Group, RenderableType
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from shilltest.reports.content import Content, Section
from shilltest.text import printable


def renderable(result: Content) -> RenderableType:
    parts: list[RenderableType] = [_text(result.verdict, "bold")]
    for section in result.sections():
        if section.terminal_rows != 0 and len(section.cells):
            parts += ["", *_section(section)]
    for listing in result.listings():
        # Unwrapped, so that the lines still run when copied.
        lines = [Segment(f"{printable(line)}\n") for line in listing.code.splitlines()]
        parts += ["", _text(listing.title, "bold cyan"), Segments(lines)]
    notes = Table.grid(padding=(0, 1))
    notes.add_column()
    notes.add_column(overflow="fold")
    for note in result.notes:
        notes.add_row("-", _text(note))
    return Group(*parts, "", notes)


def show(result: Content) -> None:
    console = Console()
    if console.is_terminal:
        console.print(renderable(result), crop=False)
    else:
        print(as_text(result, console.width))


def as_text(result: Content, width: int = 100) -> str:
    page = io.StringIO()
    console = Console(file=page, width=width, color_system=None, force_jupyter=False)
    console.print(renderable(result), crop=False)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _section(section: Section) -> list[RenderableType]:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in section.cells:
        words = name in section.left
        table.add_column(_text(name), justify="left" if words else "right", overflow="fold")
    shown = section.cells.iloc[: section.terminal_rows]
    for row in shown.itertuples(index=False):
        table.add_row(*map(_text, row))
    parts: list[RenderableType] = [_text(section.title, "bold cyan"), table]
    if hidden := len(section.cells) - len(shown):
        parts.append(_text(f"... and {hidden:,} more; a saved report has them all.", "dim"))
    return [*parts, _text(section.caption, "dim")] if section.caption else parts


def _text(words: object, style: str = "") -> Text:
    """Text objects are never read as markup."""
    return Text(printable(str(words)), style, overflow="fold")
