"""A result as one self-contained HTML page, or as a fragment for a notebook."""

import json
from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from shilltest.reports.content import Chart, Content, Section
from shilltest.reports.document import plain, versions
from shilltest.text import printable

_PAGE_ROWS, _NOTEBOOK_ROWS = 2_000, 40


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("shilltest.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def page(result: Content) -> str:
    settings = plain(result.settings).items()
    return _render(
        "page.html",
        result,
        [section for section in result.sections() if section.on_page],
        _PAGE_ROWS,
        cards=result.cards(),
        charts=[_picture(chart) for chart in result.charts()],
        settings={name: json.dumps(value, ensure_ascii=False) for name, value in settings},
        versions=versions(),
    )


def fragment(result: Content) -> str:
    return _render("fragment.html", result, result.sections(), _NOTEBOOK_ROWS)


def _render(
    template: str, result: Content, sections: list[Section], most_rows: int, **extra: Any
) -> str:
    sections = [section for section in sections if len(section.cells)]
    return (
        _templates()
        .get_template(template)
        .render(result=result, sections=sections, most_rows=most_rows, text=printable, **extra)
    )


def _picture(chart: Chart) -> dict[str, str]:
    """Drawn twice, so that labels stay readable on a phone."""
    from shilltest.reports.figures import NARROW, WIDE, as_svg

    wide, narrow = (b64encode(as_svg(chart, width)).decode() for width in (WIDE, NARROW))
    return {"title": chart.title, "wide": wide, "narrow": narrow}
