"""The engine's maths functions as a kernel calls them: every kind of overload, on both drivers."""

import numpy as np
import pytest
from models import assert_same_bits, write_job

# Each call on vectors, and the call on scalars that it must equal. v is (x, y, z), and w is (z, x, y).
OVERLOADS = {
    "atan(v).z": "atan(z)",
    "erf((T16)(v, w, v, w, v, x)).sd": "erf(y)",
    "atan2(v, w).y": "atan2(y, x)",
    "fmax(v, y).x": "(x < y ? y : x)",
    "min((T8)(v, w, x, y), z).s4": "(z < x ? z : x)",
    "clamp(v, (T)0, (T)1).z": "(z < 0 ? 0 : z > 1 ? 1 : z)",
    "mad(v, w, v).y": "y * x + y",
    "mix(v, w, y).x": "x + (z - x) * y",
    "smoothstep((T)-1, (T)2, v).y": "smoothstep((T)-1, (T)2, y)",
    "pown(v, (int3)(1, 2, 3)).z": "z * z * z",
    "(sincos(v, &out) + out).z": "sin(z) + cos(z)",
    "(lgamma_r(v, &ints), ints.y)": "sign(tgamma(y))",
    "(remquo(v, (T3)(0.25), &ints), ints.z)": "rint(4 * z)",
    "ilogb(v).y": "logb(y)",
    "isnan(nan((U2)(I)).y)": "1",
    "dot(v, w)": "x * z + y * x + z * y",
    "cross((T4)(v, 1), (T4)(w, 1)).z": "x * x - y * z",
    "length(v)": "sqrt(fma(z, z, fma(y, y, x * x)))",
    "distance(v.xy, w.xy)": "length(v.xy - w.xy)",
    "normalize(v).z": "z / length(v)",
    "normalize(x)": "sign(x)",
    "max((int2)(I, 3), 7).x + clamp(I, 2, 5)": "(I < 7 ? 7 : I) + (I < 2 ? 2 : I > 5 ? 5 : I)",
    "native_exp((float)x)": "exp((float)x)",
    "half_divide((float)x, (float)y)": "(float)x / (float)y",
    "fast_length(convert_float3(v))": "length(convert_float3(v))",
    "PASTE(co, sh)(x)": "PASTE(cos, h)(-x)",
}


@pytest.mark.parametrize(("kind", "real", "bits"), [("f32", "float", "uint"), ("f64", "double", "ulong")])
@pytest.mark.long
def test_overloads_agree_with_the_scalar_functions_on_both_drivers(grid, kind, real, bits):
    types = "".join(f"typedef {real}{n} T{n};" for n in ("", 3, 4, 8, 16))
    calls = "".join(
        f"NEXT(got)[{q}] = {got}; NEXT(want)[{q}] = {want};\n" for q, (got, want) in enumerate(OVERLOADS.items())
    )
    source = f"""#define PASTE(a, b) a##b
        {types} typedef {bits}2 U2;
        STAGE(init) {{
            T x = 8 * RANDOM(0) - 4.001, y = 8 * RANDOM(1) - 4.001, z = 8 * RANDOM(2) - 4.001;
            T3 v = (T3)(x, y, z), w = v.zxy, out;
            int3 ints;
            {calls}
        }}
        STAGE(update) {{ }}"""
    fields = {name: {"components": len(OVERLOADS), "constant": True} for name in ("got", "want")}
    job = write_job(
        grid.folder,
        shape=[300],
        steps=1,
        type=kind,
        fields=fields | {"u": {}},
        output={"fields": ["got", "want"]},
        source=source,
    )
    for driver in "cpu", "gpu":
        grid.start(driver, job, output=grid.folder / driver, env={"GRID_DRIVER": driver}).exits(0)
    got, want = np.load(grid.folder / "cpu/got.npy"), np.load(grid.folder / "cpu/want.npy")
    assert [call for q, call in enumerate(OVERLOADS) if (got[:, q] != want[:, q]).any()] == []
    assert_same_bits(grid.folder / "gpu/got.npy", got)


def test_a_job_may_use_the_names_of_functions_for_its_own_things(grid):
    source = """
        struct pair { real dot; };
        real length(real a, real b) { return a + b; }
        STAGE(normalize) {
            real mix = 3, tan = 4;
            struct pair pair = {5};
            NEXT(u) = length(mix, tan) + length((float2)(mix, tan + u(0))) + pair.dot + TOTAL(log);
            REDUCE(log, 1);
        }
        STAGE(monitor) { REDUCE(exp, u(0)); REDUCE(sin, 1, 1); }"""
    values = {"exp": "max", "sin": {"op": "sum", "bins": 2}}
    keys = {"stages": ["normalize"], "totals": {"log": "sum"}, "monitor": {"values": values}}
    job = write_job(grid.folder, shape=[64], steps=1, fields={"u": {}}, source=source, **keys)
    assert "warning" not in grid.found(job).exits(0).log
    assert_same_bits(grid.out / "u.npy", np.full(64, 17, np.float32))
