"""Tools for a training loop: clipping gradients, parameters as one vector, padded sequences."""

from ...import_paths import stands_for_pytorch
from . import rnn
from .clipping import clip_grad_norm_, clip_grad_value_
from .vectors import parameters_to_vector, vector_to_parameters

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "rnn",
    "vector_to_parameters",
]

stands_for_pytorch(__name__)
