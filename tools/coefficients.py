#!/usr/bin/python3
"""Derives the constants and polynomials of the engine's own maths functions.

Rewrites the marked parts of kernels/math_*; with --check, only says whether they are up to date.
"""

import argparse
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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


CORE_SERIES = [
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


@dataclass(frozen=True)
class Family:
    """What one file of functions needs. A pair is a head and a tail; a short head times any exponent is exact."""

    values: dict[str, Real] = field(default_factory=dict)
    pairs: dict[str, Real] = field(default_factory=dict)
    short_pairs: dict[str, Real] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)


def unfolded(x: Real) -> Real:
    """The a for which x = (a - 3) / (a + 3). This folds all positive numbers into [-1, 1]."""
    return 3 * (1 + x) / (1 - x)


def erfc_rest(x: Real) -> Real:
    a = unfolded(x)
    return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)


def stirling_rest(x: Real) -> Real:
    a = unfolded(x)
    return mp.loggamma(a + 1) - (a + 0.5) * mp.log1p(a) + a


ERFC = "(1 + 2a) exp(a^2) erfc(a), for x = (a - 3) / (a + 3)"
CORE = Family(
    values={"LOG2E": 1 / mp.ln2, "SQRT_HALF": mp.sqrt(0.5)},
    short_pairs={"LN2": mp.ln2},
    pairs={"HALF_PI": mp.pi / 2, "TWO_THIRDS": mp.mpf(2) / 3},
    series=CORE_SERIES,
)
FAMILIES = {
    "common": Family(values={"RADIAN": 180 / mp.pi, "DEGREE": mp.pi / 180}),
    "exp": Family(pairs={"LOG_OF_2": mp.ln2, "LOG_OF_10": mp.ln10}),
    "log": Family(pairs={"LOG2_E": 1 / mp.ln2, "LOG10_E": 1 / mp.ln10}, short_pairs={"LOG10_2": mp.log10(2)}),
    "power": Family(
        values={"THIRD": mp.mpf(1) / 3, "CBRT_2": mp.cbrt(2), "CBRT_HALF": mp.cbrt(0.5)},
        series=[Series("cbrt", "cbrt(1 + x), roughly", lambda x: mp.cbrt(1 + x), (-0.293, 0.4143), {F32: 3, F64: 3})],
    ),
    "arc": Family(
        pairs={"QUARTER_PI": mp.pi / 4, "INVERSE_PI": 1 / mp.pi},
        series=[
            Series(
                "atan",
                "(atan(t) - t) / t^3, for x = t^2",
                lambda x: (mp.atan(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
                (0, 0.25),
                {F32: 5, F64: 12},
            )
        ],
    ),
    "erf": Family(
        series=[
            Series(
                "erf",
                "erf(a) / a - 1, for x = a^2",
                lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
                (0, 1),
                {F32: 7, F64: 12},
            ),
            Series("erfc", ERFC, erfc_rest, (-0.6, 0.55), {F32: 9}),
            Series("erfc", ERFC, erfc_rest, (-0.6, 0.81), {F64: 20}),
        ]
    ),
    "gamma": Family(
        values={"PI": mp.pi},
        series=[
            Series(
                "stirling",
                "log(a!) - (a + 1/2) log(a + 1) + a, for x = (a - 3) / (a + 3)",
                stirling_rest,
                (-1, 1),
                {F32: 11, F64: 26},
            )
        ],
    ),
}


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
    yield f"GN_INLINE {form.type} gn_{series.name}_series_f{form.width}({form.type} x)\n{{"
    yield f"    {form.type} sum = {form.literal(highest)};"
    for coefficient in lower:
        yield f"    sum = gn_fma_f{form.width}(sum, x, {form.literal(coefficient)});"
    yield "    return sum;\n}"


def constants(family: Family, form: Format) -> Iterator[str]:
    values = {name: form.rounded(value) for name, value in family.values.items()}
    for pairs, spare_bits in (family.short_pairs, form.exponent_bits), (family.pairs, 0):
        for name, value in pairs.items():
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


def part(family: Family, form: Format) -> Iterator[str]:
    yield from constants(family, form)
    if family is CORE:
        yield from turn_bits(form)
    for series in family.series:
        if form in series.terms:
            yield from polynomial(series, form)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file is out of date")
    check = parser.parse_args().check
    parts = {"math_f32.cl": [*part(CORE, F32)], "math_f64.cl": [*part(CORE, F64)]}
    for name, family in FAMILIES.items():
        parts[f"math_{name}.cl"] = ["#if GN_WIDTH == 32", *part(family, F32), "#else", *part(family, F64), "#endif"]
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
