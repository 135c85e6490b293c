"""Time the pictures, the explanations and the commands, at a usual size and at ten times that.

Run it as `python benchmarks/tools.py [WORD ...]`.
Each figure is the best of three runs, by the wall clock.
"""

import subprocess
import sys
import tempfile
from functools import partial
from timeit import repeat

import chalkgrad as cg
from chalkgrad import checker, nn, viz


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
SCRIPT = """import numpy as np
x, y = np.random.randn({rows}, 20), np.random.randn({rows}, 1)
W, V = np.random.randn(20, 16) / 4, np.random.randn(16, 1) / 4
for step in range(1000):
    h = np.tanh(x @ W)
    out = h @ V
    loss = ((out - y) ** 2).mean()
    dout = 2 * (out - y) / len(x)
    dh = dout @ V.T
    V -= 0.1 * h.T @ dout
    W -= 0.1 * x.T @ dh
"""  # the slope of tanh is missing, so the check goes on to look for the line


def torch_picture(layers: int) -> str:
    """Draw PyTorch's own model."""
    import torch

    parts = [x for _ in range(layers) for x in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
    return viz.draw(torch.nn.Sequential(*parts), torch.randn(32, 64)).svg


def slides(folder: str, ops: int) -> None:
    """Write a chain's explanation as a deck."""
    fn, inputs = chain(ops)
    viz.explain(fn(**inputs)).save(f"{folder}/deck.pptx")


def script_check(rows: int) -> None:
    """Find the wrong line of a script."""
    assert checker.check_script(SCRIPT.format(rows=rows), "net.py").line


def report(title: str, *runs) -> None:
    """One line, with the time of each run."""
    if not any(word in title for word in sys.argv[1:] or [""]):
        return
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
        report("draw, a torch MLP of 3 layers", *(partial(torch_picture, n) for n in (3, 30)))
        report("slides, a chain of 4 ops", *(partial(slides, folder, n) for n in (4, 40)))
        report("check, a wrong script, 100 rows", *(partial(script_check, n) for n in (100, 1000)))
        report("chalkgrad --help", partial(command, folder, ["--help"]))
        for title, size, words in COMMANDS:
            runs = [partial(command, folder, words(n)) for n in (size, 10 * size)]
            report(f"chalkgrad {title}", *runs)
