"""gridtop's full screen, in a real terminal."""

import re
import subprocess

import pytest
from harness import BIN, wait_until


class Terminal:
    def __init__(self, grid):
        self.command, self.env = ["tmux", "-u", "-f", "/dev/null", "-S", str(grid.folder / "tmux")], grid.env
        grid.spawn([*self.command, "-D"], "tmux")  # the server, which would otherwise outlive an interrupted test
        wait_until((grid.folder / "tmux").exists, "tmux listens")

    def tmux(self, *arguments, check=True):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=check).stdout

    def watch(self, node, *variables, size=(120, 40)):
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "env", *variables, BIN / "gridtop", node.address)

    def shows(self, condition, what):
        return wait_until(lambda: condition(screen := self.tmux("capture-pane", "-p")) and screen, what)


def rows(screen):
    """The lines of the tree."""
    return [line for line in screen.splitlines() if " working " in line and "%" in line]


@pytest.fixture
def terminal(grid):
    return Terminal(grid)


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
    terminal.shows(lambda screen: "(1 down)" in screen and "it was the root" in screen, "the lost root is listed")
    terminal.tmux("send-keys", "q")
    wait_until(lambda: not terminal.tmux("list-sessions", check=False), "it has quit")


def test_the_screen_is_plain_without_colour_or_utf8(grid, parity, terminal):
    parity.launch("alpha")
    grid.until_checkpoint()
    terminal.watch(grid["alpha"], "LC_ALL=C", "NO_COLOR=1")
    assert terminal.shows(lambda screen: len(rows(screen)) == 2, "the tree shows").isascii()
    styled = terminal.tmux("capture-pane", "-p", "-e")
    assert not any(code in styled for code in ["38;5", "48;5", *(f"[3{colour}m" for colour in range(8))])


def names(screen):
    return re.findall(r"\bn\d+(?= +(?:working|idle|away|\d+%))", screen)


def test_a_hundred_nodes_are_of_use_at_80_by_24(mock, terminal):
    def press(*keys, shown):
        terminal.tmux("send-keys", *keys)
        return terminal.shows(lambda screen: re.search(shown, screen, re.DOTALL), f"{keys} bring {shown}")

    mock.submit()
    mock.set(nodes=100, step=1000, expected_steps=2000)
    terminal.watch(mock, "LC_ALL=C.UTF-8", size=(80, 24))
    screen = press("g", shown="1/100.*q quit")
    for text in ("(1 in trouble)", "~50% 58s left (51s to 1m 10s)", "step 1000 of about 2000", "n1 holds drift back"):
        assert text in screen
    assert len(names(screen)) == 16
    assert names(press("s", shown="1/100 <img.*by state"))[:2] == ["n9", "n29"]
    assert names(press("/", "office !workx", "BSpace", "Enter", shown=r"!work \(5 of 100\).*q quit")) == [
        f"n{n}" for n in range(9, 100, 20)
    ]
    press("/", " q", shown="no node matches")
    press("Escape", shown="1/100")
    press("z", "*", shown=r"\+ lab +zone.*\+ office +zone.* 19 of 24 working.*\+ rack2 .*\+ rack10 .*1 in trouble")
    press("?", shown="group by zone")
    press("z", "c", shown=r"NODE, and BUSY.*n\d+ +\d+% +n\d+ +\d+%")
    press("e", shown="EVENTS.*n1 joined")
    terminal.tmux("send-keys", "e")
    terminal.shows(lambda screen: len(set(names(screen))) == 99 and "barr" in screen, "all nodes show at once")


def test_once_takes_an_arrangement(grid, mock):
    mock.set(nodes=100)
    text = grid.run("gridtop", mock.address, sort="-name", filter="idle", zones=True).exits().printed
    assert names(text) == ["n99", "n79", "n39", "n19"]
    assert re.search(r"- rack10 +zone +20.0 G +- +- 0 of 4 working", text)
