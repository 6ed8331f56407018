"""The network planner's predictions against two real nodes behind a rate-limited link.

These are timings, so they run only when this file is named: pytest -s tests/system/measure_prediction.py
"""

import json
import time

import pytest
from benchmark.relay import relay
from harness import ROOT, new_address

HEAT = ROOT / "examples/heat/heat.yaml"
SETTINGS = ["steps=1000000", "monitor.every=1000000", "checkpoint.every=1h"]
CPU_LIMIT = 30  # leaves the relay and the encryption a processor, even on two cores
SETTLING_S, TIMED_S = 7, 6
TOLERANCE = 0.25


def seconds_a_step(grid):
    """From one report of progress to another, so that it does not count how old a report is."""

    def next_report():
        step = grid.until_progress().job["step"]
        return time.monotonic(), step

    began, first = next_report()
    time.sleep(TIMED_S)
    ended, last = next_report()
    return (ended - began) / (last - first)


def planned_step(grid, bytes_per_second, speed):
    """What a buyer would be told from the link's nominal rate."""
    link = {"name": "relay", "gigabits": bytes_per_second / 125e6, "latency_us": 100, "switch_ports": 2}
    table = grid.folder / "relay.yaml"
    table.write_text(json.dumps({"interconnects": [link | {"topologies": ["tree"]}]}))
    command = grid.ctl("topology", nodes=2, job=HEAT, speed=speed, interconnects=table, json=True)
    return json.loads(command.exits().printed)["ranking"][0]["job"]["step_seconds"]


@pytest.mark.parametrize("megabytes_per_second", [4, 10, 16])
def test_the_time_of_a_step_is_predicted(grid, megabytes_per_second):
    rate = megabytes_per_second * 1e6
    near, far = new_address(), new_address()
    with (
        relay(new_address(), near, bytes_per_second=rate) as to_near,
        relay(new_address(), far, bytes_per_second=rate) as to_far,
    ):
        grid.found(listen=near, advertise=to_near, cpu_limit=CPU_LIMIT)
        grid.grow("far", listen=far, advertise=to_far, cpu_limit=CPU_LIMIT)
        grid.submit(HEAT, set=SETTINGS, min_nodes=2)
        grid.until_progress()
        time.sleep(SETTLING_S)
        survey = json.loads(grid.ctl("topology", json=True).exits().printed)
        measured = seconds_a_step(grid)
        working = len(grid.status().working)
        speed = sum(link["weight"] for link in survey["links"]) / 2
        predictions = {"--grid": survey["job"]["step_seconds"], "--nodes 2": planned_step(grid, rate, speed)}
    print(f"\n{megabytes_per_second} MB/s, {working} working, {speed:.3g} cells/s each: {1e3 * measured:.1f} ms a step")
    for how, predicted in predictions.items():
        print(f"  {how}: {1e3 * predicted:.1f} ms ({predicted / measured - 1:+.0%})")
    assert list(predictions.values()) == pytest.approx([measured] * 2, rel=TOLERANCE)
