"""Prints every speed ratio. Run it on an idle machine.

    SHILLTEST_DATA=FOLDER python benchmarks/speed.py [PART ...]

FOLDER holds MovieLens-100K's u.data under the name ml-100k.data. The part large_als is slow,
and runs only if it is named.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import audit_speed
import interface_speed
import model_speed
import pandas as pd
import reading_speed
import search_speed
from model_speed import Row

import shilltest


def auditing(_: pd.DataFrame) -> Iterator[Row]:
    yield "Audit of 100,000 ratings", f"{audit_speed.audit_in_svd_fits():.2f} SVD fits", "<= 1"
    for size, row in audit_speed.audit_growth().dropna().iterrows():
        ratios = f"{row['time_ratio']:.1f}x, {row['memory_ratio']:.1f}x"
        yield f"Audit of {size:,}: time, memory over a tenth", ratios, "<= 13x"
        yield "  that is", f"{row['seconds']:.1f} s, {row['peak_gb']:.2f} GB", "<= 4 GB"
    slowest = audit_speed.features_in_audits().nlargest(1)
    for name, audits in slowest.items():
        yield f"Slowest on 100,000 sparse users ({name})", f"{audits:.2f} audits", "<= 5"


def reading(_: pd.DataFrame) -> Iterator[Row]:
    for ids in "integer", "text":
        ratio = reading_speed.reading_ratio(text_ids=ids == "text")
        yield f"Reading 10 million rows over read_csv, {ids} ids", f"{ratio:.2f}x", "<= 2x"


PARTS = {
    part.__name__: part
    for part in (
        *(interface_speed.compiling, model_speed.knn_basic, model_speed.other_knn),
        *(model_speed.million_knn, search_speed.searches, search_speed.assertion),
        *(model_speed.other_models, model_speed.large_catalog, model_speed.scoring),
        *(model_speed.attack_generation, interface_speed.interfaces, auditing, reading),
        interface_speed.large_als,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or [name for name in PARTS if name != "large_als"]
    if "SHILLTEST_DATA" not in os.environ or not {*chosen} <= {*PARTS}:
        parser.error(f"set SHILLTEST_DATA, and choose parts from {', '.join(PARTS)}")
    movielens = shilltest.read_ratings(Path(os.environ["SHILLTEST_DATA"], "ml-100k.data"))
    exec(interface_speed.TINY_SWEEP)  # loads the compiled kernels, whose cost is stated apart
    for name in chosen:
        for what, measured, target in PARTS[name](movielens):
            print(f"{what:56}{measured:30}{target}".rstrip(), flush=True)
