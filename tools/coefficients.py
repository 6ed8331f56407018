#!/usr/bin/python3
"""Derives the constants, polynomials and known answers of the engine's own maths functions.

Rewrites the marked parts of kernels/math_*; with --check, only says whether they are up to date.
"""

import argparse
import math
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 1400  # the reduction of the largest double needs 1,216 bits of 2/pi

Real = Any  # mpmath has no type hints
KERNELS = Path(__file__).resolve().parent.parent / "kernels"
BEGIN = "/* From here, tools/coefficients.py writes. */\n"
END = "/* Up to here. */\n"


@dataclass(frozen=True)
class Format:
    width: int
    type: str
    precision: int
    exponent_bits: int

    def bits(self, value: Real) -> int:
        if mp.isnan(value):
            return ((2 << self.exponent_bits) - 1) << (self.precision - 2)
        return int.from_bytes(struct.pack(">f" if self.width == 32 else ">d", float(value)), "big")

    def rounded(self, value: Real, spare_bits: int = 0) -> Real:
        with mp.workprec(self.precision - spare_bits):
            return +mp.mpf(value)

    def literal(self, value: Real) -> str:
        if self.width == 64:
            return f"as_double({self.bits(value):#018x}ul)"
        digits, exponent = float(value).hex().split("p")
        return f"{digits.rstrip('0')}p{exponent}f"


F32 = Format(32, "float", 24, 8)
F64 = Format(64, "double", 53, 11)


@dataclass(frozen=True)
class Series:
    """What is left of a function after its leading terms, which the kernels add themselves."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    interval: tuple[float, float]
    terms: dict[Format, int]


SERIES = [
    Series("exp", "(exp(x) - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2, (-0.3468, 0.3467), {F32: 6, F64: 11}),
    Series("log", "(log(1 + x) - x) / x^2", lambda x: (mp.log1p(x) - x) / x**2, (-0.293, 0.4143), {F32: 9}),
    Series(
        "atanh",
        "(2 atanh(s) - 2s - 2/3 s^3) / s^5, for x = s^2",
        lambda x: (2 * mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 2 - 2 * x / 3) / x**2,
        (0, 0.02944),
        {F32: 3, F64: 8},
    ),
    Series("sin", "(sin(r) - r) / r^3, for x = r^2", lambda x: (mp.sinc(mp.sqrt(x)) - 1) / x, (0, 1), {F32: 4, F64: 7}),
    Series("cos", "(cos(r) - 1) / r^2, for x = r^2", lambda x: (mp.cos(mp.sqrt(x)) - 1) / x, (0, 1), {F32: 4, F64: 7}),
]


def fit(series: Series, form: Format) -> list[Real]:
    """Least squares on Chebyshev nodes, which is close to minimax; lowest power first.

    One coefficient is rounded at a time, and the higher ones are fitted again to make up for it.
    """
    fixed: list[Real] = []
    low, high = series.interval
    count = 64
    with mp.workprec(300):
        nodes = [(low + high + (high - low) * mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
        rest = mp.matrix([series.function(x) for x in nodes])
        for power in range(series.terms[form]):
            basis = mp.matrix([[x**n for n in range(power, series.terms[form])] for x in nodes])
            fixed.append(form.rounded(mp.lu_solve(basis.T * basis, basis.T * rest)[0]))
            rest -= basis.column(0) * fixed[-1]
    return fixed


def polynomial(series: Series, form: Format) -> Iterator[str]:
    highest, *lower = reversed(fit(series, form))
    yield f"\n/* {series.formula}, on [{series.interval[0]}, {series.interval[1]}] */"
    yield f"GN_F{form.width} {form.type} gn_{series.name}_series_f{form.width}({form.type} x)\n{{"
    yield f"    {form.type} sum = {form.literal(highest)};"
    for coefficient in lower:
        yield f"    sum = gn_fma_f{form.width}(sum, x, {form.literal(coefficient)});"
    yield "    return sum;\n}"


def constants(form: Format) -> Iterator[str]:
    values = {"LOG2E": form.rounded(1 / mp.ln2), "SQRT_HALF": form.rounded(mp.sqrt(0.5))}
    # ln 2's head is short, so that its product with any exponent is exact.
    pairs = [("LN2", mp.ln2, form.exponent_bits), ("HALF_PI", mp.pi / 2, 0), ("TWO_THIRDS", mp.mpf(2) / 3, 0)]
    for name, value, spare_bits in pairs:
        head = form.rounded(value, spare_bits)
        values |= {f"{name}_HEAD": head, f"{name}_TAIL": form.rounded(value - head)}
    for name, value in values.items():
        yield f"#define GN_{name}_F{form.width} ({form.literal(value)})"


def turn_bits(form: Format) -> Iterator[str]:
    count = 2 ** (form.exponent_bits - 1) // form.width + 3
    zeros = form.precision + 1
    number = int(mp.floor(mp.ldexp(2 / mp.pi, count * form.width - zeros)))
    words = [(number >> (form.width * i)) % 2**form.width for i in reversed(range(count))]
    yield f"\n/* The bits of 2/pi, after {zeros} zeros: those from a number's exponent on decide its quarter turn. */"
    if form is F32:
        yield from (f"#define GN_TURN_{i}_F32 {word:#010x}u" for i, word in enumerate(words))
        return
    yield f"__constant ulong gn_turn_bits_f64[{count}] = {{"
    for start in range(0, count, 4):
        yield "    " + " ".join(f"{word:#018x}ul," for word in words[start : start + 4])
    yield "};"


def kernel_part(form: Format) -> Iterator[str]:
    yield from constants(form)
    yield from turn_bits(form)
    for series in SERIES:
        if form in series.terms:
            yield from polynomial(series, form)


def answers(form: Format) -> Iterator[str]:
    """Ordinary arguments, denormals in and out, huge angles, and one with no answer."""
    tiny, huge = (2.0**-140, 1e38) if form is F32 else (2.0**-1060, 1e300)
    questions: dict[str, list[tuple[float, ...]]] = {
        "exp": [(0.7,), (-20.4,), (61.1,), (math.log(tiny) + 0.5,)],
        "log": [(0.9,), (12345.678,), (3 * tiny,), (-1,)],
        "sin": [(0.3,), (math.pi,), (-1000.1,), (huge,), (tiny,)],
        "cos": [(0.6,), (math.pi / 2,), (54321.7,), (1.7 * huge,)],
        "tanh": [(0.01,), (-0.9,), (4.2,)],
        "pow": [(1.4, 200.5), (-3, 5), (77.9, -2.5), (tiny, 0.3)],
    }
    yield f"static const struct math_answer math_answers_f{form.width}[] = {{"
    for name, cases in questions.items():
        for case in cases:
            arguments = [form.rounded(value) for value in case]
            exact = getattr(mp, "power" if name == "pow" else name)(*arguments)
            x, y = [*arguments, 0][:2]
            result = mp.nan if mp.im(exact) else exact
            yield f"    {{MATH_{name.upper()}, {form.bits(x):#x}, {form.bits(y):#x}, {form.bits(result):#x}}},"
    yield "};"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file is out of date")
    check = parser.parse_args().check
    parts = {
        "math_f32.cl": [*kernel_part(F32)],
        "math_f64.cl": [*kernel_part(F64)],
        "math_answers.h": [*answers(F32), "", *answers(F64)],
    }
    for name, lines in parts.items():
        path = KERNELS / name
        old = path.read_text()
        new = old[: old.index(BEGIN)] + BEGIN + "\n".join(lines) + "\n" + old[old.index(END) :]
        if new == old:
            continue
        if check:
            print(f"{path} is out of date: run tools/coefficients.py", file=sys.stderr)
            return 1
        path.write_text(new)
    return 0


if __name__ == "__main__":
    sys.exit(main())
