"""The baseline file, in each version of its format."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from shilltest.errors import InputError
from shilltest.files import atomic_path

FORMAT_VERSION = 2
Entry = dict[str, Any]


class BaselineFile:
    """An entry has `settings`, and for each attack and size a list of trials.

    A trial has its `repeat`, its `targets`, and for each metric the harm to each target. In an
    entry that is `averaged`, a metric holds one number: the level that the targets' mean reached.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By check. A file that cannot be read is never replaced."""
        if not self.path.exists():
            return {}
        try:
            document = json.loads(self.path.read_bytes())
            version = document["format_version"]
            if version in (1, FORMAT_VERSION):
                convert = _from_version_1 if version == 1 else _checked
                return {check: convert(entry) for check, entry in document["checks"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path.name} is not a shilltest baseline ({error!r}). Restore it, or delete "
                "it and run pytest --shilltest-update."
            ) from error
        raise InputError(
            f"{self.path.name} has format version {version!r}, and this shilltest reads "
            f"versions up to {FORMAT_VERSION}. Upgrade shilltest."
        )

    def find(self, check: str) -> Entry | None:
        """Version 1 recorded the group that xdist's loadgroup appends to a test's id."""
        if check in self.entries:
            return self.entries[check]
        grouped = (key for key in self.entries if _without_group(key) == check)
        return next(map(self.entries.get, grouped), None)

    def update(self, entries: dict[str, Entry]) -> None:
        """Checks that did not run keep their entries."""
        kept = {key: old for key, old in self.entries.items() if _without_group(key) not in entries}
        document = {"format_version": FORMAT_VERSION, "checks": kept | entries}
        text = json.dumps(document, indent=1, sort_keys=True)
        # A trial a line, so that the file can be reviewed in a diff.
        text = re.sub(r"^ {5}\{\n.*?\n {5}\}", _on_one_line, text, flags=re.S | re.M)
        with atomic_path(self.path) as temporary:
            temporary.write_text(text + "\n")


def _on_one_line(trial: re.Match[str]) -> str:
    return " " * 5 + json.dumps(json.loads(trial[0]))


def _without_group(check: str) -> str:
    return re.sub(r"@[^@\]:]*?( #\d+)?$", r"\1", check)


def _from_version_1(entry: Entry) -> Entry:
    cells = {
        name: [
            {"repeat": repeat, "targets": targets.split(", ")}
            | {metric: [values[repeat]] for metric, values in cell.items() if metric != "targets"}
            for repeat, targets in enumerate(cell["targets"])
        ]
        for name, cell in entry["cells"].items()
    }
    return _checked({"settings": entry["settings"], "averaged": True, "cells": cells})


def _checked(entry: Entry) -> Entry:
    """An entry that has lost its numbers would let every model pass."""
    trials = [trial for cell in entry["cells"].values() for trial in cell or [{}]]
    whole = all(t["targets"] and t["hit_ratio"] and t["repeat"] >= 0 for t in trials)
    if not (trials and whole and entry["settings"]["seed"] >= 0):
        raise ValueError("an entry is incomplete")
    return entry
