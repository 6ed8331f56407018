"""The manual's own examples work as they are printed, and its links lead somewhere."""

import re
import shlex

import numpy as np
from harness import ROOT, new_address
from models import read_monitor

PAGES = [*ROOT.glob("*.md"), ROOT / "examples/README.md", *ROOT.glob("docs/**/*.md")]


def save_listings(grid, page):
    """Writes each listing whose first line is a comment with a file's name."""
    for text, name in re.findall(r"```\w+\n((?:#|//) (\w+\.\w+)\n.*?)```", (ROOT / page).read_text(), re.DOTALL):
        (grid.folder / name).write_text(text)


def test_the_readmes_job_compiles(grid):
    save_listings(grid, "README.md")
    assert not grid.run("gridctl", "check", "heat.yaml").exits(0).log


def test_the_first_model_runs_word_for_word(grid):
    page = "docs/first-model.md"
    save_listings(grid, page)
    for line in re.findall(r"^grid(?:node|ctl) pulse.*|^gridctl check.*", (ROOT / page).read_text(), re.MULTILINE):
        words = shlex.split(line, comments=True)
        grid.run(*words, listen=new_address() if words[0] == "gridnode" else None).exits(0)
    assert "step 2000" in grid.processes[2].log
    excited = np.load(grid.folder / "pulse.out/v.npy") > 0
    assert read_monitor(grid.folder / "pulse.out")["excited"][-1] == excited.sum()
    assert 0.25 < excited.nonzero()[1].max() / excited.shape[1] < 0.4


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], page.name


def test_the_source_files_that_pages_name_exist():
    sources = [str(path) for top in ("src", "tools", "tests", "kernels") for path in (ROOT / top).rglob("*")]
    for page in PAGES:
        for name in re.findall(r"`([\w-]+/[\w/-]+\.(?:[ch]|py))`", page.read_text()):
            assert any(source.endswith("/" + name) for source in sources), f"{page.name} names {name}"
