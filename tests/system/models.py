"""Jobs that several tests run, each with a plain NumPy reference. Tests share kernels, as each costs a compile."""

import signal

import numpy as np
import yaml

DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i8": np.int8, "u8": np.uint8}
ENDLESS = 2_000_000_000
# For nodes that compute while a test does things to them, so that many fit on two cores.
GENTLE = {"cpu_limit": 5}


def write_job(folder, stem="job", arrays=None, **keys):
    """Writes STEM.yaml, and the arrays that it names."""
    for name, array in (arrays or {}).items():
        np.save(folder / name, array)
    path = folder / f"{stem}.yaml"
    path.write_text(yaml.safe_dump(keys, sort_keys=False))
    return path


def assert_same_bits(path, expected):
    found = np.load(path)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(found, expected)
    assert found.tobytes() == expected.tobytes()


def read_monitor(folder):
    return np.atleast_1d(np.genfromtxt(folder / "monitor.csv", delimiter=",", names=True))


def shifted(array, offset):
    """What a read at this offset gives on a torus."""
    return np.roll(array, [-distance for distance in offset], tuple(range(len(offset))))


def padded(array, radii, rules):
    """Pads axis by axis. `rules` has a (low, high) pair for each."""

    def margin(axis, widths, rule):
        if rule == "antisymmetric":
            return -margin(axis, widths, "symmetric")
        mode = {"periodic": "wrap", "clamp": "edge"}.get(rule, rule)
        how = {"mode": mode} if isinstance(rule, str) else {"constant_values": rule}
        whole = np.pad(array, [widths if other == axis else (0, 0) for other in range(array.ndim)], **how)
        return whole.take(range(widths[0]) if widths[0] else range(-widths[1], 0), axis)

    for axis, (radius, (low, high)) in enumerate(zip(radii, rules)):
        if radius:
            array = np.concatenate([margin(axis, (radius, 0), low), array, margin(axis, (0, radius), high)], axis)
    return array


def reader(array, radii, rules):
    """Gives the function that a stage knows by the field's name."""
    whole = padded(array, radii, rules)
    return lambda *offset: whole[tuple(slice(r + d, r + d + n) for r, d, n in zip(radii, offset, array.shape))]


def philox_uniform(seed, cells, stage, step, n):
    """RANDOM(n) for fewer than 2^32 cells."""
    low = np.uint64(2**32 - 1)
    half = np.uint64(32)
    key = [seed % 2**32, seed >> 32]
    a, b, c, d = cells.astype(np.uint64), *(np.full(1, word, np.uint64) for word in (65536 * stage, step, n))
    for _ in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, c = (second >> half) ^ b ^ np.uint64(key[0]), (first >> half) ^ d ^ np.uint64(key[1])
        b, d = second & low, first & low
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return (a >> np.uint64(8)).astype(np.float32) / np.float32(2**24)


class Parity:
    """A job that runs until the test is ready, however fast the machine is, and can be checked at any step.

    Each cell becomes the XOR of five neighbours, so one wrong bit spreads for ever. Over GF(2), 2^k steps are one
    step with the offsets times 2^k, which makes the reference cheap.
    """

    SHAPE = (203, 157)
    OFFSETS = ((0, 0), (-1, 0), (1, 1), (0, -1), (-1, 1))
    CELLS = SHAPE[0] * SHAPE[1]

    def __init__(self, grid, stem="parity", seed=0):
        self.grid = grid
        self.start = np.random.default_rng(seed).integers(-(2**31), 2**31, self.SHAPE, np.int32)
        terms = " ^ ".join(f"u({i},{j})" for i, j in self.OFFSETS)
        self.path = write_job(
            grid.folder,
            stem,
            {f"{stem}.npy": self.start},
            steps=ENDLESS,
            type="i32",
            radius=1,
            boundary="periodic",
            fields={"u": {"from": f"{stem}.npy"}},
            checkpoint={"every": "0.3s"},
            source=f"STAGE(update) {{ NEXT(u) = {terms}; }}",
        )

    def after(self, steps):
        u = self.start
        for power in (1 << bit for bit in range(steps.bit_length()) if steps >> bit & 1):
            u = np.bitwise_xor.reduce([shifted(u, (i * power, j * power)) for i, j in self.OFFSETS])
        return u

    def launch(self, *others, sets=(), fanout=None, timeout=None, **options):
        """Starts `gridnode JOB` and the others, and waits until they all work."""
        options = GENTLE | options
        nodes = 1 + len(others)
        self.grid.found(self.path, min_nodes=nodes, set=list(sets), fanout=fanout, timeout=timeout, **options)
        (self.grid.grow if fanout else self.grid.join)(*others, **options)
        return self.grid.until_working(["root", *others])

    def check(self, steps, folder=None, name="u.npy"):
        assert_same_bits((folder or self.grid.out) / name, self.after(steps))

    def finish(self, via=None, sets=()):
        """Lets the job end a little further on, checks its result, and gives its summary."""
        steps = cut_short(self.grid, self.path, via, sets)
        self.check(steps)
        return self.grid.summary()


def cut_short(grid, job, via=None, sets=()):
    """Ends a running job soon by lowering its steps, has its results written, and gives those steps."""
    number = grid.until_progress(via).job["id"]
    grid.ctl("pause", number, via=via).exits()
    steps = grid.until_state("paused", via).job["step"] + 23
    client = next((node for node in grid.living() if str(job) in node.command), None)
    if client:
        client.send(signal.SIGINT).exits(130)
        grid.rerun(client, set=f"steps={steps}").exits(0)
    else:
        grid.submit(job, via=via, set=[*sets, f"steps={steps}"], wait=True, output=grid.out)
    assert grid.summary()["id"] == number
    assert grid.summary()["steps"] == steps
    return steps
