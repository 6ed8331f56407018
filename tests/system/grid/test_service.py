"""The systemd unit and the Debian package's scripts, as far as they can be run without systemd."""

import hashlib
import shutil
import subprocess

import pytest
from harness import BIN, ROOT


def purge(folder):
    command = ["sh", ROOT / "packaging/debian/gridnode.postrm", "purge"]
    return subprocess.run(command, env={"DPKG_ROOT": folder}, capture_output=True, text=True, check=True).stderr


def test_systemd_accepts_the_unit_and_sets_no_limit_on_a_hand_over(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    unit = tmp_path / "gridnode.service"
    template = (ROOT / "packaging/gridnode.service.in").read_text()
    unit.write_text(template.replace("@bindir@", str(BIN)).replace("@docdir@", str(ROOT)))
    # At this log level it prints the unit as systemd has understood it.
    command = ["env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify", "--man=no", unit]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    settings = {line.strip().split(" (")[0] for line in lines}
    assert {"TimeoutStopSec: infinity", "KillMode: mixed", "After: network-online.target"} <= settings


def test_the_options_file_is_that_of_the_first_release():
    """Every site edits it. After a change here, dpkg stops each upgrade and offers to drop the site's --join."""
    assert hashlib.sha256((ROOT / "packaging/options").read_bytes()).hexdigest().startswith("438909bad6374267")


def test_purging_deletes_the_state_folder_only_after_a_drain(grid):
    state = grid.folder / "var/lib/gridnode"
    grid.found(devices="none")

    def run_until(leave):
        grid.grow("service", devices="none", state=state)
        leave()
        grid["service"].exits(0)
        grid.until_members(["root"])

    def drain():
        grid.ctl("drain", "service").exits()

    run_until(drain)
    run_until(lambda: grid.dismiss("service"))
    assert f"{state} is kept" in purge(grid.folder)
    assert state.exists()
    run_until(drain)
    assert not purge(grid.folder)
    assert not state.exists()
