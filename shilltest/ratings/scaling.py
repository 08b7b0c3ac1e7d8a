"""Settling the scale of parsed rows: counts or ratings, which ends, and what lies off them."""

from dataclasses import replace

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings.names import names_counts
from shilltest.ratings.rows import Rows
from shilltest.ratings.scale import Scale
from shilltest.ratings.scale_inference import (
    USUAL_TOPS,
    Histogram,
    count_scale,
    find_suspects,
    infer_step,
    looks_like_counts,
    on_steps,
)
from shilltest.ratings.scale_request import ScaleRequest
from shilltest.ratings.table import option
from shilltest.text import counted


def settle_scale(rows: Rows, request: ScaleRequest) -> tuple[Rows, Scale]:
    """One row for each pair, all on the returned scale."""
    seen = Histogram.of(rows.values)
    counts = request.counts
    if "rating" not in rows.roles:
        if request.counts is False:
            raise InputError(
                f"{rows.table.name} has no rating column to put on {request.origin}. Name it with "
                f"{option('columns', 'rating=NAME')}, or give no scale to count its rows."
            )
        counts = True
        note = "No rating column: each row counts as one event, such as a click."
        rows = rows.noting(note)
    elif counts is None:
        header = rows.table.header
        named = header is not None and names_counts(header[rows.roles["rating"]])
        counts = named or looks_like_counts(seen)
        if counts:
            note = (
                f"Took the values, {seen.low:g} to {seen.high:g}, as counts; if they are ratings, "
                "give their scale with --scale."
            )
            rows = rows.noting(note)
    return _as_counts(rows, request) if counts else _as_ratings(rows, request, seen)


def _as_counts(rows: Rows, request: ScaleRequest) -> tuple[Rows, Scale]:
    rows = rows.without(rows.values == 0, "with a count of 0").total_of_each_pair()
    rows = rows.without(rows.values <= 0, "with nothing left after returns")
    if request.ends:
        return rows, Scale(*request.ends, request.step, counts=True)
    return rows, count_scale(Histogram.of(rows.values))


def _as_ratings(rows: Rows, request: ScaleRequest, seen: Histogram) -> tuple[Rows, Scale]:
    if request.ends:
        rows = _within(rows, request, *request.ends)
    elif request.counts is None:
        _refuse_suspects(rows, seen)
        rows = rows.noting(*_other_readings(seen))
    rows = rows.latest_of_each_pair()
    if len(rows.values) < seen.total:
        seen = Histogram.of(rows.values)
    low, high = request.ends or (seen.low, seen.high)
    step = request.step or (None if request.continuous else infer_step(seen, low, high))
    if step and (between := seen.where(~on_steps(seen.levels, low, step))).total:
        note = (
            f"Kept {counted(between.total, 'rating')} between the steps of {step:g}, "
            f"such as {between.low:g}."
        )
        rows = rows.noting(note)
    return rows, Scale(low, high, step)


def _within(rows: Rows, request: ScaleRequest, low: float, high: float) -> Rows:
    slack = 1e-6 * (high - low)  # 0.1 as float32 is not quite 0.1
    outside = (rows.values < low - slack) | (rows.values > high + slack)
    if outside.any() and not request.drop:
        problem = f"is outside {request.origin}, {low:g} to {high:g}"
        raise rows.error(outside, problem, _ways_out(rows, low, high))
    rows = rows.without(outside, f"with a rating outside {low:g} to {high:g}")
    return replace(rows, values=np.clip(rows.values, low, high))


def _refuse_suspects(rows: Rows, seen: Histogram) -> None:
    if suspects := find_suspects(seen):
        low, high, reason = suspects
        outside = (rows.values < low) | (rows.values > high)
        problem = f"{reason}, as the other ratings run from {low:g} to {high:g}"
        raise rows.error(outside, problem, _ways_out(rows, low, high))


def _other_readings(seen: Histogram) -> list[str]:
    """Notes on an inferred scale that is likely right, but that the values cannot prove."""
    notes = []
    if seen.low == 0 and seen.high >= 3 and len(seen.levels) > 2 and seen.levels[1] >= 0.5:
        notes.append(
            f"Took 0 as the lowest rating ({counted(seen.at(0), 'row')}); if it means "
            f'"not rated", pass --scale {seen.levels[1]:g},{seen.high:g},drop.'
        )
    if seen.is_whole and seen.low >= 0 and seen.high > 5 and seen.high not in USUAL_TOPS:
        notes.append(f"Took {seen.high:g} as the top rating; for counts, pass --scale counts.")
    return notes


def _ways_out(rows: Rows, low: float, high: float) -> str:
    whole_range = f"{min(low, rows.values.min()):g},{max(high, rows.values.max()):g}"
    return (
        f"To leave such rows out, pass {option('scale', f'{low:g},{high:g},drop')}. If they are "
        f"real, give the scale {whole_range}, or 'counts' for clicks and plays."
    )
