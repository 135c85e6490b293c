"""The engine: Tensors, the graph that they record, and the backward pass through it."""

# Users get the names in `__all__`. The rest are all that chalkgrad's other packages may use.
# ruff: noqa: F401, I001

# Tensors, the ops, and PyTorch's functions
from .engine import Node, Op, Tensor, wrap
from . import functional, kernels, ops
from .api import creation, functions, memory_order, rng, tensor as _methods
from .api.backward import backward, grad, gradients_at
from .api.creation import Variable, as_tensor, tensor
from .api.devices import check_device
from .api.extending import op
from .api.function import Function
from .api.hooks import RemovableHandle
from .api.rng import Generator, default_generator, manual_seed
from .api.sampling import multinomial, rand, randn, randperm
from .support import bounds, dtypes, missing
from .support.dtypes import as_dtype, get_default_dtype
from .support.modes import Scope, enable_grad, mode, no_grad, set_grad_enabled
from .support.threads import get_num_threads

# Giving a tensor new data
from .inplace.views import lend, share
from .inplace.writes import rebind, update

# Messages
from .support.errors import ChalkgradError, DTypeError, GradientError, InputError, ShapeError
from .support.provenance import Named, is_ours, named, user_frame

# Watching the engine at work, as `viz` does
from .engine import chain_rule, fit, walk
from .graph import history, leaf
from .inplace import indexing
from .inplace.patches import ARRAY, Index, Patch, add_at, dense
from .support.arrays import SMALL, Array, Deferred, Outline, shape_of
from .support.broadcasting import broadcast_axes
from .support.modes import Recording, Trace, tracing
from .support.promotion import is_operand
from .support.rules import Plan

__all__ = [
    "Function",
    "Variable",
    "backward",
    "enable_grad",
    "functional",
    "grad",
    "no_grad",
    "op",
    "set_grad_enabled",
]
