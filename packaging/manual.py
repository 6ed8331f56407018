"""Writes a program's man page from its --help, so that the two cannot differ.

usage: manual.py PROGRAM DOC_DIR OUTPUT
"""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

PURPOSES = {
    "gridnode": "lend this machine to a grid, and run a simulation on it",
    "gridctl": "submit and steer the jobs of a grid",
    "gridtop": "watch the nodes and jobs of a grid",
}
EXIT_CODES = {
    "0": "Done.",
    "1": "The job failed while running.",
    "2": "Wrong usage or input, which includes a kernel that does not compile.",
    "3": "The grid cannot be reached, refuses the key or its role, or speaks another protocol version.",
    "130": "Interrupted.",
}
FILES = {
    "~/.config/gridnode/key": "Your key to the grid, unless --key or $GRID_KEY_FILE names another file.",
    "~/.local/state/gridnode": "Checkpoints and compiled kernels, unless --state names another folder.",
    "/etc/gridnode/key, /etc/gridnode/options, /var/lib/gridnode": "The key, options and state of gridnode.service.",
}
# An option with its placeholder, and the text up to the next option.
OPTION = re.compile(r"^  (?:-\w,|   ) (--\S+)\s+(.*?)(?=^  (?:-\w,|   ) --|\Z)", re.MULTILINE | re.DOTALL)


@dataclass
class Help:
    usage: str
    about: str
    options: list[tuple[str, str]]
    epilogue: str


def ask(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def read_help(*command: str) -> Help:
    head, options, *epilogue = ask(*command, "--help").rstrip().split("\n\n")
    usage, about = head.split("\n", 1)
    return Help(usage.removeprefix("Usage: "), about, OPTION.findall(options), "\n\n".join(epilogue))


def escape(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti")):
        text = text.replace(plain, roff)
    text = re.sub(r"[^\x00-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def table(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    for term, meaning in rows:
        yield from (".TP", rf"\fB{escape(term)}\fR", escape(" ".join(meaning.split())))


def paragraphs(text: str) -> Iterator[str]:
    """A paragraph with indented lines keeps its layout."""
    for paragraph in filter(None, text.split("\n\n")):
        is_laid_out = re.search(r"^ ", paragraph, re.MULTILINE)
        yield from (".PP", ".nf", escape(paragraph), ".fi") if is_laid_out else (".PP", escape(paragraph))


def commands(program: str, overview: Help) -> Iterator[str]:
    for name in re.findall(r"^  ([a-z][a-z-]*) ", overview.epilogue, re.MULTILINE):
        command = read_help(program, name)
        yield from (f".SS {escape(command.usage)}", escape(command.about))
        yield from table(option for option in command.options if option not in overview.options)
        yield from paragraphs(command.epilogue)


def page(program: str, doc_dir: str) -> Iterator[str]:
    name = Path(program).name
    overview = read_help(program)
    yield f'.TH {name.upper()} 1 "" "{ask(program, "--version").strip()}"'
    yield from (".nh", ".ad l", ".SH NAME", rf"{name} \- {PURPOSES[name]}", ".SH SYNOPSIS", escape(overview.usage))
    yield from (".SH DESCRIPTION", escape(overview.about))
    has_commands = overview.epilogue.startswith("Commands:")
    yield from paragraphs("" if has_commands else overview.epilogue)
    yield from (".SH OPTIONS", *table(overview.options))
    if has_commands:
        yield from (".SH COMMANDS", *commands(program, overview))
    yield from (".SH EXIT STATUS", *table(EXIT_CODES.items()), ".SH FILES", *table(FILES.items()))
    yield from (".SH SEE ALSO", ", ".join(rf"\fB{other}\fR(1)" for other in PURPOSES if other != name))
    yield from paragraphs(f"The manual is in {doc_dir}/docs, and job files to start from are in {doc_dir}/examples.")


def main() -> None:
    program, doc_dir, output = sys.argv[1:]
    lines = page(str(Path(program).resolve()), doc_dir)
    Path(output).write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
