"""Results equal NumPy's bit for bit, whatever the shape, the boundary, the driver and the split."""

import itertools

import numpy as np
import pytest
from models import DTYPES, assert_same_bits, reader, shifted, write_job

DRIVERS = ["cpu", "gpu"]


def run_on(grid, job, nodes, driver="cpu", **options):
    """Gives the names of the nodes that computed."""
    env = {"GRID_DRIVER": driver}
    root = grid.found(job, min_nodes=nodes, fanout=2, env=env, **options)
    grid.join(*(f"n{n}" for n in range(1, nodes)), env=env, **options)
    root.exits(0)
    return {node["name"] for node in grid.summary()["nodes"] if node["cell_updates"]}


class RandomField:
    """A field with its own rules, which becomes a weighted sum of some of its neighbours."""

    def __init__(self, random, kind, shape, radii, periodic):
        def rule():
            return ["clamp", "symmetric", "reflect", int(random.integers(100))][random.integers(4)]

        self.name, self.radii, self.dtype = f"v_{kind}", radii, DTYPES[kind]
        self.is_float = kind.startswith("f")
        self.rules = [["periodic"] * 2 if wraps else [rule(), rule()] for wraps in periodic]
        self.start = (random.random(shape) * 127).astype(self.dtype)
        self.offsets = [radii, [-radius for radius in radii]]
        self.offsets += [[int(random.integers(-radius, radius + 1)) for radius in radii] for _ in range(3)]
        self.weights = [0.1, 0.3, 0.15, 0.25, 0.2] if self.is_float else [1, 3, 5, 7, 11]
        self.keys = {"type": kind, "from": f"{self.name}.npy", "boundary": self.rules}

    def statement(self):
        reads = [f"{self.name}({','.join(map(str, offset))})" for offset in self.offsets]
        total = " + ".join(f"{weight} * {read}" for weight, read in zip(self.weights, reads))
        return f"NEXT({self.name}) = {total if self.is_float else f'({total}) % 127'};"

    def after(self, steps, real):
        # A literal is a `real`, which widens an f32 field in an f64 job, and is widened by an f64 field.
        work = np.result_type(real, self.dtype) if self.is_float else np.int64
        weights = np.array(self.weights, real if self.is_float else work).astype(work)
        array = self.start
        for _ in range(steps):
            read = reader(array.astype(work), self.radii, self.rules)
            total = sum(weight * read(*offset) for weight, offset in zip(weights, self.offsets))
            array = (total if self.is_float else total % 127).astype(self.dtype)
        return array


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    "seed",
    [pytest.param(0, marks=pytest.mark.sanitize), 1, 2, *(pytest.param(n, marks=pytest.mark.long) for n in range(3, 10))],
)
def test_random_jobs_match_numpy(grid, seed, driver):
    random = np.random.default_rng(seed)
    axes = 3 - seed % 3
    shape = random.integers(*{1: (3000, 30000), 2: (40, 300), 3: (9, 60)}[axes], axes).tolist()
    radii = random.integers(1, 7 - axes, axes).tolist()
    periodic = random.random(axes) < 0.35
    kinds = [list(DTYPES)[(seed + n) % len(DTYPES)] for n in (0, 2)]
    fields = [RandomField(random, kind, shape, radii, periodic) for kind in kinds]
    steps, real = int(random.integers(20, 60)), ["f32", "f64"][seed % 2]
    job = write_job(
        grid.folder,
        arrays={field.keys["from"]: field.start for field in fields},
        steps=steps,
        type=real,
        radius=radii,
        fields={field.name: field.keys for field in fields},
        source="STAGE(update) {\n" + "\n".join(field.statement() for field in fields) + "\n}",
    )
    run_on(grid, job, int(random.integers(2, 6)), driver, threads=int(random.integers(1, 4)))
    for field in fields:
        assert_same_bits(grid.out / f"{field.name}.npy", field.after(steps, DTYPES[real]))


@pytest.mark.parametrize(("nodes", "driver"), [(1, "cpu"), (2, "cpu"), (4, "gpu"), (7, "cpu")])
def test_periodic_corners_do_not_depend_on_the_split(grid, nodes, driver):
    u = np.random.default_rng(1).integers(0, 251, (23, 29, 31), np.int32)
    source = """STAGE(update) {
        int total = 0;
        for (int n = 0; n < 27; n++)
            total += (n + 1) * u(n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1);
        NEXT(u) = total % 251;
    }"""
    keys = {"steps": 30, "type": "i32", "radius": 1, "boundary": "periodic", "source": source}
    job = write_job(grid.folder, arrays={"u0.npy": u}, fields={"u": {"from": "u0.npy"}}, **keys)
    assert len(run_on(grid, job, nodes, driver)) >= min(nodes, 2)
    for _ in range(30):
        offsets = itertools.product((-1, 0, 1), repeat=3)
        u = sum(weight * shifted(u, offset) for weight, offset in enumerate(offsets, 1)) % 251
    assert_same_bits(grid.out / "u.npy", u)


@pytest.mark.parametrize("cells", [700, 2048], ids=["one block", "two blocks"])
def test_faces_do_not_swap_when_both_neighbours_are_one_peer(grid, cells):
    source = "STAGE(init) { NEXT(u) = I; }  STAGE(update) { NEXT(u) = u(-1); }"
    job = write_job(grid.folder, shape=[cells], steps=333, radius=1, boundary="wrap", fields={"u": {}}, source=source)
    run_on(grid, job, 2)
    assert_same_bits(grid.out / "u.npy", np.roll(np.arange(cells, dtype=np.float32), 333))


@pytest.mark.parametrize("shape", [(10, 10), (7, 1000)], ids=["tiny field", "blocks of one row"])
def test_blocks_may_be_thinner_than_their_halo(grid, shape):
    u = np.random.default_rng(2).integers(0, 251, shape, np.int32)
    source = "STAGE(update) { NEXT(u) = (u(-4,3) + 2 * u(4,-4) + 3 * u(1,4)) % 251; }"
    keys = {"steps": 25, "type": "i32", "radius": 4, "boundary": ["reflect", "periodic"], "source": source}
    job = write_job(grid.folder, arrays={"u0.npy": u}, fields={"u": {"from": "u0.npy"}}, **keys)
    root = grid.found(job, min_nodes=3)
    grid.join("slow", cpu_limit=30)
    grid.join("slower", cpu_limit=1)
    root.exits(0)
    for _ in range(25):
        read = reader(u, (4, 4), [("reflect",) * 2, ("periodic",) * 2])
        u = (read(-4, 3) + 2 * read(4, -4) + 3 * read(1, 4)) % 251
    assert_same_bits(grid.out / "u.npy", u)


def test_uneven_sizes_put_every_cell_in_its_place(grid):
    shape = [101, 67, 13]
    source = """STAGE(init) { NEXT(flat) = CELL; }
                STAGE(update) { NEXT(indexed) = (I * NJ + J) * NK + K; }"""
    job = write_job(grid.folder, shape=shape, steps=3, type="i32", fields={"flat": {}, "indexed": {}}, source=source)
    assert len(run_on(grid, job, 7)) > 1
    for name in "flat", "indexed":
        assert_same_bits(grid.out / f"{name}.npy", np.arange(np.prod(shape), dtype=np.int32).reshape(shape))


def test_the_parity_shortcut_equals_plain_stepping(parity):
    u = parity.start
    for _ in range(45):
        u = np.bitwise_xor.reduce([shifted(u, offset) for offset in parity.OFFSETS])
    np.testing.assert_array_equal(parity.after(45), u)


def test_a_field_larger_than_the_caches_matches_numpy(grid):
    """Its planes come and go by other routines. Odd sides give them blocks of several sizes."""
    random = np.random.default_rng(1)
    field = RandomField(random, "f32", [61, 75, 1101], [3, 2, 1], [False, True, False])
    job = write_job(
        grid.folder,
        arrays={field.keys["from"]: field.start},
        steps=3,
        radius=field.radii,
        fields={field.name: field.keys},
        source=f"STAGE(update) {{ {field.statement()} }}",
    )
    run_on(grid, job, 1, threads=2)
    assert_same_bits(grid.out / f"{field.name}.npy", field.after(3, "f4"))
