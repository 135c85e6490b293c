"""`chalkgrad demo`: the whole job on real data. Train, check, draw, explain, catch a bug."""

import argparse
import runpy
import textwrap
from pathlib import Path

import numpy as np

from .. import datasets, nn, optim, viz
from ..autograd import Tensor, manual_seed, no_grad, randperm
from ..checker import check_backward, gradcheck
from ..files import write_atomically
from ..nn.functional import cross_entropy

STUDENTS_FILE = '''\
"""A linear layer as a student writes it in NumPy, with a bug planted by `chalkgrad demo`."""


def affine_forward(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    dx = dout @ w.T
    dw = x.T @ dout
    db = dout.mean(axis=0)
    return dx, dw, db
'''


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "--out", type=Path, default=Path("chalkgrad-demo"), help="the folder for what it writes"
    )


def run(args: argparse.Namespace) -> int:
    """Run the demo. The exit code is 1 if a check does not turn out as it should."""
    args.out.mkdir(parents=True, exist_ok=True)
    manual_seed(0)
    model = nn.MLP([64, 100, 10], activation="relu")
    images, labels = datasets.digits(train=True)
    images = images.flatten(1)

    print(f"1. Train a 64-100-10 network on {len(images):,} handwritten digits of 8x8 pixels.")
    train(model, images, labels)
    test_images, test_labels = datasets.digits(train=False)
    with no_grad():
        right = model(test_images.flatten(1)).argmax(1) == test_labels
    print(f"   Accuracy on {len(right)} held-out images: {right.float().mean():.1%}")

    print("\n2. Check its gradients against finite differences.")
    x, y = images[:4], labels[:4]
    report = gradcheck(lambda: cross_entropy(model(x), y))
    print(textwrap.indent(str(report), "   "))

    print("\n3. Draw one backward pass, and explain it step by step.")
    model.zero_grad()
    logits = model(x)
    loss = cross_entropy(logits, y)
    x.name, y.name, logits.name, loss.name = "x", "y", "logits", "loss"
    loss.backward()
    steps = viz.explain(loss)
    for name, made in [("steps.txt", steps), ("steps.html", steps), ("graph.svg", viz.draw(loss))]:
        made.save(args.out / name)
        print(f"   Wrote {args.out / name}")

    print("\n4. Diagnose a student's backward pass, in which a bug has been planted.")
    path = write_atomically(args.out / "planted_bug.py", STUDENTS_FILE)
    print(f"   Wrote {path}")
    student = runpy.run_path(str(path.resolve()))
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in [(4, 5), (5, 3), (3,)]]
    diagnosis = check_backward(student["affine_forward"], student["affine_backward"], arrays)
    print(textwrap.indent(str(diagnosis), "   "))
    return 0 if report.ok and not diagnosis.ok else 1


def train(model: nn.Module, images: Tensor, labels: Tensor, epochs: int = 40) -> None:
    """Minibatch gradient descent with momentum."""
    optimizer = optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=1e-4)
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in randperm(len(images)).split(32):
            optimizer.zero_grad()
            loss = cross_entropy(model(images[batch]), labels[batch])
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        if epoch == 1 or epoch % 10 == 0:
            print(f"   epoch {epoch:2}   loss {total / len(images):.4f}")
