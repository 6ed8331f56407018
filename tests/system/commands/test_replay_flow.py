"""`gridctl replay FLOW --sites`, as a user runs it."""

import json

import pytest
from models import write_job


@pytest.fixture
def replay(grid):
    lab = {"name": "lab", "cores": 1, "bandwidth": 1000}
    centre = {"name": "centre", "cores": 2, "speed": 2, "queue_wait": 5}
    sites = write_job(grid.folder, "sites", sites=[lab, centre])
    return lambda path, **options: grid.run("gridctl", "replay", path, sites=sites, json=True, **options)


def test_a_flow_is_planned_from_its_limits_and_its_files(grid, replay):
    (grid.folder / "raw").write_bytes(bytes(3000))
    tasks = [
        {"name": "mesh", "run": "true", "inputs": ["raw"], "outputs": ["mesh"], "time": "100s"},
        {"name": "solve", "run": "true", "inputs": ["mesh"], "time": {"lab": "7s", "centre": "1m"}},
    ]
    plan = json.loads(replay(write_job(grid.folder, policy="backfill", tasks=tasks)).exits().printed)
    assert (plan["policy"], plan["makespan_s"], plan["lower_bound_s"]) == ("backfill", 65, 65)
    assert plan["schedule"] == [
        {"task": "mesh", "site": "centre", "start": 8, "end": 58},
        {"task": "solve", "site": "lab", "start": 58, "end": 65},
    ]


def test_a_workflow_record_is_told_from_a_flow_file(grid, replay):
    workflow = {"specification": {"tasks": [{"id": "t"}]}, "execution": {"tasks": [{"id": "t", "runtimeInSeconds": 4}]}}
    (grid.folder / "run.json").write_text(json.dumps({"workflow": workflow}))
    assert json.loads(replay("run.json", policy="spear").exits().printed)["makespan_s"] == 4
    replay("run.json", policy="easy").exits(2, "use heft, backfill, graphene or spear")
    grid.run("gridctl", "replay", "run.json").exits(2, "add --sites")
