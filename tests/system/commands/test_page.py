"""The page of gridtop --web, in headless Chromium."""

import os
import signal

import pytest
from harness import HOST, wait_until
from models import GENTLE, write_job
from watching import MARKUP_NAME, Site

DRIVER = "/usr/bin/chromedriver"
pytestmark = [pytest.mark.long, pytest.mark.skipif(not os.path.exists(DRIVER), reason="Chromium is not installed")]


class Browser:
    def __init__(self, folder):
        from selenium import webdriver  # only `tools/check long` installs it

        options = webdriver.ChromeOptions()
        flags = ["headless", "no-proxy-server", "disable-dev-shm-usage", f"user-data-dir={folder}/chromium"]
        flags += [f"host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", *["no-sandbox"] * (os.geteuid() == 0)]
        for flag in flags:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=webdriver.chrome.service.Service(DRIVER), options=options)

    def emulate(self, width, height, scheme="light", scale=1):
        screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def element(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def shows(self, selector, text):
        wait_until(lambda: any(text in found for found in self.texts(selector)), f"{selector} shows {text!r}")

    def names(self):
        return self.texts("tr.node .name")


@pytest.fixture
def browser(grid):
    browser = Browser(grid.folder)
    browser.emulate(1400, 900)
    yield browser
    browser.driver.quit()


@pytest.fixture
def site(grid, mock, browser):
    mock.submit()
    mock.set(nodes=100, step=2000)
    site = Site(grid, mock.address)
    browser.driver.get(site.url)
    browser.shows("#slice figcaption", "u[4, :, :] at step 2000")
    browser.shows("#curves .ticks", "2000")
    return site


def test_a_hundred_nodes_are_folded_sorted_filtered_and_grouped(browser, site):
    assert len(browser.names()) == len(browser.texts(".tile")) == 100
    assert browser.texts("tr.blamed .name") == ["n1"]
    browser.element('[aria-label="Fold n1"]').click()
    assert browser.names()[:3] == ["n0", "n1", "n2"]
    browser.element("option[value=state]").click()
    assert browser.names()[:3] == [MARKUP_NAME, "n9", "n29"]
    browser.element("#zones").click()
    assert browser.texts("tr.zone .who") == ["lab", "office", "rack2", "rack10"]
    browser.element("#filter").send_keys("RACK10 !working !idle")
    assert browser.names() == [MARKUP_NAME]
    browser.element("tr.node").click()
    browser.shows("#detail", "zone rack10")
    assert browser.texts(".remark") == ["it computed <b>wrongly</b>"]
    assert not browser.texts("#nodes img, #nodes b, #detail img")
    assert not browser.driver.get_log("browser")


def test_a_job_shows_its_forecast_its_curves_and_each_field(browser, site, mock):
    for text in ("at least 40%", "step 2000 of at most 5000", "at most 1m 10s left", "n1 holds drift back"):
        browser.shows(".job", text)
    mock.set(expected_steps=4000)
    for text in ("about 50%", "step 2000 of about 4000", "58s left (51s to 1m 10s)"):
        browser.shows(".job", text)
    browser.shows(".chart figcaption", "until < 1e-9, log scale")
    assert browser.texts("#slice .ticks span") == ["0", "63", "126"]
    browser.element("#field option[value='1']").click()
    browser.shows("#slice figcaption", "v[4, :, :]")
    wait_until(lambda: browser.value("document.querySelector('#slice img').naturalWidth"), "the picture is decoded")
    browser.shows("#events", "n1 joined")
    assert all(url.startswith(site.url) for url in browser.value("performance.getEntriesByType('resource').map((e) => e.name)"))
    assert not browser.driver.get_log("browser")


def test_it_fits_a_phone_in_light_and_dark(browser, site):
    backgrounds = set()
    for width, scheme in [(320, "light"), (390, "dark"), (800, "light")]:
        browser.emulate(width, 800, scheme)
        assert browser.value("document.documentElement.scrollWidth") <= width
        assert browser.value("nodes.scrollWidth <= nodes.clientWidth")
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_it_says_what_has_gone_silent(browser, site, mock):
    mock.send(signal.SIGSTOP, 0)
    browser.shows("#notice", "The root, n0, is silent")
    mock.send(signal.SIGSTOP)
    browser.shows("#notice", "No member has answered")
    assert len(browser.names()) == 100
    mock.send(signal.SIGCONT)
    wait_until(lambda: browser.texts("#notice") == [""], "the notice goes")
    site.process.send(signal.SIGINT).exits(130)
    browser.shows("#notice", "gridtop does not answer")


def test_a_real_job_is_followed_through_the_loss_of_its_root(grid, browser):
    job = write_job(
        grid.folder,
        shape=[64, 64],
        steps=2_000_000_000,
        fields={"u": {"value": 0}},
        monitor={"every": 1000, "values": {"top": "max"}},
        checkpoint={"every": "0.3s"},
        source="STAGE(update) { NEXT(u) = I; }\nSTAGE(monitor) { REDUCE(top, u(0,0)); }",
    )
    grid.found(**GENTLE)
    grid.grow("heir", **GENTLE)
    grid.submit(job)
    site = Site(grid, grid["root"].address, "0.0.0.0")
    browser.driver.get(f"http://{HOST}:{site.port}{site.prefix}")
    browser.shows("#slice .ticks", "63")
    browser.shows(".chart figcaption", "63")
    grid.kill("root")
    browser.shows("#summary", "root heir")
    browser.shows("#down", "it was the root")
    step = grid.until_progress().job["step"]
    for selector in ("#slice figcaption", ".chart .ticks span:last-child"):
        wait_until(lambda s=selector: int(browser.texts(s)[0].split()[-1]) > step, f"{selector} goes on")


def test_beside_a_flow_the_simulation_is_shown_and_each_node_names_its_job(grid, browser):
    (grid.folder / "study.yaml").write_text("tasks: [{name: wait, run: sleep 600}]")
    grid.found(allow_commands=True, threads=1, **GENTLE)
    grid.submit(grid.folder / "study.yaml")
    grid.until_state("running")
    grid.grow("other", **GENTLE)
    source = "STAGE(update) { NEXT(u) = I; }"
    grid.submit(write_job(grid.folder, name="<b>x", shape=[64, 64], steps=2_000_000_000, fields={"u": {}}, source=source))
    browser.driver.get(Site(grid, grid["root"].address).url)
    browser.shows("#slice .ticks", "63")
    assert browser.texts(".serves") == [" study", " <b>x"]
    browser.emulate(320, 800)
    assert browser.value("document.documentElement.scrollWidth") <= 320
    browser.element(".job").click()
    assert browser.value("document.getElementById('results').hidden")
    assert not browser.driver.get_log("browser")


def test_a_shared_node_names_all_its_jobs(grid, browser):
    grid.found(allow_commands=True, threads=2)
    for name in ("one", "two"):
        grid.submit(write_job(grid.folder, name, tasks=[{"name": "wait", "run": "sleep 600"}], needs={"cores": 1}))
    grid.until(lambda status: len(status.nodes["root"]["jobs"]) == 2, "both have seats")
    browser.driver.get(Site(grid, grid["root"].address).url)
    browser.shows(".serves", "one")
    browser.shows(".serves", "two")
