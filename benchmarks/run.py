"""Time a training step under chalkgrad and its peers, and print the tables of docs/speed.md.

    pip install torch micrograd autograd mygrad matplotlib threadpoolctl
    python benchmarks/run.py [ROW ...] [--threads 1 2] [--rounds 3] [--chart docs/speed.svg]

Every engine runs in a process of its own, and the engines take turns. It needs Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import GFLOP
from threadpoolctl import threadpool_info

ROWS = {
    "P1": "embedding MLP, updated by hand",
    "P2": "layers and batch norm by hand",
    "P3": "RNN by hand, batch 1",
    "P4": "small GPT, training",
    "P5": "small GPT, sampling",
    "P6": "two convolutions on MNIST",
    "A": "scalar MLP, 64,000 ops",
    "A-chain": "scalar chain, 100,000 ops",
    "A-small": "scalar MLP, 2,600 ops",
    "B": "XOR, 2-4-1",
    "C1": "MLP 784-128-10",
    "C2": "MLP 784-1024-1024-10",
    "D": "LeNet-5",
    "E": "ResNet-20",
    "F": "LSTM, 50 steps",
    "G": "per-sample gradients",
}
ENGINES = {  # each with its heading, and the rows that it can do
    "torch": ("PyTorch", list(ROWS)),
    "chalkgrad": ("chalkgrad", list(ROWS)),
    "micrograd": ("micrograd", ["A", "A-chain", "A-small"]),
    "autograd": ("HIPS autograd", ["B", "C1", "C2", "F"]),
    "mygrad": ("MyGrad", ["B", "C1", "C2", "D", "F"]),
    "gemm": ("GEMM floor", list(GFLOP)),
}
PEERS = [engine for engine in ENGINES if engine != "chalkgrad"]


def run(engine, row, threads, folder):
    """One engine's figures for one row."""
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], threads)
    result = folder / f"{engine}.npz"
    result.unlink(missing_ok=True)
    command = [sys.executable, Path(__file__).with_name("measure.py"), engine, row, result]
    subprocess.run(command, env=os.environ | limits, check=True)
    return {name: float(value) for name, value in np.load(result).items()}


def check_gradients(engine, row, folder):
    """Stop unless this engine's first gradients are PyTorch's, as far as float32 allows."""
    got, expected = (np.load(folder / f"{name}.gradients.npz") for name in (engine, "torch"))
    # Rounding flips a few ReLUs in a deep network; PyTorch is as far from its own float64 result.
    tolerance = 3e-2 if row == "E" else 1e-4
    for name in expected:
        if not np.linalg.norm(got[name] - expected[name]) <= tolerance * np.linalg.norm(
            expected[name]
        ):
            raise SystemExit(f"{engine} and PyTorch disagree on gradient {name} of row {row}.")


def measure_row(row, threads, rounds, engines):
    """Each engine's best time and least memory over the rounds."""
    best = {}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(rounds):
            for engine in [name for name in engines if row in ENGINES[name][1]]:
                figures = run(engine, row, threads, Path(folder))
                if turn == 0 and engine != "gemm":
                    check_gradients(engine, row, Path(folder))
                so_far = best.get(engine, figures)
                best[engine] = {name: min(value, so_far[name]) for name, value in figures.items()}
    return best


def speed_up(figures, peer):
    """How many times faster chalkgrad is than a peer."""
    return figures[peer]["seconds"] / figures["chalkgrad"]["seconds"]


def table_line(row, figures):
    """One row of the Markdown table."""
    ours = figures["chalkgrad"]
    ratios = [f"{speed_up(figures, peer):.2f}" if peer in figures else "" for peer in PEERS]
    memory = f"{ours['megabytes']:.0f} / {figures['torch']['megabytes']:.0f}"
    cells = [f"{row}: {ROWS[row]}", f"{ours['seconds'] * 1e3:.3g}", *ratios, memory]
    return f"| {' | '.join(cells)} |"


def geometric_mean(results, programs):
    """Over PyTorch, of the programs or of the other rows. The scalar rows count as one."""
    families = {}
    for row, figures in results.items():
        if row.startswith("P") == programs:
            families.setdefault(row.partition("-")[0], []).append(speed_up(figures, "torch"))
    return statistics.geometric_mean([*map(statistics.geometric_mean, families.values())] or [1])


def draw_chart(results, path):
    """Bars of the speed-up over PyTorch, for each number of threads."""
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 6.5), layout="constrained")
    height = 0.8 / len(results)
    for i, ((threads, rows), colour) in enumerate(zip(results.items(), ["#0072B2", "#E69F00"])):
        ratios = np.array([speed_up(figures, "torch") for figures in rows.values()])
        places = np.arange(len(rows)) + (i + 0.5) * height - 0.4
        label = f"{threads} thread{'s' * (threads != '1')}"
        bars = axes.barh(places, ratios - 1, height, left=1, color=colour, label=label)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
        axes.set_yticks(range(len(rows)), [ROWS[row] for row in rows])
    axes.set(
        xscale="log", xlim=(0.4, 4.5), xlabel="speed-up over PyTorch eager (left of 1: slower)"
    )
    axes.set_xticks([0.5, 1, 2, 4], ["0.5", "1", "2", "4"])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(path, metadata={"Date": None})


def main():
    """Measure, and print a table for each number of threads."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=" ".join(ROWS))
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", default=PEERS[1:], help="besides PyTorch")
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    headings = ["Step", "ms", *(ENGINES[peer][0] for peer in PEERS), "MB, ours / PyTorch's"]
    print("NumPy's BLAS kernels:", threadpool_info()[0]["architecture"])
    results = {threads: {} for threads in args.threads}
    for threads, rows in results.items():
        print(f"\nThreads: {threads}\n\n| {' | '.join(headings)} |\n|---|{'--:|' * 7}")
        for row in args.rows:
            rows[row] = measure_row(row, threads, args.rounds, ["torch", "chalkgrad", *args.peers])
            print(table_line(row, rows[row]), flush=True)
        means = [geometric_mean(rows, programs) for programs in (True, False)]
        print("\nGeometric mean over PyTorch: {:.2f} on P, {:.2f} on the rest".format(*means))
    if args.chart:
        draw_chart(results, args.chart)


if __name__ == "__main__":
    main()
