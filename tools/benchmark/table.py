"""Figures, their medians, and the Markdown table that shows them."""

import os
import platform
import re
import shutil
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.commands import output_of
from benchmark.works import Failure

BEGIN, END = "<!-- tools/bench writes from here -->", "<!-- to here -->"
MIB, GIB = 1 << 20, 1 << 30


@dataclass(frozen=True)
class Figure:
    """`form` and `detail` are format strings, for the value and for the parts."""

    work: str
    value: float
    form: str
    least: float | None = None
    most: float | None = None
    detail: str = ""
    parts: tuple[float, ...] = ()

    def adding(self, detail: str, *parts: float) -> "Figure":
        return replace(self, detail=f"{self.detail}; {detail}", parts=(*self.parts, *parts))


def line(name: str, samples: Sequence[Figure]) -> str:
    figure, values = samples[0], [sample.value for sample in samples]
    value = statistics.median(values)
    parts = [statistics.median(column) for column in zip(*(sample.parts for sample in samples), strict=True)]
    target = verdict = ""
    if figure.least is not None:
        target, verdict = "≥ " + figure.form.format(figure.least), "met" if value >= figure.least else "**missed**"
    if figure.most is not None:
        target, verdict = "≤ " + figure.form.format(figure.most), "met" if value <= figure.most else "**missed**"
    measured = figure.form.format(value)
    if len(values) > 1:
        measured += f" ({figure.form.format(min(values))} to {figure.form.format(max(values))})"
    return f"| `{name}` | {figure.work} | {measured} | {target} | {verdict} | {figure.detail.format(*parts)} |"


def lines(name: str, figures: Iterable[Figure]) -> list[str]:
    """One for each work, however often it was measured."""
    by_work: dict[str, list[Figure]] = {}
    for figure in figures:
        by_work.setdefault(figure.work, []).append(figure)
    return [line(name, samples) for samples in by_work.values()]


def failed_line(name: str, failure: Exception) -> str:
    return f"| `{name}` | | | | **failed** | {str(failure).splitlines()[0]} |"


def hardware() -> str:
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", about)
    vectors = "AVX-512" if " avx512f " in about else "AVX2" if " avx2 " in about else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / GIB
    kind = "a virtual machine" if " hypervisor " in about else "a machine"
    text = f"{model[1] if model else 'An unknown CPU'} ({vectors}), in {kind} with {os.cpu_count()} cores and {memory:.0f} GiB"
    if shutil.which("mpicc"):
        mpi = output_of(["mpirun", "--version"]).splitlines()[0].split()[-1]
        text += f"; GCC {output_of(['mpicc', '-dumpfullversion']).strip()}, Open MPI {mpi}"
    return text


def render(heading: str, body: Iterable[str]) -> str:
    columns = ["| row | work | measured | target | | detail |", "| --- | --- | --- | --- | --- | --- |"]
    return "\n".join([heading, "", *columns, *body])


def around_table(page: Path) -> tuple[str, str]:
    """A page's text up to the first mark, and from the second."""
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise Failure(f"{page} needs a line {BEGIN} and, after it, a line {END}")
    return before + begin, end + after
