"""Kernels run where their cache cannot be written or read."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shilltest
import shilltest_implicit
import shilltest_surprise

PACKAGES = [
    Path(each.__file__).parent for each in (shilltest, shilltest_surprise, shilltest_implicit)
]
KERNEL = "from shilltest.compiling import kernel\n@kernel()\ndef double(x):\n    return 2 * x\n"
SWEEP = """
import shilltest, shilltest_implicit, shilltest_surprise, surprise
ratings = shilltest.synthetic_ratings(60, 80)
result = shilltest.stress(surprise.SVD(), ratings, attacks="random", sizes=1, repeats=1, n_jobs=1)
print(shilltest.__file__, result.plot())
"""


def test_a_sweep_and_its_chart_need_no_writable_install_or_home(tmp_path):
    # A file in a folder's place stops root too.
    for package in PACKAGES:
        copy = tmp_path / package.name
        shutil.copytree(package, copy, ignore=shutil.ignore_patterns("__pycache__"))
        for folder in {file.parent for file in copy.rglob("*.py")}:
            (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    own = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_", "MPL"))}
    env = own | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", SWEEP], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert str(tmp_path) in run.stdout


def test_every_kernel_is_made_by_our_decorator():
    files = (file for package in PACKAGES for file in package.rglob("*.py"))
    assert [file.name for file in files if "njit" in file.read_text()] == ["compiling.py"]


@pytest.mark.parametrize("damage", [Path.touch, Path.mkdir])
def test_a_damaged_cache_costs_only_time(tmp_path, monkeypatch, damage):
    name = f"doubling_{damage.__name__}"
    (tmp_path / f"{name}.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(name)
    assert module.double(2) == 4
    (index,) = Path(module.double.stats.cache_path).glob("*.nbi")
    index.unlink()
    damage(index)
    assert importlib.reload(module).double(3) == 6
