"""Turns the engine's OpenCL sources into C strings: embed.py OUT.c OUT.h FILE..."""

import sys
from pathlib import Path

BYTES_PER_LINE = 32


def main(code: Path, header: Path, *sources: Path) -> None:
    declarations = ["#pragma once"]
    definitions = [f'#include "{header.name}"']
    for source in sources:
        array = f"const char kernel_{source.stem}[]"
        # Compilers then name the file in what they say about it.
        text = (
            f'#line 1 "gridnode/{source.name}"\n'.encode() + source.read_bytes() + b"\0"
        )
        declarations.append(f"extern {array};")
        definitions.append(f"{array} = {{")
        for start in range(0, len(text), BYTES_PER_LINE):
            definitions.append(
                "".join(
                    f"'\\x{byte:02x}'," for byte in text[start : start + BYTES_PER_LINE]
                )
            )
        definitions.append("};")
    header.write_text("\n".join(declarations) + "\n")
    code.write_text("\n".join(definitions) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
