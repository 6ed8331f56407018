"""The benchmark runs, and its C+MPI programs get gridnode's answers. Nothing here looks at a speed."""

import shutil

import pytest
from harness import BIN, ROOT

BEGIN, END = "<!-- tools/bench writes from here -->", "<!-- to here -->"


def bench(grid, *arguments):
    return grid.spawn([ROOT / "tools/bench", "--quick", "--build", BIN, *arguments], "bench")


@pytest.mark.skipif(not shutil.which("mpicc"), reason="needs Open MPI")
@pytest.mark.long
def test_rows_replace_the_table_in_a_page(grid):
    page = grid.folder / "page.md"
    page.write_text(f"before\n{BEGIN}\nstale\n{END}\nafter\n")
    printed = bench(grid, "wave", "fdtd", "--write", page).exits(0).printed
    assert "| `wave` |" in printed and "| `fdtd` |" in printed
    assert page.read_text() == f"before\n{BEGIN}\n\n{printed}\n{END}\nafter\n"


def test_mistakes_are_refused_before_anything_is_timed(grid):
    page = grid.folder / "page.md"
    page.write_text("no marks\n")
    bench(grid, "--write", page).exits(1, "needs a line")
    bench(grid, "heta").exits(2, "there is no row heta")
    assert page.read_text() == "no marks\n"
