"""gridctl topology as users run it. The formulas have unit tests."""

import json
import re

import pytest
from benchmark.relay import relay
from harness import ROOT, new_address
from models import GENTLE

HEAT = ROOT / "examples/heat/heat.yaml"


def topology(grid, *arguments, **options):
    return grid.run("gridctl", "topology", *arguments, **options)


def answer(grid, **options):
    return json.loads(topology(grid, json=True, **options).exits().printed)


@pytest.mark.sanitize
def test_a_plan_says_what_it_rounded_dropped_and_assumed(grid):
    options = {"nodes": 60, "budget": 30000, "job": HEAT}
    plan = answer(grid, **options)
    shapes = {shape["name"]: shape for shape in plan["topologies"]}
    assert (shapes["ring"]["rounded_up"], shapes["torus2d"]["rounded_up"], shapes["torus2d"]["nodes"]) == (0, 1, 64)
    assert plan["dropped"]
    assert all(row["cost"] <= 30000 and 0 < row["job"]["efficiency"] <= 1 for row in plan["ranking"])
    text = topology(grid, explain=True, **options).exits().printed
    assert all(words in text for words in ("rounded up", "illustrative", "over the budget", "5. The job heat"))


@pytest.mark.sanitize
def test_the_answer_comes_first_and_the_working_on_request(grid):
    best = answer(grid, nodes=100)["ranking"][0]
    *lines, hint = topology(grid, nodes=100).exits().printed.splitlines()
    assert lines[0].startswith(f"Best for 100 nodes: {best['interconnect']} {best['topology']}")
    assert len(lines) <= 5
    assert "--explain" in hint
    assert topology(grid, nodes=100, explain=True).exits().printed.splitlines()[: len(lines)] == lines
    assert "tree, 3 switches of 36 ports" in topology(grid, nodes=100, shape="tree").exits().printed
    assert topology(grid, nodes=100, budget=1).exits().printed.startswith("No network for 100 nodes")


@pytest.mark.sanitize
def test_an_edited_table_changes_the_choice(grid):
    table = grid.folder / "mine.yaml"
    shipped = topology(grid, print_interconnects=True).exits().printed
    bargain = "  - {name: bargain, gigabits: 400, latency_us: 0.5, switch_ports: 64}\n"
    table.write_text(shipped.split("\n", 1)[1] + bargain)
    plan = answer(grid, nodes=32, interconnects=table)
    assert [(row["interconnect"], row["topology"]) for row in plan["ranking"]] == [("bargain", "tree")]
    assert not plan["illustrative"]


@pytest.mark.sanitize
def test_a_candidate_is_drawn_with_all_its_links(grid):
    drawing = topology(grid, nodes=27, shape="torus3d", dot=True).exits().printed
    assert drawing.startswith("graph ")
    assert len(set(re.findall(r"n\d+ -- n\d+", drawing))) == 81


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": 4097}, "from 2 to 4096"),
        ({"budget": 5}, "--nodes"),
        ({"nodes": 8, "weights": "1,2"}, "three numbers"),
        ({"nodes": 8, "weights": "0,0,0"}, "above 0"),
        ({"nodes": 8, "shape": "taurus2d"}, "nearest is torus2d"),
        ({"nodes": 8, "budget": 1, "dot": True}, "no candidate"),
        ({"nodes": 8, "interconnects": "absent.yaml"}, "absent.yaml"),
        ({"nodes": 2, "job": HEAT, "memory": "1M"}, "does not fit"),
        ({"nodes": 2, "job": HEAT, "speed": "fast"}, "--speed takes"),
    ],
)
def test_a_mistake_is_named(grid, options, cause):
    topology(grid, **options).exits(2, cause)


@pytest.mark.sanitize
def test_the_survey_of_a_grid_blames_its_slow_link(grid, parity):
    root = grid.found(parity.path, min_nodes=2, zone="rack", **GENTLE)
    assert "No link's rate is known" in grid.ctl("topology").exits().printed
    address = new_address()
    with relay(new_address(), address, bytes_per_second=100e3) as advertised:
        grid.join("far", listen=address, advertise=advertised, zone='the "shed"', **GENTLE)

        def is_measured(status):
            return status.job.get("cells_per_second") and status.nodes["far"]["link"]["bytes_per_second"]

        grid.until(is_measured, "the link is measured")
        survey = json.loads(grid.ctl("topology", json=True, speed="1e7").exits().printed)  # at which sharing pays
        assert [zone["name"] for zone in survey["zones"]] == ["rack", 'the "shed"']
        assert survey["bottleneck"] == "far"
        assert survey["job"]["name"] == "parity"
        assert survey["job"]["measured_step_seconds"] > 0
        assert "What would help most is" in grid.ctl("topology", job=parity.path).exits().printed
        assert "LINK RATE" in grid.ctl("topology", explain=True).exits().printed
        drawing = grid.ctl("topology", dot=True).exits().printed
        assert drawing.count(" -- ") == 1
        assert r"the \"shed\"" in drawing
        root.kill()
