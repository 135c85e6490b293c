"""Running Graphviz: the system's `dot` if there is one, else the copy inside pygraphviz.

Either way it runs as a child process, because Graphviz ignores Ctrl-C while it lays a graph out.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from ...autograd import ChalkgradError
from .fonts import FAMILY, FOLDER
from .placeholders import with_words, without_words

PATIENCE = 120  # seconds
_BATCH = 200  # small pictures, which take far less than that
_CELL = 660  # points: the width of a notebook's cell
_LEAST_SCALE = 0.5  # any smaller, and scrolling is better than squinting

_SIZE = re.compile(r'width="([\d.]+)pt" height="([\d.]+)pt"')

_BUNDLED = """
import sys, pygraphviz
for source in sys.stdin.buffer.read().decode().split("\\0"):
    graph = pygraphviz.AGraph(string=source)
    sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot", args=" ".join(sys.argv[2:])))
"""
_ROOT = (
    f'role="img" aria-label="A computation graph" font-family="{FAMILY}" '
    'text-rendering="geometricPrecision" style="max-width:100%;height:auto"'
)
_INSTALL = (
    "Install Graphviz (apt install graphviz, brew install graphviz or winget install graphviz). "
    "Without it, you can still save a .dot file."
)

# A browser has no child processes. There, this is set to a function from DOT to SVG.
in_process: Callable[[str], str] | None = None


class LayoutError(ChalkgradError):
    """Graphviz is missing, or could not draw the graph."""


def render(format: str, *sources: str) -> bytes:
    """The pictures that DOT texts describe, one after another, as "svg", "png" or "pdf"."""
    options = ["-Gdpi=192", "-Gsize=40,40"] if format == "png" else []  # at most 40 inches a side
    if dot := shutil.which("dot"):
        command, source, mend = [dot, f"-T{format}", *options], "".join(sources), ""
    elif find_spec("pygraphviz"):
        # -P: a student's own random.py, in the current folder, must not be imported.
        command = [sys.executable, "-P", "-c", _BUNDLED, format, *options]
        source, mend = "\0".join(sources), _INSTALL
    else:
        raise LayoutError(f"drawing needs Graphviz, and there is none here. {_INSTALL}")
    # For a PNG or a PDF, Graphviz writes the words itself. It finds our font in this place.
    environment = os.environ | {"XDG_DATA_HOME": str(FOLDER.parent)}
    try:
        # On Ctrl-C, as on a timeout, `run` kills the child.
        done = subprocess.run(
            command, input=source.encode(), capture_output=True, timeout=PATIENCE, env=environment
        )
    except subprocess.TimeoutExpired:
        raise LayoutError(
            f"Graphviz was still laying the graph out after {PATIENCE} seconds. Draw it with a "
            "smaller depth or max_nodes."
        ) from None
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LayoutError(f"Graphviz could not draw the graph: {complaint}. {mend}".strip())
    return done.stdout


def render_svgs(sources: Sequence[str]) -> list[str]:
    """An SVG for each DOT text. They share a process, as starting one costs more than a layout.

    They do not hold the font yet: see `with_font`.
    """
    sources = [without_words(source) for source in sources]
    if in_process:
        return [_tidied(in_process(source)) for source in sources]
    batches = [render("svg", *sources[at : at + _BATCH]) for at in range(0, len(sources), _BATCH)]
    *pictures, _ = b"".join(batches).decode().split("</svg>")
    return [_tidied(f"{picture}</svg>\n") for picture in pictures]


def _tidied(svg: str) -> str:
    """An SVG that can stand alone or inside a page, and that shrinks to fit its place."""
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r"<!--.*?-->\s*|<title>.*?</title>\s*", "", svg, flags=re.DOTALL)
    # A cell gets an id only as a link. Keep the id, and drop the link.
    svg = re.sub(r"<a [^>]*>\s*|</a>\s*", "", svg).replace('<g id="a_', '<g id="')
    svg = re.sub(r'(?<=<g id=")page\d+,\d+_', "", svg)  # an old dot numbers a batch's pictures
    return with_words(svg).replace("<svg", f"<svg {_ROOT}", 1)


def size_of(svg: str) -> tuple[float, float]:
    """A picture's width and height, in points."""
    size = _SIZE.search(svg)
    assert size
    return float(size[1]), float(size[2])


def scaled(svg: str, scale: float) -> str:
    """The same picture, larger or smaller."""
    width, height = (length * scale for length in size_of(svg))
    return _SIZE.sub(f'width="{width:.0f}pt" height="{height:.0f}pt"', svg, count=1)


def fit_to_cell(svg: str) -> str:
    """The SVG, scaled down to a notebook's cell. Notebooks would cut a wide picture off."""
    return scaled(svg, min(1, max(_CELL / size_of(svg)[0], _LEAST_SCALE)))
