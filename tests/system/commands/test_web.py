"""gridtop --web, as an HTTP client sees it."""

import base64
import contextlib
import re
import signal
import socket

import pytest
from harness import HOST, new_address
from models import write_job
from watching import MARKUP_NAME, Site

pytestmark = pytest.mark.sanitize


def test_the_page_comes_whole_from_the_program_and_is_read_only(grid, mock):
    site = Site(grid, mock.address)
    assert site.url == f"http://{HOST}:{site.port}/"
    page = site.request("")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert "default-src 'none'; script-src 'self';" in page.headers["Content-Security-Policy"]
    names = re.findall(r'(?:src|href)="([^"]*)"', page.body.decode())
    for name in names:
        file = site.request(name)
        assert file.status == 200, name
        assert not re.search(rb"innerHTML|insertAdjacentHTML|url\(|https?:(?!//www\.w3\.org/2000/svg)", file.body), name
        names += set(re.findall(r'from "\./(.*)"', file.body.decode())) - set(names)
    assert {"app.js", "nodes.js", "style.css"} < set(names)
    assert site.request("", If_None_Match=page.headers["ETag"]).status == 304
    assert (site.request("", "HEAD").status, site.request("", "HEAD").body) == (200, b"")
    assert {site.request("status.json", method).status for method in ("POST", "PUT", "DELETE")} == {405}
    assert {site.request(path).status for path in ("key", "../key", "slice.json", "curves.json?job=1")} == {404}
    site.process.send(signal.SIGINT).exits(130)


def test_on_loopback_only_a_loopback_host_is_answered(grid, mock):
    site = Site(grid, mock.address)
    for path in ("", "status.json"):
        assert {site.request(path, Host=host).status for host in ("localhost:9", "127.0.0.1", "[::1]:9")} == {200}
        assert {site.request(path, Host=host).status for host in ("lab1", "localhost.example", "")} == {403}


def test_elsewhere_each_path_needs_the_token(grid, mock):
    site = Site(grid, mock.address, "0.0.0.0")
    assert re.fullmatch(r"/[0-9a-f]{32}/", site.prefix)
    assert "0.0.0.0" not in site.url
    for path in ("", "app.js", "status.json"):
        assert site.request(path, Host="lab1").status == 200
        assert {site.request(start + path).status for start in ("/", f"/{'0' * 32}/", site.prefix[:-2] + "/")} == {403}
    assert site.request(site.prefix[:-1]).headers["Location"] == site.prefix
    assert site.request("").headers["Referrer-Policy"] == "no-referrer"


def test_callers_that_say_nothing_keep_no_reader_out(grid, mock):
    site = Site(grid, mock.address)
    with contextlib.ExitStack() as callers:
        for _ in range(600):
            callers.enter_context(socket.create_connection((HOST, site.port)))
        assert site.request("").status == 200


def test_a_hundred_nodes_and_a_job_are_described(grid, mock):
    mock.submit()
    mock.set(nodes=100, step=1000)
    site = Site(grid, mock.address)
    job = site.until_job()
    assert (job["percent"], job["time_left"]) == (">20%", "at most 1m 10s left")
    assert job["hold_up"].startswith("n1 holds drift back")
    mock.set(expected_steps=2000)
    seen = site.until("status.json", lambda s: s["grid"]["jobs"][0]["percent"] == "~50%", "there is an estimate")["grid"]
    assert seen["jobs"][0]["time_left"] == "58s left (51s to 1m 10s)"
    nodes = {node["name"]: node for node in seen["nodes"]}
    assert (len(nodes), nodes["n1"]["key"], nodes[MARKUP_NAME]["is_troubled"]) == (100, job["held_by"], True)
    assert sum(node["share"] for node in nodes.values()) == pytest.approx(1)

    curves = site.until(f"curves.json?job={job['key']}", lambda c: c["steps"][-1:] == [1000], "all rows have come")
    assert curves["steps"] == list(range(0, 1001, 4))
    untils = {column["name"]: column["until"] for column in curves["columns"]}
    assert untils == {"heat": None, "change": {"sign": "<", "limit": 1e-9}}
    assert curves["columns"][0]["last"] == pytest.approx([(step + 1) / 3e7 for step in curves["steps"]])

    for index, name in enumerate("uv"):
        picture = site.until(f"slice.json?job={job['key']}&field={index}", lambda s: s["picture"], "a slice")["picture"]
        assert [picture[key] for key in ("field", "step", "low", "high")] == [name, 1000, 0, 126]
        assert base64.b64decode(picture["png"]).startswith(b"\x89PNG")
    assert site.request(f"slice.json?job={job['key']}&field=-1").status == 400
    site.process.send(signal.SIGTERM).exits(130)


@pytest.mark.long
def test_a_watched_job_saves_often_enough_for_a_live_slice(grid):
    fields, source = {"u": {"value": 0}}, "STAGE(update) { NEXT(u) = STEP; }"
    grid.found(cpu_limit=25, threads=1)
    grid.submit(write_job(grid.folder, shape=[64, 64], steps=2_000_000_000, type="f64", fields=fields, source=source))
    site = Site(grid, grid["root"].address)
    values = {}

    def has_four(found):
        if picture := found["picture"]:
            values[picture["step"]] = picture["low"], picture["high"]
        return len(values) == 4

    # Unwatched, each would take more than two minutes.
    site.until(f"slice.json?job={site.until_job()['key']}", has_four, "four slices have come")
    assert values == {step: (step - 1, step - 1) for step in values}


def test_it_serves_on_and_says_so_while_the_root_moves_or_nobody_answers(grid, mock):
    site = Site(grid, mock.address)
    site.until("status.json", lambda s: s["grid"] and not s["grid"]["cached"], "the root answers")
    mock.send(signal.SIGSTOP, 0)
    site.until("status.json", lambda s: s["grid"]["cached"], "the root is silent")
    mock.set(root=2)
    site.until("status.json", lambda s: s["grid"]["root"] == "n2" and not s["grid"]["cached"], "n2 is the root")
    mock.send(signal.SIGSTOP)
    assert site.until("status.json", lambda s: s["trouble"], "the silence shows")["grid"]["root"] == "n2"
    assert site.request("").status == 200
    mock.send(signal.SIGCONT)
    site.until("status.json", lambda s: not s["trouble"], "the grid is back")
    site.process.says("(?s)cannot reach a grid.*the grid answers")


def test_it_may_start_before_the_grid(grid, mock):
    site = Site(grid, address := new_address())
    assert site.until("status.json", lambda s: s["trouble"], "the cause shows")["grid"] is None
    grid.found(listen=address)
    site.until("status.json", lambda s: s["grid"] and s["grid"]["root"] == "root" and not s["trouble"], "it shows")


def test_wrong_options_are_named(grid, mock):
    with socket.create_server((HOST, 0)) as taken:
        grid.run("gridtop", mock.address, web=f"{HOST}:{taken.getsockname()[1]}").exits(2, "already in use")
    for options, cause in [
        ({"web": "8470"}, "--web: '8470' is not an address"),
        ({"web": f"{HOST}:0", "json": True}, "does not go with"),
        ({"json": True, "zones": True}, "do not go with"),
        ({"sort": "size"}, "'size' is not tree, state"),
        ({"filter": "x" * 200}, "at most 127 bytes"),
    ]:
        grid.run("gridtop", mock.address, **options).exits(2, cause)
