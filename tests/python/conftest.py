"""The Python package, from the checkout, on the programs in GRID_BIN. tools/check makes an environment for these."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests/system")]
pytest.register_assert_rewrite("harness")

from harness import BIN, Grid


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with -m long")


def pytest_collection_modifyitems(config, items):
    if "long" not in config.getoption("markexpr"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def enter(folder, monkeypatch):
    """A grid with no nodes yet. This process and its children get its folder, its key and its home."""
    (folder / "tmp").mkdir(parents=True)
    grid = Grid(folder)
    grid.env |= {"GRID_BIN": str(BIN), "PYTHONPATH": str(ROOT / "python"), "TMPDIR": str(folder / "tmp")}
    for name, value in grid.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("tempfile.tempdir", grid.env["TMPDIR"])
    monkeypatch.chdir(folder)
    return grid


@pytest.fixture
def grid(tmp_path, monkeypatch):
    grid = enter(tmp_path / "a b é", monkeypatch)
    yield grid
    grid.close()
