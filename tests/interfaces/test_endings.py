"""However a command ends, status 1 means a failed gate and no input is overwritten."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import shilltest
from shilltest import InputError, attacks, stress
from toys import ItemMeans

QUICK = "--attack average --size 5 --repeats 1 --max-hit-ratio 1"


def command(line, **options):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    arguments = [sys.executable, "-m", "shilltest", *line.split()]
    return subprocess.run(arguments, env=environment, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the command runs in a forked process")
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("os._exit(1)", "status 1"),
        ("os._exit(0)", "status 0"),
        ("os.kill(os.getpid(), 9)", "SIGKILL"),
    ],
)
def test_a_model_that_ends_the_process(cli, ending, cause):
    Path("fatal.py").write_text(f"import os\nclass Model:\n    def fit(self, r): {ending}\n")
    ran = command(f"stress r.csv --model fatal:Model {QUICK}")
    assert ran.returncode == 2
    assert cause in ran.stderr


@pytest.mark.parametrize("where", ["sys.exit(1)", "def make(): sys.exit(0)"])
def test_code_that_calls_exit(cli, where):
    sys.modules.pop("leaves", None)
    Path("leaves.py").write_text(f"import sys\n{where}\n")
    ran = cli(f"stress r.csv --model leaves:make {QUICK}")
    assert ran.status == 2
    assert "exit" in ran.err.lower()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk(cli):
    with open("/dev/full", "w") as full:
        ran = command(f"stress r.csv --model toys:ItemMeans {QUICK}", stdout=full)
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1)
    assert "No space left" in ran.stderr


def test_a_report_replaces_no_holdout_and_no_profiles(ratings, tmp_path):
    test, profiles = tmp_path / "test.csv", tmp_path / "profiles.csv"
    ratings[-200:].to_csv(test, index=False)
    attacks.Average().generate(ratings[:-200], [3], 5).to_csv(profiles, index=False)
    options = {"attacks": attacks.Replay(profiles), "holdout": test, "repeats": 1}
    result = stress(ItemMeans(), ratings[:-200], **options)
    found = shilltest.breaking_point(ItemMeans(), ratings, attack=options["attacks"], repeats=1)
    for report, path in ((result, test), (result, profiles), (found, profiles)):
        with pytest.raises(InputError, match="replace the input"):
            report.save(path)


def test_two_spellings_of_one_output_are_refused(cli, tmp_path, monkeypatch):
    (tmp_path / "home/me").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home/me"))
    ran = cli("inject r.csv --out ~/../y.csv --labels-out", str(tmp_path / "home/y.csv"))
    assert (ran.status, "same name" in ran.err) == (2, True)
