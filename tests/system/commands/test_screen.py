"""gridtop's full screen, in a real terminal."""

import subprocess

import pytest
from harness import BIN, wait_until


class Terminal:
    def __init__(self, grid):
        self.command, self.env = ["tmux", "-u", "-f", "/dev/null", "-S", str(grid.folder / "tmux")], grid.env

    def tmux(self, *arguments, check=True):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=check).stdout

    def watch(self, node, *variables):
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, "env", *variables, BIN / "gridtop", node.address)

    def shows(self, condition, what):
        return wait_until(lambda: condition(screen := self.tmux("capture-pane", "-p")) and screen, what)


def rows(screen):
    """The lines of the tree."""
    return [line for line in screen.splitlines() if " working " in line and "%" in line]


@pytest.fixture
def terminal(grid):
    terminal = Terminal(grid)
    yield terminal
    terminal.tmux("kill-server", check=False)


def test_the_screen_folds_resizes_and_outlives_its_member(grid, parity, terminal):
    parity.launch("alpha", "beta")
    terminal.watch(grid["root"], "LC_ALL=C.UTF-8")
    terminal.shows(lambda screen: len(rows(screen)) == 3 and "parity" in screen, "the tree and the job show")
    terminal.tmux("send-keys", "Space")
    terminal.shows(lambda screen: len(rows(screen)) == 1, "the root is folded")
    terminal.tmux("send-keys", "Space")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.shows(lambda screen: len(rows(screen)) == 3 and "ADDRESS" not in screen, "it fits 80 columns")
    grid.kill("root")
    terminal.shows(lambda screen: len(rows(screen)) == 2, "another member answers")
    terminal.tmux("send-keys", "q")
    wait_until(lambda: not terminal.tmux("list-sessions", check=False), "it has quit")


def test_the_screen_is_plain_without_colour_or_utf8(grid, parity, terminal):
    parity.launch("alpha")
    grid.until_checkpoint()
    terminal.watch(grid["alpha"], "LC_ALL=C", "NO_COLOR=1")
    assert terminal.shows(lambda screen: len(rows(screen)) == 2, "the tree shows").isascii()
    styled = terminal.tmux("capture-pane", "-p", "-e")
    assert not any(code in styled for code in ["38;5", "48;5", *(f"[3{colour}m" for colour in range(8))])
