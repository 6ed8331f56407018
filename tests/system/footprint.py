"""What a node holds of its machine, read from /proc and from its state folder."""

import contextlib
import ctypes
import os
import platform
from pathlib import Path

from harness import Node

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


def parents(grid):
    """The parent of each process of this grid. A confined one lacks its environment: it is known by its node's
    session if it is a worker, and by its folder if it is a command."""
    mark, found = f"GRID_KEY_FILE={grid.key}".encode(), {}
    sessions = {process.popen.pid for process in grid.processes if isinstance(process, Node)}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            parent, _, session = map(int, (process / "stat").read_text().rsplit(")")[-1].split()[1:4])
            is_worker = session in sessions and (process / "comm").read_text() == "gridnode-worker\n"
            is_within = (process / "cwd").readlink().is_relative_to(grid.folder)
            if is_worker or is_within or mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = parent
    return found


def orphans(grid):
    """Those whose parent is neither one of them nor the test."""
    found = parents(grid)
    return [pid for pid, parent in found.items() if parent not in found and parent != os.getpid()]
