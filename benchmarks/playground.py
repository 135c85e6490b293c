"""The playground's five figures, in Chromium: python benchmarks/playground.py SITE

SITE is a folder that `chalkgrad site` wrote. Each run is a first visit, in a new browser.
"""

import gzip
import os
import statistics
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
from browsers import PROJECTOR, Browser, serving

RUNS = 3
THIRTY_OPS = {
    "formula": "tanh(w*" * 10 + "x" + " + b)" * 10,
    "values": "w=1 x=1 b=1",
    "step": "end",
}

# The times are taken inside the page, so they leave out the driver's own delays.
WATCH_THE_START = """() => {
  if (window !== top) return;
  const look = () => {
    const drawn = document.getElementById("formula-stepper")?.contentDocument?.querySelector("svg[style*=px]");
    if (drawn) requestAnimationFrame(() => (window.pictured = performance.now()));
    else requestAnimationFrame(look);
  };
  look();
  new MutationObserver(() => (window.live ??= performance.now()))
    .observe(document, { subtree: true, attributeFilter: ["data-live"] });
}"""
DRAG = """(async () => {
  const slider = document.querySelector("#sliders [type=range]");
  const page = document.getElementById("formula-stepper").contentDocument;
  const change = (part) => new Promise((done) => new MutationObserver(done).observe(part, { subtree: true, childList: true }));
  const times = [];
  for (let i = 1; i <= 40; i += 1) {
    const [began, answered] = [performance.now(), change(page.getElementById("graph-pane"))];
    slider.value = i / 20;
    slider.dispatchEvent(new Event("input"));
    await answered;
    times.push(performance.now() - began);
    await new Promise(requestAnimationFrame);
  }
  const rested = performance.now();
  await change(page.getElementById("plan"));
  return [times, performance.now() - rested];
})()"""
TRAIN = """(async () => {
  for (const id of ["network-tab", "train"]) document.getElementById(id).click();
  const began = performance.now();
  await new Promise((done) => setTimeout(done, 4000));
  return (1000 * document.getElementById("steps").textContent) / (performance.now() - began);
})()"""


def visit(address, scratch):
    """The figures of one visit."""
    browser = Browser("chromium", scratch)
    try:
        browser.driver.script.add_preload_script(WATCH_THE_START)
        browser.driver.set_script_timeout(120)
        browser.resize(PROJECTOR)
        browser.driver.get(address)
        live, pictured = browser.wait("window.live"), browser.run("pictured")
        browser.run("location.hash = arguments[0]", urlencode(THIRTY_OPS))
        browser.wait("document.querySelectorAll('.slider').length === 3")
        drags, words = browser.run(DRAG)
        return pictured / 1e3, live / 1e3, statistics.median(drags), words / 1e3, browser.run(TRAIN)
    finally:
        browser.quit()


def main(site):
    """Print each figure beside its target."""
    with serving(site) as (address, _), tempfile.TemporaryDirectory() as scratch:
        runs = [visit(address, Path(scratch)) for _ in range(RUNS)]
    rows = [
        "first picture, s (target 1)",
        "live, s (target 5)",
        "a drag at 30 ops, median ms (target 50)",
        "the other steps after that drag, s",
        "training steps a second (target 200)",
    ]
    for row, figures in zip(rows, zip(*runs)):
        print(f"{row:42}", *(f"{figure:8.2f}" for figure in figures))
    files = [path for path in (*site.glob("*"), *site.glob("vendor/*")) if path.is_file()]
    size = sum(len(gzip.compress(path.read_bytes(), 6)) for path in files)
    print(f"{'compressed, MB (target 12)':42} {size / 1e6:8.2f}")
    print(f"Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
