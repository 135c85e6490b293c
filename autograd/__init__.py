"""The engine: Tensors, the graph that they record, and the backward pass through it."""

from . import functional
from . import kernels as kernels
from .api import functions as functions
from .api import rng as rng
from .api.backward import backward as backward
from .api.backward import grad as grad
from .api.backward import gradients_at as gradients_at
from .api.creation import chosen as chosen
from .api.creation import empty as empty
from .api.creation import full as full
from .api.creation import ones as ones
from .api.creation import tensor as tensor
from .api.creation import zeros as zeros
from .api.devices import check_device as check_device
from .api.extending import op as op
from .api.function import Function as Function
from .api.hooks import RemovableHandle as RemovableHandle
from .api.rng import Generator as Generator
from .api.rng import default_generator as default_generator
from .api.rng import manual_seed as manual_seed
from .api.sampling import rand as rand
from .api.sampling import randperm as randperm
from .api.tensor import TensorMethods as TensorMethods
from .engine import Node as Node
from .engine import Op as Op
from .engine import Tensor as Tensor
from .engine import chain_rule as chain_rule
from .engine import fit as fit
from .engine import walk as walk
from .engine import wrap as wrap
from .graph import history as history
from .graph import leaf as leaf
from .handle import Handle as Handle
from .inplace.patches import Patch as Patch
from .inplace.patches import dense as dense
from .inplace.views import lend as lend
from .inplace.views import share as share
from .inplace.writes import rebind as rebind
from .inplace.writes import update as update
from .support import dtypes as dtypes
from .support.arrays import SMALL as SMALL
from .support.arrays import Array as Array
from .support.arrays import Deferred as Deferred
from .support.arrays import Outline as Outline
from .support.arrays import shape_of as shape_of
from .support.dtypes import as_dtype as as_dtype
from .support.dtypes import get_default_dtype as get_default_dtype
from .support.errors import ChalkgradError as ChalkgradError
from .support.errors import DTypeError as DTypeError
from .support.errors import GradientError as GradientError
from .support.errors import InputError as InputError
from .support.errors import ShapeError as ShapeError
from .support.modes import Recording as Recording
from .support.modes import Scope as Scope
from .support.modes import Trace as Trace
from .support.modes import enable_grad as enable_grad
from .support.modes import mode as mode
from .support.modes import no_grad as no_grad
from .support.modes import set_grad_enabled as set_grad_enabled
from .support.modes import tracing as tracing
from .support.promotion import is_operand as is_operand
from .support.provenance import Named as Named
from .support.provenance import is_ours as is_ours
from .support.provenance import named as named
from .support.provenance import user_frame as user_frame
from .support.rules import Plan as Plan

__all__ = [
    "Function",
    "backward",
    "enable_grad",
    "functional",
    "grad",
    "no_grad",
    "op",
    "set_grad_enabled",
]
