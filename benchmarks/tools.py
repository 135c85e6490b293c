"""Time draw, explain, to_numpy and the commands, at a usual size and at ten times that.

Run it as `python benchmarks/tools.py`. Each figure is the best of three runs, by the wall clock.
"""

import subprocess
import sys
import tempfile
from functools import partial
from timeit import repeat

import chalkgrad as cg
from chalkgrad import nn, viz


def chain(ops: int):
    """A loop on scalars, and its inputs."""

    def fn(h):
        for _ in range(ops // 2):
            h = (h * 1.01).tanh()
        return h

    return fn, {"h": cg.tensor(0.5, requires_grad=True)}


def mlp(layers: int):
    """A network with its loss, and its inputs."""
    model, labels = nn.MLP([64] * layers + [10]), cg.randint(10, (32,))
    return lambda x: nn.functional.cross_entropy(model(x), labels), {"x": cg.randn(32, 64)}


TOOLS = {
    "draw": lambda fn, inputs: viz.draw(fn(**inputs)).svg,
    "explain": lambda fn, inputs: viz.explain(fn(**inputs)).text,
    "to_numpy": lambda fn, inputs: viz.to_numpy(fn, **inputs),
}
GRAPHS = [
    ("a chain", chain, 20, "ops"),
    ("a chain", chain, 2000, "ops"),
    ("an MLP", mlp, 3, "layers"),
]
COMMANDS = [
    ("explain, 3 terms", 3, lambda n: ["explain", "+".join(["tanh(w*x)"] * n), "w=2", "x=-1"]),
    ("draw, 3 terms", 3, lambda n: ["draw", "+".join(["tanh(w*x)"] * n), "w=2", "x=-1"]),
    ("worksheet, 30 students", 30, lambda n: ["worksheet", "--students", str(n)]),
]


def report(title: str, *runs) -> None:
    """One line, with the time of each run."""
    seconds = [min(repeat(run, "gc.enable()", number=1, repeat=3)) for run in runs]
    print(f"{title:36}" + "".join(f"{1000 * x:9.0f} ms" for x in seconds), flush=True)


def command(folder: str, words: list[str]) -> None:
    """Run `chalkgrad` in a new process, as a user does."""
    line = [sys.executable, "-m", "chalkgrad", *words]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)


if __name__ == "__main__":
    print(f"{'':36}{'usual':>12}{'ten times':>12}")
    for name, tool in TOOLS.items():
        for title, graph, size, unit in GRAPHS:
            runs = [partial(tool, *graph(n)) for n in (size, 10 * size)]
            report(f"{name}, {title} of {size:,} {unit}", *runs)
    with tempfile.TemporaryDirectory() as folder:
        report("chalkgrad --help", partial(command, folder, ["--help"]))
        for title, size, words in COMMANDS:
            runs = [partial(command, folder, words(n)) for n in (size, 10 * size)]
            report(f"chalkgrad {title}", *runs)
