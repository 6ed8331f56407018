"""What a node holds of its machine, read from /proc and from its state folder."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path

MIB = 1 << 20
SYS_KCMP, KCMP_VM = {"x86_64": 312}.get(platform.machine(), 272), 1


def status_bytes(node, key):
    """A size from /proc/PID/status: VmRSS is the resident memory, and VmHWM its peak."""
    lines = Path(f"/proc/{node.popen.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key + ":"))


def shares_memory(pid, child):
    """True between vfork and exec, as when the compiler starts its linker."""
    return ctypes.CDLL(None).syscall(SYS_KCMP, int(pid), int(child), KCMP_VM, 0, 0) == 0


def family_bytes(pid):
    """The memory of a process and its descendants that a cgroup cannot reclaim: all but mapped files."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except OSError:  # it has ended
        return 0
    own = sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(("Pss_Anon:", "Pss_Shmem:")))
    return own + sum(family_bytes(child) for child in children if not shares_memory(pid, child))


def descriptors(node):
    return len(os.listdir(f"/proc/{node.popen.pid}/fd"))


def disk_bytes(node):
    total = 0
    for folder, _, names in os.walk(node.state):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # a draft that was renamed meanwhile
                total += os.lstat(os.path.join(folder, name)).st_size
    return total


def parents(grid):
    """The parent of each process that has this grid's environment, as nodes, workers and commands inherit it."""
    mark, found = f"GRID_KEY_FILE={grid.key}".encode(), {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = int((process / "stat").read_text().rsplit(")")[-1].split()[1])
    return found


def orphans(grid):
    """Those whose parent is neither one of them nor the test."""
    found = parents(grid)
    return [pid for pid, parent in found.items() if parent not in found and parent != os.getpid()]
