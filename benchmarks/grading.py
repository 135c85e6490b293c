"""Time `chalkgrad grade`, start to finish, on synthetic classes with two exercises.

    python benchmarks/grading.py [SIZE ...] [--adapter]

Half of the submissions are notebooks, with a Colab cell and a training loop. Half of each kind
have a mistake, which is then diagnosed.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chalkgrad.grading.example import submission

ASSIGNMENT = """
from chalkgrad.grading import Exercise

EXERCISES = [
    Exercise("affine", lambda x, w, b: x @ w + b, inputs=[(4, 3), (3, 5), (5,)]),
    Exercise("relu", lambda x: x.relu(), inputs=[(4, 5)]),
]
"""
WITH_ADAPTER = """
def affine(student, x, w, b):
    out, cache = student.affine_forward(x, w, b)
    return out, lambda dout: student.affine_backward(dout, cache)
""" + ASSIGNMENT.replace("(5,)])", "(5,)], adapter=affine)")
MISTAKES = [[], ["mean for sum"], [], ["no gate"]]


def time_class(size: int, assignment: str) -> list[tuple[float, float]]:
    """Clock and processor seconds to mark the class, and then to run with nothing to mark."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "assignment.py").write_text(assignment)
        (folder / "class").mkdir()
        for i in range(size):
            is_notebook = i % 8 >= 4
            path = folder / "class" / f"synthetic-{i:05}.{'ipynb' if is_notebook else 'py'}"
            path.write_text(submission(MISTAKES[i % 4], is_notebook))
        seconds = []
        for _ in range(2):
            start, cpu = time.perf_counter(), sum(os.times()[:4])
            command = [sys.executable, "-m", "chalkgrad", "grade", "assignment.py", "class"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds.append((time.perf_counter() - start, sum(os.times()[:4]) - cpu))
        with open(folder / "results" / "grades.csv", newline="", encoding="utf-8-sig") as file:
            totals = [row["total"] for row in csv.DictReader(file)]
    assert totals == ["1" if MISTAKES[i % 4] else "2" for i in range(size)], "wrong grades"
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time the grading of synthetic classes.")
    parser.add_argument("sizes", nargs="*", type=int, default=[200, 2000])
    parser.add_argument(
        "--adapter", action="store_true", help="mark one exercise through an adapter"
    )
    args = parser.parse_args()
    print("submissions  seconds  CPU seconds  again, with nothing to mark")
    for size in args.sizes:
        (first, cpu), (again, _) = time_class(size, WITH_ADAPTER if args.adapter else ASSIGNMENT)
        print(f"{size:>11}  {first:7.1f}  {cpu:11.1f}  {again:.1f} s", flush=True)
