"""Runs other programs, and reports what a failing one said."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmark.works import Failure

PATIENCE_S = 900
OUTPUT_TAIL_BYTES = 2000


def output_of(command: Sequence[object], env: Mapping[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env={**os.environ, **(env or {})}, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )
    if done.returncode:
        raise Failure(f"{Path(words[0]).name} failed:\n{(done.stdout + done.stderr)[-OUTPUT_TAIL_BYTES:]}")
    return done.stdout
