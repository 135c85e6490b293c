"""Plots with matplotlib. Each takes an `ax`, or makes one, and returns it."""

from .convolution import animate_convolution, plot_convolution
from .images import plot_feature_maps, plot_filters
from .planes import plot_decision_boundary, plot_paths
from .training import plot_gradients, plot_losses

__all__ = [
    "animate_convolution",
    "plot_convolution",
    "plot_decision_boundary",
    "plot_feature_maps",
    "plot_filters",
    "plot_gradients",
    "plot_losses",
    "plot_paths",
]
