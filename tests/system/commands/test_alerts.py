"""A member's metrics for the whole grid, and the alerts that are shipped."""

import http.client
import re
import shutil
import signal
import subprocess

import pytest
import yaml
from harness import BIN, HOST, PATIENCE_S, ROOT, wait_until
from models import GENTLE

RULES = ROOT / "packaging/alerts.yml"
ALERTS = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
PROMTOOL = shutil.which("promtool") or shutil.which(BIN / "promtool")
needs_promtool = pytest.mark.skipif(not PROMTOOL, reason="only `tools/check long` fetches promtool")


def join_with_metrics(grid, name, **options):
    [node] = grid.join(name, metrics=f"{HOST}:0", devices="none", **options)
    grid.until(lambda status: name in status.nodes, f"{name} is in")
    return int(node.says(r"/metrics on port (\d+)")[1])


def scrape(port):
    connection = http.client.HTTPConnection(HOST, port, timeout=PATIENCE_S)
    connection.request("GET", "/metrics")
    with connection.getresponse() as response:
        return response.read().decode()


def samples_of(page):
    return dict(line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))


def scrape_until(port, series):
    return wait_until(lambda: series in (found := samples_of(scrape(port))) and found, f"{series} is scraped")


@pytest.mark.sanitize
def test_any_member_gives_the_roots_figures_and_answers_without_it(grid, parity):
    grid.found(zone="z", timeout=600, **GENTLE)
    port = join_with_metrics(grid, "member")
    grid.submit(parity.path)
    grid.until_checkpoint()
    samples = scrape_until(port, 'gridnode_root_info{node="root"}')
    assert samples["gridnode_root"] == "0"
    for name in ("memory_bytes", "field_bytes", "disk_free_bytes"):
        assert float(samples[f'gridnode_node_{name}{{node="root",zone="z"}}']) > 0
    names = {series.partition("{")[0] for series in samples}
    assert {"gridnode_job_cells_per_second", "gridnode_job_start_delay_seconds"} <= names
    assert set(re.findall(r"gridnode_\w+", RULES.read_text())) - names == {"gridnode_node_down_seconds"}
    grid["root"].send(signal.SIGSTOP)
    page = wait_until(lambda: "\ngridnode_root_info" not in (page := scrape(port)) and page, "the root is missed")
    assert "\ngridnode_job_done_steps" in page


def test_the_manual_lists_every_alert():
    assert re.findall(r"^\| `(Grid\w+)`", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE) == ALERTS


def assert_alerts(folder, minutes, expected):
    """`minutes` has each minute's samples by instance. `expected` has, for some minutes, the alerts that fire."""
    values = {}
    for minute, instances in enumerate(minutes):
        for instance, samples in instances.items():
            for series, value in samples.items():
                name, _, labels = series.rstrip("}").partition("{")
                row = values.setdefault(f'{name}{{instance="{instance}",{labels}}}', ["_"] * (len(minutes) + 1))
                row[minute : minute + 2] = [str(value), "stale"]
    checks = [
        {
            "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": f"{minute}m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names],
        }
        for minute, names in expected.items()
    ]
    series = [{"series": name, "values": " ".join(row)} for name, row in values.items()]
    tests = [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]
    (folder / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    subprocess.run([PROMTOOL, "test", "rules", folder / "test.yml"], check=True)


@pytest.mark.long
@needs_promtool
def test_alerts_are_quiet_when_the_root_moves_and_fire_when_all_is_down(grid):
    """Real pages, each shown to Prometheus for some minutes. Neither the first root nor the second is scraped."""
    grid.found(devices="none")
    grid.grow("heir", devices="none")
    ports = {name: join_with_metrics(grid, name) for name in ("one", "two")}

    def pages_under(root):
        return {name: scrape_until(port, f'gridnode_root_info{{node="{root}"}}') for name, port in ports.items()}

    first = pages_under("root")
    grid.dismiss("root")
    second = pages_under("heir")
    grid.kill("heir")
    third = pages_under("one")
    subprocess.run([PROMTOOL, "check", "metrics"], input=scrape(ports["two"]).encode(), check=True)
    halfway = {"one": first["one"], "two": second["two"]}
    rootless = {name: {key: value for key, value in page.items() if "root_info" not in key} for name, page in second.items()}
    moving = [first] * 10 + [halfway] + [second] * 10 + [rootless] + [third] * 20
    assert_alerts(grid.folder, moving, dict.fromkeys(range(len(moving)), ()))
    assert_alerts(grid.folder, [first] * 10 + [{}] * 30, {9: [], 12: ["GridDown"], 39: ["GridDown"]})
    assert_alerts(grid.folder, [first] * 10 + [rootless] * 5, {12: ["GridDown"]})
    assert_alerts(grid.folder, [halfway] * 10, {5: ["GridSplit"]})


@pytest.mark.long
@needs_promtool
@pytest.mark.parametrize(
    ("alert", "series", "harmless", "alarming"),
    [
        ("GridNodeDown", 'gridnode_node_down_seconds{node="a"}', lambda m: 60 * m, lambda m: 3000 + 60 * m),
        ("GridDiskFull", 'gridnode_node_disk_used_bytes{node="a"}', lambda _: 800, lambda _: 1000),
        ("GridJobStuck", 'gridnode_job_state{id="1",state="waiting"}', lambda m: int(m % 9 > 0), lambda _: 1),
        ("GridJobRollsBack", 'gridnode_job_rollbacks_total{id="1"}', lambda m: int(m > 9), lambda m: m // 4),
        ("GridQueueSlow", "gridnode_queue_longest_wait_seconds", lambda m: 60 * m, lambda _: 90000),
    ],
)
def test_each_further_alert_fires_only_beyond_its_threshold(tmp_path, alert, series, harmless, alarming):
    healthy = {'gridnode_root_info{node="a"}': 1, 'gridnode_node_disk_free_bytes{node="a"}': 100}
    for value_at, fired in ((harmless, []), (alarming, [alert])):
        minutes = [dict.fromkeys(("one", "two"), healthy | {series: value_at(minute)}) for minute in range(31)]
        assert_alerts(tmp_path, minutes, {30: fired})
