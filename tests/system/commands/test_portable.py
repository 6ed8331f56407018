"""The portable folder, in roots that have nothing of this machine's but glibc, a shell and an OpenCL driver."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import BIN, ROOT, new_address

pytestmark = pytest.mark.portable

PLACE = "/home/some one/gridnode"  # the sandbox lets a worker read nothing there by itself
UNSHARE = [shutil.which("unshare"), "--map-root-user", "--mount"]
ENTER = """
    for part in proc sys dev; do mount --rbind /$part "$0/$part" || exit; done
    exec env -i HOME=/tmp PATH=/usr/bin:/bin "$(PATH=$PATH:/usr/sbin command -v chroot)" "$0" "$@"
"""
HEAT_BITS = ("selftest", "--job", "heat", "--only", "bits")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def files_of(*packages):
    paths = map(Path, output_of("dpkg-query", "-L", *packages).splitlines())
    return [path for path in paths if path.is_file() and "doc" not in path.parts]


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Root:
    def __init__(self, grid, folder):
        if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode:
            pytest.skip("needs the right to make user and mount namespaces")
        self.grid, self.top = grid, grid.folder / "root"
        for name in ("proc", "sys", "dev", "tmp", "etc/OpenCL/vendors", "usr/bin", "usr/lib", "usr/lib64"):
            (self.top / name).mkdir(parents=True)
        for name in ("bin", "lib", "lib64"):
            (self.top / name).symlink_to(f"usr/{name}")
        shutil.copytree(folder, self.top / PLACE[1:])
        self.add(*(path for path in files_of("libc6") if "gconv" not in path.parts), "/bin/sh")

    def add(self, *paths):
        """With the libraries that they need."""
        for path in {*map(str, paths), *re.findall(r"=> (/\S+)", output_of("ldd", *paths))}:
            target = self.top / path[1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                link_or_copy(os.path.realpath(path), target)

    def add_pocl(self):
        """Gives its library. It runs a linker, which takes libgcc and libm."""
        self.add(*files_of("libpocl2", "libpocl2-common"), "/usr/bin/ld")
        names = ("libm.so", "libmvec.so", "libc.so", "libc_nonshared.a", "libgcc.a", "libgcc_s.so", "crtbegin.o")
        self.add(*(os.path.normpath(output_of("cc", f"-print-file-name={name}").strip()) for name in names))
        return next(self.top.glob("usr/lib/*/libpocl.so.2"))

    def register(self, name, library):
        (self.top / "etc/OpenCL/vendors" / name).write_text(library)

    def run(self, program, *arguments):
        return self.grid.spawn([*UNSHARE, "sh", "-c", ENTER, self.top, f"{PLACE}/{program}", *arguments], program)

    def libraries_of_a_worker(self, process):
        maps = ""
        while "libpocl" not in maps:
            assert process.is_running, process.log
            maps = output_of("cat", "/dev/null", *(f"/proc/{pid}/maps" for pid in process.children()))
        return set(re.findall(r"/.*\.so.*", maps))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("portable") / "gridnode"
    subprocess.run([ROOT / "tools/portable/assemble.sh", BIN, path], check=True)
    return path


@pytest.fixture
def root(grid, folder):
    return Root(grid, folder)


def test_it_is_small_and_has_each_librarys_licence(folder):
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 50e6
    licences = dict(line.split("\t")[:2] for line in (folder / "licences/INDEX.txt").read_text().splitlines())
    libraries = {path.name for path in folder.glob("lib/*/*")}
    assert "libOpenCL.so.1" in libraries and not libraries & {"libc.so.6", "libm.so.6"}
    assert all((folder / "licences" / licences[name]).stat().st_size for name in libraries)


def test_the_programs_start_with_glibc_alone(root):
    for program in ("gridnode", "gridctl", "gridtop"):
        assert root.run(program, "--version").exits(0).printed.startswith(program)
    root.run("gridctl", "selftest").exits(2, "no OpenCL device")


def test_the_selftest_passes_in_the_sandbox_and_the_driver_keeps_its_libraries(root):
    root.register("pocl.icd", root.add_pocl().name)
    process = root.run("gridctl", "selftest", "--quick", "--memory", "32M")
    ours = {Path(path).name for path in root.libraries_of_a_worker(process) if PLACE in path}
    assert {"libOpenCL.so.1", "libzmq.so.5"} <= ours and not ours & {"libstdc++.so.6", "libz.so.1"}
    assert not process.exits(0).log  # it warns of any gap in the sandbox
    assert "passes: 3 ok" in process.printed


def test_a_node_runs_a_job(root):
    root.register("pocl.icd", root.add_pocl().name)
    (root.top / "tmp/job.yaml").write_text(
        "{shape: [99], steps: 3, fields: {u: {}}, source: 'STAGE(update) { NEXT(u) += I; }'}"
    )
    root.run("gridnode", "/tmp/job.yaml", "--listen", new_address()).exits(0)
    assert np.array_equal(np.load(root.top / "job.out/u.npy"), 3 * np.arange(99))


def test_other_formats_are_read(root):
    """NetCDF's classic formats need the machine's libxml2."""
    np.savez(root.top / "tmp/a.npz", [np.nan])
    with h5py.File(root.top / "tmp/a.h5", "w") as file:
        file["u"] = [np.nan]
    shutil.copy(ROOT / "tests/fuzz/corpus/container/classic.nc", root.top / "tmp")
    (root.top / "var/tmp").mkdir(parents=True)
    (root.top / "tmp/job.yaml").write_text("{steps: 1, type: u8, fields: {u: {}}, source: 'STAGE(update) { }'}")

    def check(name):
        return root.run("gridctl", "check", "/tmp/job.yaml", "--set", f"fields.u.from={name}")

    check("a.npz").exits(2, "does not fit u8")
    check("a.h5").exits(2, "does not fit u8")
    check("classic.nc").exits(2, "needs libnetcdf.*libxml2")
    root.add(*files_of("libxml2"))
    check("classic.nc").exits(2, "does not fit u8")


@pytest.mark.parametrize("others", ["none", "broken", "working"])
def test_nvidias_driver_is_found_without_its_entry(root, others):
    """PoCL stands in for it. Where the other entry is to be the one that works, a library that is no driver does."""
    pocl = root.add_pocl()
    pocl.with_name("libnvidia-opencl.so.1").symlink_to("libanl.so.1" if others == "working" else pocl.name)
    if others != "none":
        root.add("/bin/mkdir", "/bin/ln")
        root.register("other.icd", pocl.name if others == "working" else "libabsent.so")
    process = root.run("gridctl", *HEAT_BITS).exits(0)
    assert not process.log and re.findall(r"Device \d passes", process.printed) == ["Device 0 passes"]
