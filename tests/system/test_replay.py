"""`gridctl replay` on job logs and load series, as users have them."""

import gzip
import json

import pytest

# Submit time, run time, cores and estimate. On 4 cores, the last job can pass the second without delaying it.
JOBS = [(0, 100, 3, 100), (1, 50, 4, 50), (2, 20, 1, 30)]
LOG = "; MaxProcs: 4\n" + "".join(
    f"{number} {submit} -1 {run} {cores} -1 -1 {cores} {estimate} -1 1 1 1 -1 -1 -1 -1 -1\n"
    for number, (submit, run, cores, estimate) in enumerate(JOBS, 1)
)
LOADS = [(f"2027-03-01 08:{minute:02}:00", f"{minute % 7}.5") for minute in range(0, 60, 5)]


def replay(grid, name, content, *options):
    path = grid.folder / name
    path.write_bytes(content)
    return grid.run("gridctl", "replay", path, "--json", *options)


def answer(process):
    return json.loads(process.exits().printed)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.swf", LOG.encode()),
        ("PACKED.SWF.GZ", gzip.compress(LOG.encode())),
        ("windows.swf", LOG.replace("\n", "\r\n").encode("utf-8-sig")),
        ("mac.swf", LOG.replace("\n", "\r").rstrip().encode()),
    ],
    ids=["plain", "gzip", "windows", "mac"],
)
def test_all_policies_are_compared_by_default(grid, name, content):
    waits = {each["policy"]: each["sum_wait_s"] for each in answer(replay(grid, name, content))["policies"]}
    assert waits == {"easy": 99, "sjbf": 99, "conservative": 99, "fcfs": 99 + 148}


def test_bad_rows_are_named_by_line_and_a_cut_archive_is_refused(grid):
    process = replay(grid, "torn.swf", (LOG + "4 3 -1\n").replace("\n", "\r\n").encode(), "--policy", "easy")
    assert (answer(process)["jobs"], answer(process)["dropped"]) == (3, 1)
    assert "torn.swf:5: dropped: it has fewer than 18 fields" in process.log
    replay(grid, "cut.swf.gz", gzip.compress(LOG.encode())[:-12]).exits(2, "cut short")


def series(heading, row):
    return (heading + "".join(row(stamp, value) for stamp, value in LOADS)).encode()


PLAIN_SERIES = series("timestamp,value\n", lambda stamp, value: f"{stamp},{value}\n")


@pytest.mark.parametrize(
    "content",
    [
        series("", lambda stamp, value: f'"{stamp}", {value}\r'),
        series("Time\tLoad\n", lambda stamp, value: f"{stamp}\t{value}\n"),
        series("timestamp;value\r\n", lambda stamp, value: f"{stamp};{value.replace('.', ',')}\r\n"),
        series("host,Value,Timestamp\n", lambda stamp, value: f"lab1,{value},{stamp}\n"),
    ],
    ids=["quoted", "tabs", "decimal commas", "other order"],
)
def test_a_load_series_may_come_from_a_spreadsheet(grid, content):
    plain = answer(replay(grid, "plain.csv", PLAIN_SERIES))
    assert plain["samples"] == len(LOADS)
    assert answer(replay(grid, "other.csv", content)) == plain


def test_a_total_and_an_ambiguous_comma_are_no_samples(grid):
    process = replay(grid, "load.csv", PLAIN_SERIES + b"2027-03-01 09:00:00,3,5\nTotal,99\n")
    assert (answer(process)["samples"], answer(process)["dropped"]) == (len(LOADS), 2)
    assert "load.csv:14: dropped: it has more cells than the heading" in process.log
