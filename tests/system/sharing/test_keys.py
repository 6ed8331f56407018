"""Keys of people and machines: what each role may do, and how a key ends."""

import json
import stat

import pytest
from study import Study


def add(grid, name, role, **options):
    path = grid.folder / f"{name}.key"
    grid.ctl("key", "add", name, role=role, out=path, **options).exits()
    return path


def states(grid, **options):
    listed = json.loads(grid.ctl("key", "list", json=True, **options).exits().printed)
    return {key["name"]: key["state"] for key in listed["keys"]}


def forget_ring(grid):
    grid.key.with_suffix(".ring").unlink()


def run(grid, parity, key, output):
    return grid.ctl("submit", parity.path, key=key, set="steps=9", wait=True, output=grid.folder / output)


@pytest.mark.sanitize
def test_users_reach_only_their_own(grid, parity):
    grid.found()
    ada, bob, wall = add(grid, "ada", "user"), add(grid, "bob", "user"), add(grid, "wall", "viewer")
    desk = add(grid, "desk", "machine")
    assert stat.S_IMODE(ada.stat().st_mode) == 0o600
    grid.grow("n1", key=desk, devices="none")
    job = int(run(grid, parity, ada, "ada").exits().printed)
    parity.check(9, grid.folder / "ada")
    run(grid, parity, bob, "bob").exits(0, "starts at step 0")
    assert [job["owner"] for job in grid.status().jobs] == ["ada", "bob"]
    grid.ctl("jobs", key=wall).exits()
    grid.ctl("reserve", key=ada, cores=1, **{"from": "+1h", "for": "1h"}).exits()
    grid.ctl("reserve", key=ada, cores=1, **{"from": "+3h", "for": "8d"}).exits(3, "more than a week")
    for words in (
        ["fetch", job],
        ["forget", job],
        ["drain", "n1"],
        ["trust", "n1"],
        ["key", "list"],
        ["queue", "--shares", "bob=9"],
        ["reserve", "--cancel", 1],
        ["submit", parity.path, "--wait", "--owner", "ada"],
        ["submit", parity.path, "--priority", 1],
    ):
        for key, role in (bob, "user"), (wall, "viewer"), (desk, "machine"):
            grid.ctl(*words, key=key, via="n1").exits(3, f"role {role}")
    grid.ctl("queue", key=wall).exits()
    grid.ctl("reserve", key=ada, cancel=1).exits()
    grid.ctl("forget", job, key=ada).exits()
    grid.join("guest", key=bob)[0].exits(3, "role user")


@pytest.mark.sanitize
def test_a_revocation_closes_open_connections_and_outlasts_nodes(grid, parity):
    grid.found(timeout=2, devices="none")
    ada, desk, server = add(grid, "ada", "user"), add(grid, "desk", "machine"), add(grid, "server", "machine")
    grid.grow("away", key=server, devices="none")
    grid.grow("desk", key=desk, devices="none")
    waiting = grid.ctl("submit", parity.path, key=ada, wait=True, min_nodes=9)
    grid.job_id()
    grid.kill("away")
    late = add(grid, "late", "viewer")
    grid.ctl("key", "revoke", "ada").exits()
    waiting.exits(3, "ada is revoked")
    grid.ctl("key", "revoke", "desk").exits()
    grid["desk"].exits(3, "desk is revoked")

    grid.kill("root")
    forget_ring(grid)
    grid.start("root", devices="none", timeout=2)
    grid.grow("away", key=server, devices="none")
    grid.until_members(["root", "away"])
    grid.ctl("jobs", key=late, via="away").exits()
    grid.kill("root")
    grid.until_members(["away"])
    grid.ctl("jobs", key=ada).exits(3, "ada is revoked")
    grid.join("desk", key=desk, devices="none", state=grid.folder / "new")[0].exits(3, "desk is revoked")
    assert {name for name, state in states(grid).items() if state == "revoked"} == {"ada", "desk"}


def test_keys_work_where_they_were_never_seen_and_expire(grid):
    grid.found(devices="none")
    deputy = add(grid, "deputy", "admin")
    desk, ada = add(grid, "desk", "machine", key=deputy), add(grid, "ada", "user", key=deputy)
    grid.kill("root")
    forget_ring(grid)
    grid.found(name="new", devices="none")
    grid.grow("desk", key=desk, devices="none")
    grid.ctl("jobs", key=ada, via="desk").exits()
    grid.join("brief", key=add(grid, "brief", "machine", expires="2s"), devices="none")[0].exits(3, "has expired")
    grid.ctl("key", "revoke", "deputy", key=deputy).exits(2, "the key that you are using")
    grid.ctl("key", "revoke", "deputy").exits(0, "ada, made by deputy, is revoked")
    grid["desk"].exits(3, "deputy, which is revoked")
    assert states(grid) == {"first": "valid", "brief": "expired"} | dict.fromkeys(["deputy", "desk", "ada"], "revoked")
    log = grid.ctl("log").exits().printed
    for change in "the machine key brief is added", "the admin key deputy is revoked":
        assert log.count(f"asked by first: {change}") == 1


def test_a_root_with_a_new_state_folder_knows_what_its_key_has_seen(grid):
    grid.found(devices="none")
    ada, bob = add(grid, "ada", "user"), add(grid, "bob", "user")
    grid.ctl("key", "revoke", "ada").exits()
    grid.kill("root")
    grid.found(name="second", devices="none")
    grid.ctl("jobs", key=ada).exits(3, "ada is revoked")
    grid.ctl("key", "revoke", "bob").exits()
    forget_ring(grid)
    grid.dismiss("second")
    grid.found(name="third", devices="none")
    grid.ctl("jobs", key=bob).exits(3, "bob is revoked")


def test_the_roots_own_key_can_be_revoked(grid):
    grid.found(devices="none", timeout=2)
    grid.grow("desk", key=add(grid, "desk", "machine"), devices="none")
    grid.dismiss("root")
    grid.grow("n2", devices="none")
    grid.ctl("key", "revoke", "desk", via="desk").exits()
    grid["desk"].exits(3, "desk is revoked")
    grid.until_members(["n2"])


def test_mistakes_with_keys(grid):
    grid.found(devices="none")
    ada = add(grid, "ada", "user")
    text = ada.read_text()
    grid.ctl("key", "add", "ada", role="user", out="other").exits(2, "already")
    grid.ctl("key", "add", "bob", role="user", out=ada).exits(2, "exists")
    grid.ctl("key", "add", "bob", role="boss", out="other").exits(2, "admin, machine, user or viewer")
    grid.ctl("key", "revoke", "bob").exits(2, "no key named bob")
    grid.ctl("key", "revoke", "first").exits(2, "cannot be revoked")
    assert (ada.read_text(), states(grid)) == (text, {"first": "valid", "ada": "valid"})
    ada.write_text(text[:-9])
    grid.ctl("jobs", key=ada).exits(2, "damaged")


def test_a_users_kernel_needs_the_sandbox(grid, parity):
    grid.found(env={"GRID_SANDBOX": "off"})
    run(grid, parity, add(grid, "ada", "user"), "ada").says("no device can run it: .* only in the sandbox")
    grid.ctl("cancel", grid.job_id()).exits()
    run(grid, parity, grid.key, "admin").exits()
    parity.check(9, grid.folder / "admin")


@pytest.mark.long
def test_a_users_worker_has_its_own_cache_and_none_of_the_nodes_secrets(grid, parity):
    root = grid.found(env={"GRID_KERNEL_CACHE": "", "TOKEN": "secret"}, cpu_limit=5)
    grid.submit(parity.path, key=add(grid, "ada", "user"))
    grid.until_progress()
    (worker,) = root.children()
    with open(f"/proc/{worker}/environ", "rb") as variables:
        assert b"secret\0" not in variables.read()
    assert list(root.state.glob("cache/guest-*/**/*.so"))
    assert not list(root.state.glob("cache/device-*/**/*.so"))


@pytest.mark.long
def test_a_users_flow_runs_on_machines_and_its_simulations_are_the_users(grid, parity):
    study = Study(grid)
    study.write({"name": "solve", "job": parity.path.name, "set": {"steps": 9}, "outputs": ["solve/u.npy"]})
    grid.found(env={"GRID_SANDBOX": "off"})
    ada = add(grid, "ada", "user")
    client = grid.ctl("submit", study.path, key=ada, wait=True, output=grid.out)
    grid["root"].says("only in the sandbox")
    grid.grow("desk", key=add(grid, "desk", "machine"))
    client.exits()
    parity.check(9, grid.out / "solve")


def test_a_users_command_cannot_read_the_key_and_its_log_is_the_users(grid):
    study = Study(grid)
    study.write({"name": "peek", "run": f"cat {grid.key} || echo closed"})
    grid.found(allow_commands=True)
    ada, bob = add(grid, "ada", "user"), add(grid, "bob", "user")
    grid.ctl("submit", study.path, key=ada, wait=True, output=grid.out).exits()
    assert study.result("logs/peek.log").split()[-1] == "closed"
    number = grid.job_id()
    assert "closed" in grid.ctl("task-log", number, "peek", key=ada).exits().printed
    grid.ctl("task-log", number, "peek", key=bob).exits(3, "role user")
    assert "ada" in grid.ctl("log", number, key=ada).exits().printed
    grid.ctl("log", number, key=bob).exits(3, "role user")
    study.write({"name": "leak", "run": "false", "retries": 1})
    grid.ctl("submit", study.path, key=ada, wait=True, output=grid.out).exits(1)
    assert "exit status 1" in grid.ctl("history", key=ada, json=True).exits().printed
    assert "exit status" not in grid.ctl("history", key=bob, json=True).exits().printed
    assert "exit status 1" in grid.run("gridtop", grid["root"].address, once=True).exits().printed
    screen = grid.run("gridtop", grid["root"].address, once=True, key=bob).exits().printed
    assert "runs again" in screen and "exit status" not in screen
