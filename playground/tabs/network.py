"""The Network tab: a small classifier that trains a few steps for each frame of the page."""

import math
import re
import time
from typing import Any

import numpy as np

from ... import datasets, nn, optim
from ...autograd import InputError, Recording, Tensor, wrap
from ...viz.explaining import Stepper, explain
from ...viz.network.placing import MOST_ROWS
from ...viz.numbers import format_number, norm
from .formula import read_rate

MOST_LAYERS, MOST_NEURONS = 10, 32
REACH = 2.6  # the picture shows the plane from −REACH to REACH
SIDE = 48  # the boundary is worked out on a grid of so many points a side
FRAME = 0.04  # seconds: the longest that training may keep the page waiting
_CURVE = 200  # points of the loss curve


class Training:
    """Gradient descent on all the points at once. The same settings give the same run."""

    def __init__(self, data: str, layers: str, activation: str, rate: str) -> None:
        self.x, self.y = _points(data)
        self.model = nn.MLP([2, *_widths(layers), 1], activation)
        self.linears = [layer for layer in self.model if isinstance(layer, nn.Linear)]
        # LeCun's start, or He's for a ReLU. NumPy's own generator makes it the same for everyone.
        random, gain = np.random.default_rng(1), 2 if activation == "relu" else 1
        for layer in self.linears:
            weights = random.normal(0, math.sqrt(gain / layer.in_features), layer.weight.shape)
            layer.weight.data.copy_(wrap(weights))
            layer.bias.data.copy_(wrap(random.normal(0, 0.1, layer.out_features)))
        self.optimizer = optim.SGD(self.model.parameters(), lr=read_rate(rate))
        self.losses: list[float] = []
        self._backward()

    @property
    def steps(self) -> int:
        return len(self.losses) - 1

    @property
    def diverged(self) -> bool:
        return not math.isfinite(self.losses[-1])

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(self.model(x), y)

    def step(self) -> None:
        """Update first. So the loss and the gradients are always those of the present weights."""
        self.optimizer.step()
        self._backward()

    def _backward(self) -> None:
        self.optimizer.zero_grad()
        loss = self.loss(self.x, self.y)
        loss.backward()
        self.losses.append(loss.item())

    def frame(self) -> dict[str, Any]:
        """All that the page draws."""
        axis = (np.arange(SIDE, dtype=np.float32) + 0.5) * (2 * REACH / SIDE) - REACH
        grid = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
        with Recording(False):
            percent = 100 * self.model(wrap(grid)).sigmoid().numpy()
            right = (self.model(self.x).numpy() > 0) == self.y.numpy()
        sizes = [norm(layer.weight.grad) for layer in self.linears]
        curve = np.linspace(0, self.steps, _CURVE).round().astype(int)
        return {
            "steps": self.steps,
            "diverged": self.diverged,
            "loss": format_number(self.losses[-1]),
            "right": f"{right.mean():.0%}",
            "curve": np.nan_to_num([self.losses[step] for step in curve]).tolist(),
            "gradients": [[float(np.nan_to_num(size)), format_number(size, 2)] for size in sizes],
            "boundary": np.nan_to_num(percent, nan=50).round().astype(int).ravel().tolist(),
            "points": (self.x.numpy().astype(float) / REACH).round(3).tolist(),
            "labels": self.y.numpy().ravel().astype(int).tolist(),
        }


class NetworkTab:
    """It keeps one run going, and starts again when the settings change."""

    def __init__(self) -> None:
        self.settings: dict[str, str] | None = None

    def train(self, until: int = 0, **settings: str) -> dict[str, Any]:
        """Train towards step `until`, for at most one frame's time."""
        with np.errstate(all="ignore"):
            if settings != self.settings or until < self.run.steps:
                self.run, self.settings = Training(**settings), settings
            deadline = time.perf_counter() + FRAME
            while self.run.steps < until and not self.run.diverged:
                self.run.step()
                if time.perf_counter() > deadline:
                    break
            return self.run.frame()

    def explain_point(self, point: int) -> dict[str, str]:
        """The stepper for one point's own loss. The first point is number 1."""
        run = self.run
        if not 1 <= point <= len(run.x):
            raise InputError(f"the points are numbered from 1 to {len(run.x)}.")
        x, y = (wrap(data.numpy()[point - 1].copy()) for data in (run.x, run.y))
        is_narrow = all(layer.out_features <= MOST_ROWS for layer in run.linears)
        steps = explain(run.loss, x, y, detail="neurons" if is_narrow else "layers")
        assert steps[0].scene
        return {"page": Stepper(steps, steps[0].scene, quiz=False, overview=True).html}


def _points(data: str) -> tuple[Tensor, Tensor]:
    """The points, centred and scaled, and a column of their labels."""
    makers = {
        "xor": datasets.xor,
        "moons": lambda: datasets.moons(120, seed=0),
        "spirals": lambda: datasets.spirals(160, classes=2, seed=0),
    }
    if data not in makers:
        raise InputError(f"the data must be one of {', '.join(makers)}.")
    x, y = (tensor.numpy().astype(np.float32) for tensor in makers[data]())
    return wrap((x - x.mean(axis=0)) / x.std(axis=0)), wrap(y[:, None])


def _widths(layers: str) -> list[int]:
    words = layers.replace(",", " ").split()
    fine = all(re.fullmatch("[1-9][0-9]?", word) and int(word) <= MOST_NEURONS for word in words)
    if not fine or len(words) > MOST_LAYERS:
        raise InputError(
            f"give the neurons of each hidden layer, such as 4 4: up to {MOST_LAYERS} layers, "
            f"of 1 to {MOST_NEURONS} neurons."
        )
    return list(map(int, words))
