"""What an output folder's manifest and summary say, and which files it has. See src/output/contents.h."""

import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from ._error import Error
from ._old_folders import is_of_simulation, recover_contents

MANIFEST = ".gridnode.json"
NEWEST_FORMAT = 2
STEP_FILE = re.compile(r"(.*)\.(\d{8,})\.npy")

Json = dict[str, Any]


def read_json(path: Path) -> Json | None:
    try:
        found = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}: {error}") from error
    if not isinstance(found, dict):
        raise Error(f"cannot read {path}: gridnode did not write this")
    return found


def origin_of(manifest: Json, entry: str) -> tuple[Any, ...]:
    """Files that agree in this hold the same numbers. A final field, unlike a series, depends on the last step."""
    files = manifest.get("files", {})
    file = files.get(entry)
    is_final = entry.removesuffix("npy") + "png" in files
    definition = file.get("definition") if isinstance(file, dict) else file
    return manifest.get("identity"), definition, manifest.get("step") if is_final else None


class Folder:
    def __init__(self, path: Path) -> None:
        manifest = read_json(path / MANIFEST)
        if not manifest:
            why = f"it has no {MANIFEST}" if path.is_dir() else "there is no such folder"
            if path.is_file():
                why = "it is a file; give a job's output folder, or run a job file with gridnode.run"
            raise Error(f"{path} holds no results of gridnode: {why}")
        if manifest.get("format") not in range(1, NEWEST_FORMAT + 1):
            raise Error(f"{path} holds results from a newer version of gridnode; upgrade the package")
        self.path, self.manifest = path, manifest
        self.files: Json = manifest["files"]
        self.is_flow = "contents" not in manifest and not is_of_simulation(self.files)
        self.summary = read_json(path / "summary.json")
        self.steps: dict[str, list[int]] = defaultdict(list)
        for found in filter(None, map(STEP_FILE.fullmatch, os.listdir(path))):
            self.steps[found[1]].append(int(found[2]))
        self.contents: Json = {} if self.is_flow else manifest.get("contents") or recover_contents(path, self.files)

    def arrays(self, kind: str) -> list[Json]:
        return list(self.contents.get(kind, []))

    def step_file(self, array: Json, step: int) -> str:
        return f"{array['file']}.{step:08}.npy"
