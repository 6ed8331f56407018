"""Makes a node's workers run for only a moment now and then, while the node itself answers as usual."""

import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from benchmark.grid import family

RUNNING_S, PERIOD_S = 0.001, 0.1


def descendants(pid: int) -> list[int]:
    return [int(folder.name) for folder in family(pid)][1:]


def signal_all(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def interrupt(node: int, over: threading.Event) -> None:
    workers = descendants(node)
    while not over.is_set():
        stopped = workers
        try:
            signal_all(stopped, signal.SIGSTOP)
            over.wait(PERIOD_S - RUNNING_S)
            # The node may replace a worker. Looking while they are stopped does not add to their time.
            workers = descendants(node)
        finally:
            signal_all(stopped, signal.SIGCONT)
        time.sleep(RUNNING_S)


@contextmanager
def stuttering(node: int) -> Iterator[None]:
    """Ctrl-C reaches only the main thread, so it cannot come between a stop and its SIGCONT."""
    over = threading.Event()
    thread = threading.Thread(target=interrupt, args=(node, over))
    try:
        thread.start()
        yield
    finally:
        over.set()
        thread.join()
