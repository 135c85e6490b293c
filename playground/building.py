"""Building the site: fetch the pinned parts, start them once under Node, and fill in the page."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from ..autograd import ChalkgradError
from ..templating import ROOT, render
from .examples import FORMULAS, NETWORK, PROGRAMS
from .folder import check_folder, publish

PAGE = Path(__file__).parent / "page"
DOCS = ROOT / "docs"

# Each package of npm's, with its version, and the files of it that the site needs.
NPM = {
    "pyodide@314.0.8": ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm"],
    "@viz-js/viz@3.31.0": ["dist/viz.js"],
    "codemirror@5.65.20": ["lib/codemirror.js", "lib/codemirror.css", "mode/python/python.js"],
}
WHEELS = "numpy==2.6.0 jinja2==3.1.6 markupsafe==3.0.4 graphviz==0.21 threadpoolctl==3.8.0"
# MarkupSafe has no wheel for Pyodide. The one for Linux works, without its compiled shortcut.
PLATFORM = (
    "--python-version 3.14 --platform pyemscripten_2026_0_wasm32 --platform manylinux2014_x86_64"
)
# The parts of chalkgrad that a browser can use.
MODULES = "__init__ accelerator checkpoint cuda files func import_paths lazy linalg pytorch"
MODULES += " reaching templating"
FOLDERS = "autograd backends checker datasets distributions expressions nn optim utils viz"


class BuildError(ChalkgradError):
    """A program that the build needs is missing, or it failed."""


def why_no_manual() -> str | None:
    """What keeps the manual from being built here, if anything does."""
    if not (DOCS / "conf.py").exists():
        return "an installed chalkgrad has no docs folder. Build from a clone to include it."
    if not all(map(find_spec, ["sphinx", "myst_nb", "furo"])):
        return "Sphinx is not all here. To include it: pip install sphinx myst-nb furo"
    return None


def build_site(folder: Path, *, manual: bool, say: Callable[[str], object]) -> None:
    """Write the site into `folder`. If the build fails, the folder stays as it was."""
    check_folder(folder)
    npm, node = shutil.which("npm"), shutil.which("node")
    if not (npm and node):
        raise BuildError(
            "the build needs npm, which comes with Node.js. Install it (apt install npm, "
            "brew install node or winget install OpenJS.NodeJS.LTS), and try again."
        )
    if not find_spec("pip"):
        raise BuildError("the build needs pip. Add it with: python -m ensurepip")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        work, site = Path(scratch), Path(scratch, "site")
        (site / "vendor").mkdir(parents=True)
        sphinx = pool.submit(_build_manual, work, site) if manual else None
        say("Fetching Pyodide, NumPy, viz.js and CodeMirror ...")
        wheels = pool.submit(_fetch_wheels, work)
        _fetch_scripts(npm, work, site / "vendor")
        wheels.result()
        say("Compiling Python for the browser, and working out the first example ...")
        _copy_chalkgrad(work / "packages" / "chalkgrad")
        _write_page(site, _rehearse(node, work), manual)
        if sphinx:
            say("Building the manual ...")
            sphinx.result()
        publish(site, folder)


def _run(task: str, *command: str | Path, folder: Path | None = None) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()[-1500:]
        raise BuildError(f"could not {task}:\n{complaint}")


def _fetch_scripts(npm: str, work: Path, vendor: Path) -> None:
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    _run("fetch from npm", npm, "install", "--prefix", work, *options, *NPM)
    for package, files in NPM.items():
        for file in files:
            shutil.copy(work / "node_modules" / package.rpartition("@")[0] / file, vendor)


def _fetch_wheels(work: Path) -> None:
    options = f"--no-deps --only-binary=:all: {PLATFORM} {WHEELS}".split()
    pip = sys.executable, "-P", "-m", "pip", "download", "--dest", work / "wheels"
    _run("fetch with pip", *pip, *options)
    for wheel in (work / "wheels").iterdir():
        shutil.unpack_archive(wheel, work / "packages", "zip")


def _copy_chalkgrad(target: Path) -> None:
    for name in *FOLDERS.split(), "playground/tabs":
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PAGE.parent / "__init__.py", target / "playground")
    # The top of a clone may hold the teacher's own files, which must not be published.
    for name in MODULES.split():
        shutil.copy(ROOT / f"{name}.py", target)


def _rehearse(node: str, work: Path) -> dict[str, dict]:
    """Run Pyodide as the page will. That packs its Python, and gives the first tabs' answers."""
    for path in PAGE / "pyodide.js", PAGE.parent / "rehearse.js", PAGE.parent / "packing.py":
        shutil.copy(path, work)
    (work / "package.json").write_text('{"type": "module"}')
    requests = {"formula": next(iter(FORMULAS.values())), "network": NETWORK}
    (work / "requests.json").write_text(json.dumps(requests))
    _run("start Pyodide, which needs Node.js 20 or newer", node, "rehearse.js", folder=work)
    return json.loads((work / "answers.json").read_bytes())


def _write_page(site: Path, answers: dict[str, dict], manual: bool) -> None:
    for path in PAGE.iterdir():
        if path.suffix != ".html":
            shutil.copy(path, site)
    examples = {"formulas": FORMULAS, "network": NETWORK, "programs": PROGRAMS}
    page = render("playground/page/index.html", answers=answers, examples=examples, manual=manual)
    (site / "index.html").write_text(page, encoding="utf-8")
    (site / ".nojekyll").touch()  # or GitHub Pages would leave out the manual's _static folder


def _build_manual(work: Path, site: Path) -> None:
    # myst-nb writes a folder beside its output, so the manual is built outside the site.
    sphinx = sys.executable, "-P", "-m", "sphinx", "-q", "-d", work / "doctrees"
    _run("build the manual", *sphinx, DOCS, work / "manual")
    (work / "manual").rename(site / "manual")
