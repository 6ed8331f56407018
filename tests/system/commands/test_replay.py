"""`gridctl replay` on job logs and load series, as users have them."""

import gzip
import json
from datetime import UTC, datetime, timedelta, timezone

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
        series('\ufeff"Load; lab1",\n\n,Time,Value\n', lambda stamp, value: f'7,{stamp},"{value}"\n'),
        series("Date;Time;CPU\n", lambda stamp, value: f"{stamp.replace(' ', ';')};{value} %\n"),
        series("timestamp,value,note\n", lambda stamp, value: f'{stamp},{value},"a; b,\nc"\n'),
        series("id,load,time\n", lambda stamp, value: f"7,{value},{stamp}\n"),
    ],
    ids=["quoted", "tabs", "decimal commas", "other order", "title", "date apart", "notes", "time last"],
)
def test_a_load_series_may_come_from_a_spreadsheet(grid, content):
    plain = answer(replay(grid, "plain.csv", PLAIN_SERIES))
    assert plain["samples"] == len(LOADS)
    assert answer(replay(grid, "other.csv", content)) == plain


def test_a_total_and_an_ambiguous_comma_are_no_samples(grid):
    process = replay(grid, "load.csv", PLAIN_SERIES + b"2027-03-01 09:00:00,3,5\nTotal,99\n")
    assert (answer(process)["samples"], answer(process)["dropped"]) == (len(LOADS), 2)
    assert "load.csv:14: dropped: it has more cells than the heading" in process.log


def test_a_file_has_one_separator(grid):
    process = replay(grid, "load.csv", PLAIN_SERIES + b"2027-03-01 09:00:00;3\n")
    assert process.exits(2, "load.csv:14: this row has another separator").printed == ""


def daily_pattern(spell, order=iter):
    """Three days that repeat exactly, so that the answer depends on knowing how many rows make a day."""
    start = datetime(2027, 3, 1, tzinfo=UTC)
    rows = [f'"{spell(start + timedelta(minutes=30 * i))}",{i % 48 * 37 % 101}\n' for i in range(3 * 48)]
    return ("timestamp,value\n" + "".join(order(rows))).encode()


def test_the_answer_does_not_depend_on_how_dates_are_spelt(grid):
    formats = ["%FT%TZ", "%F %T.%f", "%F %T UTC", "%d/%m/%Y %R", "%-m/%-d/%y %-I:%M %p", "%d.%m.%Y %T", "%Y/%m/%d %R"]
    formats += ["%d-%b-%y %R", "%B %-d, %Y %R", "%a, %d %b %Y %T %z", "%c", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%R"]
    spellings = [lambda moment, form=form: moment.strftime(form) for form in formats] + [
        lambda moment: int(moment.timestamp()),
        lambda moment: int(moment.timestamp()) * 1000,
        lambda moment: f"{moment.timestamp() / 86400 + 25569:.6f}",
        lambda moment: f"{moment.timestamp() / 86400 + 25569:.4f}",
        lambda moment: moment.astimezone(timezone(timedelta(hours=moment.day))).isoformat(),
        lambda moment: f"{moment - timedelta(hours=moment.day > 1):%F %T}",  # summer time ends
    ]
    plain = answer(replay(grid, "plain.csv", daily_pattern(lambda moment: f"{moment:%F %T}")))
    assert plain["mae"] < 20
    for spell in spellings:
        content = daily_pattern(spell)
        assert answer(replay(grid, "other.csv", content)) == plain, content[:80]
    assert answer(replay(grid, "newest-first.csv", daily_pattern(str, reversed))) == plain


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/2027,1\n01/03/2027,2\n01/04/2027,3", "load.csv:3: '01/03/2027' is ambiguous.*2027-03-01"),
        ("27030101,1\n27030102,2\n27030103,3", "load.csv:3: '27030102' is ambiguous"),
        ("08:00,1\n08:05,2\n08:10;3\n08:15,4", "load.csv:4: .*another separator"),
        ("30 Apr 2027,1\n1 Mai 2027,2", "load.csv:3: '1 Mai 2027' is not a time"),
        ("2027-03-01,1\n2027-03-03,2\n2027-03-02,3\n2027-03-04,4", "load.csv:4: '2027-03-02' is out of order"),
        ("08:00,1\n08:00,2\n08:01,3\n08:01,4", "load.csv:3: '08:00' repeats"),
        ('08:00,1.5\n08:05,"1,234"', "load.csv:3: .*one decimal mark"),
        ('08:00,1\n08:05,2\n08:10,"3\n08:15,4', "load.csv:4: a quote"),
    ],
)
def test_a_series_that_is_in_doubt_is_refused(grid, rows, message):
    replay(grid, "load.csv", f"timestamp,value\n{rows}\n".encode()).exits(2, message)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("load.csv", PLAIN_SERIES.decode().encode("utf-16"), 1),
        ("log.swf.gz", gzip.compress((LOG + "; Москва\n").encode("cp1251")), 5),
    ],
    ids=["series", "log"],
)
def test_only_utf8_is_read(grid, name, content, line):
    replay(grid, name, content).exits(2, f"{name}:{line}: .*save it as UTF-8")


def test_times_without_a_unit_are_said_to_be_taken_for_seconds(grid):
    assert "taken for seconds, 5m" in replay(grid, "load.csv", b"0,1\n300,2\n600,3\n").exits(0).log
