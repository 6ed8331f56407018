"""Checks the layout of the C sources: tools/layers.py BUILD-FOLDER

Each folder of src includes only those above it in the table of the architecture page. No folders and no files
depend on each other in a circle, by includes or by calls. No folder is too large.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = "docs/internals/architecture.md"
INCLUDE_ROOTS = [ROOT / "src", ROOT / "tools", ROOT / "tests/cluster"]
MOST_LINES = 4000

Graph = dict[Path, set[Path]]


def read_layers() -> list[Path]:
    table = (ROOT / PAGE).read_text().partition("## Layers")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\|([^|]*)\|", table, re.MULTILINE)
    return [ROOT / "src" / name for name in re.findall(r"`([\w/]+)`", "".join(first_cells))]


def read_includes() -> Graph:
    def locate(source: Path) -> Iterator[Path]:
        for name in re.findall(r'^#include "(.*\.h)"', source.read_text(), re.MULTILINE):
            yield from (top / name for top in [source.parent, *INCLUDE_ROOTS] if (top / name).exists())

    return {source: set(locate(source)) for top in INCLUDE_ROOTS for source in sorted(top.rglob("*.[ch]"))}


def read_calls(build: Path) -> Graph:
    """From the objects' symbols. One that several programs define, as main is, counts for none."""
    defined, used = defaultdict(set), defaultdict(set)
    for unit in json.loads((build / "compile_commands.json").read_text()):
        source, built = (build / unit["file"]).resolve(), build / unit["output"]
        if built.exists() and source.is_relative_to(ROOT) and not source.is_relative_to(ROOT / "tests"):
            for line in subprocess.check_output(["nm", "-gP", built], text=True).splitlines():
                name, kind = line.split()[:2]
                used[source].add(name) if kind == "U" else defined[name].add(source)
    return {
        source: {file for name in names if len(defined[name]) == 1 for file in defined[name]}
        for source, names in used.items()
    }


def find_circle(what: str, edges: list[tuple[Path, Path]]) -> Iterator[str]:
    sorter: TopologicalSorter[Path] = TopologicalSorter()
    for user, used in edges:
        if user != used:
            sorter.add(used, user)
    try:
        sorter.prepare()
    except CycleError as error:
        yield f"a circle of {what}: " + " -> ".join(str(path.relative_to(ROOT)) for path in error.args[1])


def check_order(includes: Graph) -> Iterator[str]:
    layers = read_layers()
    folders = sorted({source.parent for source in includes if source.is_relative_to(ROOT / "src")})
    if sorted(layers) != folders:
        names = ", ".join(str(folder.relative_to(ROOT / "src")) for folder in folders)
        yield f"{PAGE}: the table of layers must name each of these once: {names}"
        return
    parts_of_root = [ROOT / "src/root" / name for name in ("queue", "simulation", "storage", "flow")]
    for source, headers in includes.items():
        for header in headers if source.parent in layers else ():
            are_parts = source.parent != header.parent and {source.parent, header.parent} <= set(parts_of_root)
            if are_parts or header.parent not in layers[: layers.index(source.parent) + 1]:
                yield f"{source.relative_to(ROOT)}: must not include {header.relative_to(ROOT)}; see {PAGE}"


def check_sizes(sources: list[Path]) -> Iterator[str]:
    lines: Counter[Path] = Counter()
    for source in sources:
        lines[source.parent] += source.read_text().count("\n")
    for folder, count in lines.items():
        if count > MOST_LINES:
            yield f"{folder.relative_to(ROOT)}: {count} lines are more than {MOST_LINES}; split the folder"


def find_faults(build: Path) -> Iterator[str]:
    includes = read_includes()
    edges = [(source, header) for source, headers in includes.items() for header in headers]
    yield from check_order(includes)
    yield from check_sizes(list(includes))
    yield from find_circle("folders", [(source.parent, header.parent) for source, header in edges])
    modules = [(source.with_suffix(""), header.with_suffix("")) for source, header in edges]
    yield from find_circle("includes", [edge for edge in modules if not edge[0].is_relative_to(ROOT / "tests")])
    yield from find_circle("calls", [(source, used) for source, all_used in read_calls(build).items() for used in all_used])


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]).resolve())) or None if len(sys.argv) == 2 else __doc__)
