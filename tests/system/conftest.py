"""System tests: real processes on loopback. GRID_BIN names the build folder."""

import signal
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools"))  # for the benchmark's relay
pytest.register_assert_rewrite("harness", "models", "soak")

from harness import Grid
from models import Parity
from watching import MockGrid


def pytest_configure(config):
    # The programs inherit blocked and ignored signals, as from perf and nohup. They do not inherit a handler.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)
    config.addinivalue_line("markers", "sanitize: also runs under ASan and UBSan")
    config.addinivalue_line("markers", "large: needs much memory, disk and time; runs only with -m large")
    config.addinivalue_line("markers", "soak: runs only with -m soak; see tools/soak")
    config.addinivalue_line("markers", "long: more rounds of a test; runs only with -m long")
    config.addinivalue_line("markers", "thorough: compiles many kernels; runs only with -m thorough")
    config.addinivalue_line("markers", "portable: builds the portable folder; runs only with -m portable")
    config.addinivalue_line("markers", "drivers: runs only with -m drivers; see tools/other-pocl")


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path.name != "test_slurm.py")  # these wait longest, so they start first
    for marker in ("large", "long", "soak", "thorough", "portable", "drivers"):
        if marker not in config.getoption("markexpr"):
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and hasattr(item, "grid"):
        report.sections.append(("what the programs said", item.grid.transcript()))


@pytest.fixture
def grid(request, tmp_path):
    request.node.grid = Grid(tmp_path)
    yield request.node.grid
    crashed = request.node.grid.close()
    assert not crashed


@pytest.fixture
def mock(grid):
    mock = MockGrid(grid)
    yield mock
    mock.close()


@pytest.fixture
def parity(grid):
    return Parity(grid)
