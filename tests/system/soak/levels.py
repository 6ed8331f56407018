"""What the nodes hold between rounds, and whether that levels off."""

import contextlib

import footprint
from footprint import MIB

# How far each may rise. Connections come and go, so descriptors vary most from round to round.
SLACK = {"memory": 16 * MIB, "descriptors": 100, "disk": 16 << 10, "processes": 12}
# These files are meant to grow, so each kind is held to what it records, and is no part of "disk".
RECORDS = {"history": "note-history-*", "tombstones": "note-job-*", "keys": "note-keys"}
HISTORY_MOST_BYTES, HISTORY_BYTES_A_JOB = 48 * MIB, 16 << 10
TOMBSTONE_BYTES, KEY_STATEMENT_BYTES = 512, 256


def stored_bytes(node):
    """By kind, from one look at each file."""
    sizes = dict.fromkeys([*RECORDS, "disk"], 0)
    for path in node.state.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            kind = next((kind for kind, pattern in RECORDS.items() if path.match(pattern)), "disk")
            sizes[kind] += path.stat().st_size if path.is_file() and not path.match("draft-*") else 0
    return sizes


class Levels:
    def __init__(self):
        self.samples = []

    def measure(self, grid, veterans):
        stored = list(map(stored_bytes, grid.living()))
        self.samples.append(
            {
                "memory": max(footprint.status_bytes(node, "VmRSS") for node in veterans),
                "descriptors": max(map(footprint.descriptors, veterans)),
                **{kind: max(sizes[kind] for sizes in stored) for kind in ["disk", *RECORDS]},
                "processes": len(footprint.parents(grid)),
            }
        )
        return ", ".join(f"{measure} {value:,}" for measure, value in self.samples[-1].items())

    def assert_records_fit(self, jobs, key_statements):
        last = self.samples[-1]
        assert last["history"] <= min(jobs * HISTORY_BYTES_A_JOB, HISTORY_MOST_BYTES)
        assert last["tombstones"] <= jobs * TOMBSTONE_BYTES
        assert last["keys"] <= key_statements * KEY_STATEMENT_BYTES

    def assert_flat(self):
        """A leak lifts even the lowest of the late samples above the highest of the early ones. A spike does not."""
        third = max(1, len(self.samples) // 3)
        # A node has its history in memory too.
        samples = [sample | {"memory": sample["memory"] - sample["history"]} for sample in self.samples]
        for measure, slack in SLACK.items():
            values = [sample[measure] for sample in samples]
            assert min(values[-third:]) <= max(values[:third]) + slack, f"{measure} keeps growing: {values}"

    def table(self):
        picks = [self.samples[index] for index in (0, len(self.samples) // 2, -1)]
        rows = [f"{measure:12}" + "".join(f"{pick[measure]:14,}" for pick in picks) for measure in picks[0]]
        return [f"{'':12}{'first':>14}{'middle':>14}{'last':>14}", *rows]
