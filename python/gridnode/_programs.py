"""Runs one of the programs to its end, relays what it says, and sees that it does not outlive Python."""

import codecs
import errno
import fcntl
import importlib.metadata
import logging
import os
import re
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import tty
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ._error import FAILED, Error
from ._progress import ERASE_LINE, Display

LOG = logging.getLogger("gridnode")
BAR = re.compile(r"\[[#-]+\] +(\d+)% (.*)")
DONE = re.compile(r".* is done: .*?; the results are in (.*)")
PARTIAL = re.compile(r"(.*)( has the results up to step \d+, .*)")
REPLACED_SERIES = re.compile(r"--set fields\.(\w+)\.(from|value): the series gives this field all its values")
WARMING_UP = re.compile(r".* is queued: (compiling|loading|timing|measuring).*")
# What every run says, which only goes to the logger.
ROUTINE = re.compile(
    r"Lending device |Made a key |To add a machine|    gridnode --join "
    r"|\w{3} +\d+ \d\d:\d\d:\d\d |job \d+ (starts at step 0\b|is done, )"
)
POLL_GAP_MS = 200
INPUTS_PREFIX = "gridnode-inputs-"
PATH_VARIABLES = ("GRID_KEY_FILE", "GRID_KERNEL_CACHE")


def find(program: str) -> str:
    """A notebook's kernel often lacks its own environment on PATH, so the package's record comes before that."""
    if folder := os.environ.get("GRID_BIN"):
        candidates = [os.path.join(folder, program)]
    else:
        packages = importlib.metadata.distributions(name="gridnode")
        candidates = [str(file.locate()) for one in packages for file in one.files or [] if file.name == program]
        candidates.append(program)
    for candidate in candidates:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise Error(f"cannot find the program {program}; install the package with pip, or name its folder in GRID_BIN")


class Listener:
    """Sorts what a program writes to its terminal into the bar, messages, and the error that it ends with."""

    def __init__(self, program: str, display: Display, cwd: Path | None) -> None:
        self.cwd = cwd
        self.prefix = re.compile(rf"{program}( \w+)?: ")
        self.inputs = re.compile(re.escape(os.path.join(tempfile.gettempdir(), INPUTS_PREFIX)) + r"\w+/")
        self.display = display
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.pending = ""
        self.error: list[str] = []
        self.folder = ""

    def hear(self, data: bytes) -> None:
        *lines, last = (self.pending + self.decoder.decode(data)).split("\n")
        self.pending = last.rpartition(ERASE_LINE)[2]
        for line in lines:
            self.hear_line(self.inputs.sub("", line.rpartition(ERASE_LINE)[2]))
        if bars := BAR.findall(last.replace(ERASE_LINE, "\n")):
            self.display.draw(int(bars[-1][0]), bars[-1][1])

    def hear_line(self, line: str) -> None:
        LOG.info("%s", line)
        if ROUTINE.match(line):
            return
        if self.error or self.prefix.match(line):
            self.error.append(self.prefix.sub("", line, 1) if self.prefix.match(line) else line)
        elif done := DONE.fullmatch(line):
            self.folder = done[1]
        elif self.cwd and (partial := PARTIAL.fullmatch(line)) and not os.path.isabs(partial[1]):
            self.display.say(f"the temporary folder {self.cwd / partial[1]}{partial[2]}; output= names one that stays")
        elif WARMING_UP.fullmatch(line):
            self.display.draw(0, line)
        else:
            self.display.say(line)

    def hear_out(self, child: "subprocess.Popen[bytes]", terminal: int) -> None:
        """It also looks at the child, as a fork in another thread may hold the terminal open."""
        poller = select.poll()
        poller.register(terminal, select.POLLIN)
        try:
            while True:
                has_ended = child.poll() is not None
                if poller.poll(0 if has_ended else POLL_GAP_MS):
                    self.hear(os.read(terminal, 1 << 16))
                elif has_ended:
                    return
        except OSError as error:
            if error.errno != errno.EIO:  # how a terminal says that its other end has closed
                raise
        child.wait()


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    printed: str
    message: str
    folder: str  # that a finished job's results are in
    was_interrupted: bool

    def check(self, display: Display) -> "Outcome":
        if self.was_interrupted:
            if self.message:
                display.say(self.message)
            raise KeyboardInterrupt
        if self.exit_code:
            hint = "\nIn Python, these options are restart=True and output=." if "--restart" in self.message else ""
            if field := REPLACED_SERIES.search(self.message):
                hint = f'\nIn Python, new frames are fields={{"{field[1]}": {{"series": frames}}}}.'
            raise Error(self.message + hint, self.exit_code if self.exit_code > 0 else FAILED)
        return self


def attend(child: "subprocess.Popen[bytes]", terminal: int, listener: Listener) -> bool:
    """Passes the first Ctrl-C on, and says whether there was one. A second one is raised."""
    try:
        listener.hear_out(child, terminal)
    except KeyboardInterrupt:
        child.send_signal(signal.SIGINT)
        listener.hear_out(child, terminal)
        return True
    return False


def environment(changes: Mapping[str, str]) -> dict[str, str]:
    """The program may run in another folder than Python, and draws no bar if TERM is dumb."""
    paths = {name: os.path.abspath(os.environ[name]) for name in PATH_VARIABLES if os.environ.get(name)}
    return {name: value for name, value in os.environ.items() if name != "TERM"} | paths | dict(changes)


def call(
    program: str, arguments: Sequence[str], display: Display, cwd: Path | None = None, env: Mapping[str, str] = {}
) -> Outcome:
    """The program gets a terminal of its own, so it draws its bar, and only this function interrupts it."""
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_tether.py")), str(os.getpid())]
    command += [find(program), *arguments]
    listener = Listener(program, display, cwd)
    ours, theirs = os.openpty()
    with open(ours, "rb", 0), open(theirs, "wb", 0) as stderr, tempfile.TemporaryFile() as stdout:
        tty.setraw(theirs, termios.TCSANOW)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 256, 0, 0))
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            cwd=cwd,
            env=environment(env),
            start_new_session=True,
        )
        try:
            stderr.close()
            was_interrupted = attend(child, ours, listener)
        finally:
            child.kill()
            child.wait()
            display.erase()
        stdout.seek(0)
        printed = stdout.read().decode()
    message = "\n".join(listener.error)
    if child.returncode and not message and not was_interrupted:
        how = f"by signal {-child.returncode}" if child.returncode < 0 else f"with exit code {child.returncode}"
        message = f"{program} ended {how}"
    return Outcome(child.returncode, printed, message, listener.folder, was_interrupted)
