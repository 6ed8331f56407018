"""A wheel, in a fresh environment outside the checkout."""

import re
import subprocess
import sys

import pytest
from harness import ROOT

SAVING = ["dask==2026.11.0", "h5netcdf==1.9.0", "h5py==3.16.0", "zarr==3.1.6"]
CHECKS = """
import xarray as xr
assert ds.u.shape == (256, 256, 256) and 0 < ds.u[0, 0, 0] < ds.u[128, 128, 128] <= 100
assert "site-packages" in gridnode.__file__
lazy = xr.open_dataset(ds.encoding["source"], engine="gridnode", chunks={})
lazy.to_netcdf("a.nc")
lazy.to_zarr("a.zarr")
for copy in xr.open_dataset("a.nc"), xr.open_zarr("a.zarr"), xr.open_dataset(ds.encoding["source"]):
    xr.testing.assert_identical(copy, ds)
"""


@pytest.mark.long
def test_a_wheel_runs_the_readmes_job(grid):
    env = {name: value for name, value in grid.env.items() if name not in ("GRID_BIN", "PYTHONPATH")}
    readme = (ROOT / "README.md").read_text()
    (grid.folder / "heat.yaml").write_text(re.search(r"```yaml\n(# heat.yaml\n.*?)```", readme, re.DOTALL)[1])
    pins = ROOT / "tests/python/requirements.txt"
    for command in (
        [sys.executable, "-m", "venv", "venv"],
        ["venv/bin/python", "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", ROOT],
        ["venv/bin/python", "-m", "pip", "install", "-c", pins, "--no-compile", *SAVING],
    ):
        subprocess.run(command, env=env, check=True)
    (wheel,) = grid.folder.glob("wheels/*.whl")
    subprocess.run(["venv/bin/python", "-m", "pip", "install", "-c", pins, "--no-compile", wheel], env=env, check=True)
    script = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1] + CHECKS
    for command in ["venv/bin/python", "-c", script], ["venv/bin/gridtop", "--version"]:
        subprocess.run(command, env=env | {"PATH": "/usr/bin:/bin"}, check=True)


def test_the_wheel_lists_every_module():
    listed = re.findall(r"[\w.]+\.py\b", (ROOT / "python/meson.build").read_text())
    assert sorted(listed) == sorted(path.name for path in (ROOT / "python/gridnode").glob("*.py"))
