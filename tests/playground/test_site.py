"""The built site in Chromium: one build, and one visit that goes through the three tabs."""

import gzip
import json
import math
import shutil
from urllib.parse import parse_qsl, urlencode

import pytest
from browsers import PHONE, PROJECTOR, Browser, serving

from chalkgrad.cli.main import main
from chalkgrad.playground import building
from chalkgrad.playground.examples import PROGRAMS

MARKUP = "<img src=x onerror=\"top.faults.push('markup')\">"

# Drag b. At the moment that the graph changes: whether the step has a number, and the nudge's.
WHEN_THE_GRAPH_FOLLOWS = """new Promise((done) => {
    const page = document.getElementById("formula-stepper").contentDocument;
    const numbers = () => [...page.querySelectorAll(".step:not([hidden]) mn")];
    new MutationObserver(() => done([
        numbers().some((number) => number.textContent == arguments[1]),
        document.getElementById("real").textContent,
    ])).observe(page.getElementById("graph-pane"), { subtree: true, childList: true });
    const slider = document.querySelectorAll("#sliders [type=range]")[1];
    slider.value = arguments[0];
    slider.dispatchEvent(new Event("input"));
})"""


class Visit:
    """A reader at the page."""

    def __init__(self, browser):
        self.browser = browser

    def follow(self, **link):
        self.browser.run("location.hash = arguments[0]", urlencode(link))

    def link_gets(self, **wanted):
        for pair in wanted.items():
            self.browser.wait(
                "new URLSearchParams(location.hash.slice(1)).get(arguments[0]) === arguments[1]",
                *pair,
            )
        return dict(parse_qsl(self.browser.run("location.hash.slice(1)")))

    def sees(self, selector, words, frame=None):
        page = f"document.getElementById('{frame}').contentDocument" if frame else "document"
        text = f"{page}.querySelector(arguments[0])?.textContent"
        self.browser.wait(f"{text}?.includes(arguments[1])", selector, words)

    def types(self, selector, words):
        self.browser.click(selector)
        self.browser.press("CONTROL+a")
        self.browser.type(words)

    def code(self, new=None):
        editor = "document.querySelector('.CodeMirror').CodeMirror"
        self.browser.wait("Boolean(document.querySelector('.CodeMirror'))")
        if new:
            self.browser.run(f"{editor}.setValue(arguments[0])", new)
        return self.browser.run(f"{editor}.getValue()")

    def fits_a_phone(self):
        self.browser.resize(PHONE)
        width = self.browser.run("document.documentElement.scrollWidth")
        self.browser.resize(PROJECTOR)
        return width <= PHONE[0]


# One test, so that parallel workers do not each build the site and start Python.
def test_the_site(tmp_path, monkeypatch):
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    for module in "sphinx", "myst_nb", "furo":
        pytest.importorskip(module)
    monkeypatch.setattr(building, "DOCS", tmp_path / "docs")  # CI builds the whole manual anyway
    building.DOCS.mkdir()
    (building.DOCS / "conf.py").touch()
    (building.DOCS / "index.rst").write_text("One page")
    browser, site = Browser("chromium", tmp_path), tmp_path / "a course" / "play"
    try:
        assert main(["site", str(site)]) == 0
        assert "One page" in (site / "manual" / "index.html").read_text("utf-8")
        files = [
            path.read_bytes()
            for path in [*site.glob("*"), *site.glob("vendor/*")]
            if path.is_file()
        ]
        assert sum(len(gzip.compress(file, 6)) for file in files) <= 12e6
        with serving(tmp_path) as (address, asked), serving(tmp_path) as (other, asked_of_other):
            browser.resize(PROJECTOR)
            browser.driver.get(f"{address}/a%20course/play/")
            visit = Visit(browser)
            formula_tab(visit, browser)
            network_tab(visit, browser)
            code_tab(visit, browser, other)
        assert all(path.startswith("/a%20course/play/") for path in asked) and not asked_of_other
    finally:
        browser.quit()


def formula_tab(visit, browser):
    frame, a = "formula-stepper", 1 / (1 + math.exp(1.5))
    step = ".step:not([hidden])"
    visit.sees(step, f"{2 * (1 - a) ** 2 * a:.4f}", frame)  # written by the build
    browser.wait("'live' in document.body.dataset")
    assert visit.fits_a_phone() and browser.all("a[href='manual/index.html']")

    visit.follow(formula="a*b", values="a=2 b=3", step="end")
    visit.sees("#section", "Update", frame)
    visit.sees("#predicted", "0.3")
    browser.all("#sliders [type=range]")[1].send_keys(browser.webdriver.Keys.RIGHT)
    visit.sees("svg", "6.1", frame)
    visit.sees("#real", "0.305")
    assert visit.link_gets(values="a=2 b=3.05")["step"] == "end"

    assert browser.run(WHEN_THE_GRAPH_FOLLOWS, 4, "8") == [True, "0.4"]
    browser.run(WHEN_THE_GRAPH_FOLLOWS, 3.05, "6.1")

    visit.types("#formula", "a*" + MARKUP)
    browser.wait("document.querySelector('#formula-message[data-kind=wrong]') !== null")
    visit.sees("svg", "6.1", frame)

    visit.follow(formula="x^2", values="x=3", step=4, quiz=1)
    visit.sees(".asking:not([hidden])", "Check", frame)
    browser.driver.switch_to.frame(frame)
    browser.click(f"{step} input")
    browser.type("6\n")
    assert "Right" in browser.text(f"{step} .verdict")
    browser.press("RIGHT")
    browser.driver.switch_to.default_content()
    visit.link_gets(step="5", quiz="1")


def network_tab(visit, browser):
    browser.click("#formula-tab")
    browser.press("RIGHT")
    browser.click("#train")
    visit.sees("#right", "100%")
    browser.click("#plane")
    visit.sees("#point-title", "Point")
    visit.sees("#steps", "Back through", "point-stepper")
    browser.wait("location.hash.includes('point=')")
    link, loss = visit.link_gets(tab="network"), browser.text("#loss")
    assert link["trained"] == browser.text("#steps") and visit.fits_a_phone()

    visit.follow(tab="network", layers=MARKUP)
    visit.sees("#network-message", "up to 10 layers")
    browser.click("#vanish")
    visit.sees("#gradients", "Layer 8")
    visit.follow(**link | {"step": 12})
    visit.sees("#count", "Step 12 of", "point-stepper")
    assert browser.text("#loss") == loss


def code_tab(visit, browser, other_host):
    browser.click("#code-tab")
    # The checker must know NumPy's and Python's functions for libraries here too.
    wrong = "from numpy import eye\nfrom random import shuffle\n" + PROGRAMS["Find the wrong line"]
    visit.code(wrong.replace("h @ W2", "h @ eye(8) @ W2\n    shuffle([1, 2])"))
    browser.click("#check")
    visit.sees(".wrong-line", "dz = dh * (1 - h)")
    assert visit.fits_a_phone()
    mine = "import matplotlib.pyplot as plt\nplt.figure()\n" + wrong.replace("1 - h", "1 - h**2")
    visit.code(mine)
    browser.click("#check")
    visit.sees("#verdict", "is right")

    theirs = f"""import js, numpy.ma, numpy.polynomial, numpy.fft, numpy.testing, numpy.typing
import torch.nn.functional as F, chalkgrad
assert F is chalkgrad.nn.functional and (chalkgrad.ones(99, 99) @ chalkgrad.ones(99, 99)).any()
js.fetch({json.dumps(other_host)}).catch(lambda error: None)
print({MARKUP!r})
{PROGRAMS["Draw and explain"]}
print(viz.to_numpy(lambda: (w * w).sum()))
print("looping")
while True: pass"""
    visit.follow(code=theirs)
    visit.sees(".CodeMirror", "import js")
    assert "is right" in browser.text("#verdict")  # nothing has run
    browser.click("#run")
    browser.wait("/looping|Error/.test(document.getElementById('output').textContent)")
    assert "looping" in browser.text("#output") and MARKUP in browser.text("#output")
    assert len(browser.all("#output img")) == len(browser.all("#output iframe[sandbox]")) == 1
    browser.click("#stop")
    visit.sees("#verdict", "Stopped")
    browser.click("#earlier")
    assert visit.code() == mine
    visit.code("print(6 * 7)")
    browser.click("#run")
    visit.sees("#output", "42")

    assert not browser.run("faults")
    visit.code("# typed a moment before a reload")
    browser.driver.refresh()
    assert visit.code() == "# typed a moment before a reload"
