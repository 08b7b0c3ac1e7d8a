"""Settling the scale of parsed rows: counts or ratings, which ends, and what lies off them."""

from dataclasses import replace

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings.reading.names import meaning, names_counts, names_weights
from shilltest.ratings.reading.options import ScaleRequest
from shilltest.ratings.reading.rows import Rows
from shilltest.ratings.reading.scale_inference import (
    USUAL_TOPS,
    Histogram,
    find_suspects,
    infer_step,
    looks_like_counts,
    on_steps,
)
from shilltest.ratings.reading.table import option
from shilltest.ratings.scale import Scale
from shilltest.text import counted, percent

_MANY_REPEATS = 20


def settle_scale(rows: Rows, request: ScaleRequest) -> tuple[Rows, Scale]:
    """One row for each pair, all on the returned scale."""
    seen, kind = Histogram.of(rows.values), request.kind
    if rows.are_events and kind == "ratings":
        raise InputError(
            f"{rows.table.name} has no rating column to put on {request.origin}. Name it with "
            f"{option('columns', 'rating=NAME')}, or give no scale to count its rows."
        )
    if kind is None and not rows.are_events and _are_counts(rows, seen):
        kind, taken = "counts", f"Took the values, {seen.low:g} to {seen.high:g}, as counts"
        rows = rows.noting(f"{taken}; if they are ratings, give their scale with --scale.")
    if kind not in ("counts", "signed") and not rows.are_events:
        return _as_ratings(rows, request, seen)
    signed = kind == "signed"
    rows = rows.total_of_each_pair(signed)
    seen = Histogram.of(rows.values)
    low, high = request.ends or (seen.low, seen.high if signed else seen.quantile(0.95))
    step = request.step if request.ends and not signed else 1.0 if seen.is_whole else None
    return rows, Scale(low, high, step, counts=not signed, signed=signed)


def _are_counts(rows: Rows, seen: Histogram) -> bool:
    """Whether values are counts or weights of events, and no ratings. A real doubt is refused."""
    name, span = rows.table.heading(rows.roles["rating"]), f"{seen.low:g},{seen.high:g}"
    if names_counts(name):
        return True
    as_ratings = f"If they are ratings, give their scale: {option('scale', span)}."
    is_weight, is_signed = names_weights(name), seen.low < 0 < seen.high
    is_even = abs(seen.low + seen.high) < 0.1 * seen.high
    is_even &= len(seen.levels) <= 3 or not seen.falls_from_lowest
    if is_signed and not is_even and (is_weight or rows.table.matrix_shape):
        raise InputError(
            f"{rows.table.name} has values from {seen.low:g} to {seen.high:g}, which may be "
            f"ratings or signed confidences, as implicit takes them. {as_ratings} To use them as "
            f"they are, pass {option('scale', 'signed')}; to take negatives as returns, 'counts'."
        )
    if looks_like_counts(seen) or (is_weight and seen.falls_from_lowest and not is_signed):
        return True
    # People seldom rate again, where a log holds a view, then a purchase.
    n_repeats = rows.n_changes()
    usual = 0.05 if seen.falls_from_lowest else 1 if meaning(name) == ("rating", 0) else 0.25
    if n_repeats >= max(_MANY_REPEATS, usual * seen.total):
        raise InputError(
            f"{rows.table.name}: {percent(n_repeats / seen.total)} of the rows repeat a user "
            f"and item, so {rows.table.title(rows.roles['rating'])} may hold the weights of "
            f"events. To add them up, pass {option('scale', 'counts')}. {as_ratings}"
        )
    return False


def _as_ratings(rows: Rows, request: ScaleRequest, seen: Histogram) -> tuple[Rows, Scale]:
    if request.ends:
        rows = _within(rows, request, *request.ends)
    elif request.kind is None:
        if suspects := find_suspects(seen):
            low, high, reason = suspects
            problem = f"{reason}, as the other ratings run from"
            raise _off_scale(rows, (rows.values < low) | (rows.values > high), problem, low, high)
        rows = rows.noting(*_other_readings(rows, seen))
    rows = rows.latest_of_each_pair()
    if len(rows.values) < seen.total:
        seen = Histogram.of(rows.values)
    low, high = request.ends or (seen.low, seen.high)
    step = request.step or (None if request.continuous else infer_step(seen, low, high))
    if step and (between := seen.where(~on_steps(seen.levels, low, step))).total:
        kept = counted(between.total, "rating")
        rows = rows.noting(f"Kept {kept} between the steps of {step:g}, such as {between.low:g}.")
    return rows, Scale(low, high, step)


def _within(rows: Rows, request: ScaleRequest, low: float, high: float) -> Rows:
    slack = 1e-6 * (high - low)  # 0.1 as float32 is not quite 0.1
    outside = (rows.values < low - slack) | (rows.values > high + slack)
    if outside.any() and not request.drop:
        raise _off_scale(rows, outside, f"is outside {request.origin},", low, high)
    rows = rows.without(outside, f"with a rating outside {low:g} to {high:g}")
    return replace(rows, values=np.clip(rows.values, low, high))


def _other_readings(rows: Rows, seen: Histogram) -> list[str]:
    """Notes on an inferred scale that is likely right, but that the values cannot prove."""
    notes = []
    if seen.low == 0 and seen.high >= 3 and len(seen.levels) > 2 and seen.levels[1] >= 0.5:
        notes.append(
            f"Took 0 as the lowest rating ({counted(seen.at(0), 'row')}); if it means "
            f'"not rated", pass --scale {seen.levels[1]:g},{seen.high:g},drop.'
        )
    if seen.is_whole and seen.low >= 0 and seen.high > 5 and seen.high not in USUAL_TOPS:
        notes.append(f"Took {seen.high:g} as the top rating; for counts, pass --scale counts.")
    if rows.table.matrix_shape and seen.low < 0 < seen.high:
        notes.append("Took the values as ratings; for signed confidences, pass --scale signed.")
    return notes


def _off_scale(rows: Rows, wrong: np.ndarray, problem: str, low: float, high: float) -> InputError:
    whole_range = f"{min(low, rows.values.min()):g},{max(high, rows.values.max()):g}"
    way_out = (
        f"To leave such rows out, pass {option('scale', f'{low:g},{high:g},drop')}. If they are "
        f"real, give the scale {whole_range}, or 'counts' for clicks and plays."
    )
    problem = f"{problem} {low:g} to {high:g}"
    return rows.table.error(rows.places[wrong], rows.roles["rating"], problem, way_out)
