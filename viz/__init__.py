"""Seeing backprop: drawings, explanations and plots. Each part is imported on first use."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .debugging import NanReport, Summary, find_nan, summary
    from .drawing import Drawing, draw
    from .explaining import Explanation, Step, Stepper, explain
    from .network import draw_network
    from .plots import (
        animate_convolution,
        plot_convolution,
        plot_decision_boundary,
        plot_feature_maps,
        plot_filters,
        plot_gradients,
        plot_losses,
        plot_paths,
    )
    from .source import Source, to_numpy
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        packages=[],
        names={
            ".drawing": "Drawing draw",
            ".explaining": "Explanation Step Stepper explain",
            ".network": "draw_network",
            ".debugging": "NanReport Summary find_nan summary",
            ".plots": "animate_convolution plot_convolution plot_decision_boundary "
            "plot_feature_maps plot_filters plot_gradients plot_losses plot_paths",
            ".source": "Source to_numpy",
        },
    )
