import json
from typing import NamedTuple

import pytest

from shilltest.cli.app import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(ratings, tmp_path, monkeypatch, capsys):
    """Runs a command at 80 columns, in a folder that holds r.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.syspath_prepend(tmp_path)
    ratings.to_csv("r.csv", index=False)

    def cli(line, *more):
        with pytest.raises(SystemExit) as exit_:
            run([*line.split(), *more])
        return Ran(exit_.value.code, *capsys.readouterr())

    return cli
