"""Checks that each folder of src includes only those above it in the table of docs/internals/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = "docs/internals/architecture.md"


def read_layers() -> list[str]:
    table = (ROOT / PAGE).read_text().partition("## Layers")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\|([^|]*)\|", table, re.MULTILINE)
    return re.findall(r"`(\w+)`", "".join(first_cells))


def find_faults(layers: list[str]) -> Iterator[str]:
    folders = sorted(folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir())
    if sorted(layers) != folders:
        yield f"{PAGE}: the table of layers must name each of these once: {', '.join(folders)}"
        return
    for height, layer in enumerate(layers):
        for path in sorted((ROOT / "src" / layer).rglob("*.[ch]")):
            for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
                if used in layers[height + 1 :]:
                    yield f"{path.relative_to(ROOT)}: includes from {used}, which comes after {layer} in {PAGE}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(read_layers())) or None)
