"""Puts the page's files into the program, as the table that assets.h declares: embed_page.py OUT.c FILE..."""

import sys
from pathlib import Path

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def main(code: Path, *files: Path) -> None:
    lines = ['#include "gridtop/web/assets.h"', "const struct asset ASSETS[] = {"]
    for file in files:
        text = "".join(f"\\{byte:03o}" for byte in file.read_bytes())
        lines.append(f'{{"{file.name}", "{TYPES[file.suffix]}; charset=utf-8", "{text}"}},')
    code.write_text("\n".join([*lines, "{0}};\n"]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
