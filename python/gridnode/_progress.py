"""Shows a program's progress bar where the user is: in a notebook's cell, or on the terminal."""

import html
import importlib
import shutil
import sys
from typing import Any

ERASE_LINE = "\r\033[K"


class Display:
    """Shows no bar, only messages."""

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def draw(self, percent: int, text: str) -> None:
        pass

    def erase(self) -> None:
        pass


class Terminal(Display):
    CELLS = 20

    def say(self, line: str) -> None:
        self.erase()
        super().say(line)

    def draw(self, percent: int, text: str) -> None:
        line = f"[{'#' * (percent * self.CELLS // 100):-<{self.CELLS}}] {percent:3}% {text}"
        print(ERASE_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        print(ERASE_LINE, end="", file=sys.stderr, flush=True)


class Notebook(Display):
    """Plain HTML, which needs no widget extension."""

    def __init__(self) -> None:
        self.handle: Any = None

    def draw(self, percent: int, text: str) -> None:
        bar = f'<progress value="{percent}" max="100"></progress> {html.escape(text)}'
        shown = {"text/html": bar, "text/plain": f"{percent}% {text}"}
        if self.handle:
            self.handle.update(shown, raw=True)
        else:
            self.handle = importlib.import_module("IPython.display").display(shown, raw=True, display_id=True)

    def erase(self) -> None:
        if self.handle:
            self.handle.update({"text/html": "", "text/plain": ""}, raw=True)


def choose_display(progress: bool) -> Display:
    if not progress:
        return Display()
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return Notebook()
    return Terminal() if sys.stderr.isatty() else Display()
