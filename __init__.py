"""chalkgrad: an autograd engine for teaching, with PyTorch's names and PyTorch's answers."""

# ruff: noqa: F401, F403
from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from numpy import dtype, finfo, iinfo

from . import accelerator, autograd, backends, cuda, linalg
from .autograd.api.creation import (
    BoolTensor,
    ByteTensor,
    DoubleTensor,
    FloatTensor,
    IntTensor,
    LongTensor,
    arange,
    as_tensor,
    empty,
    empty_like,
    eye,
    from_numpy,
    full,
    full_like,
    is_floating_point,
    is_tensor,
    linspace,
    logspace,
    numel,
    ones,
    ones_like,
    tensor,
    zeros,
    zeros_like,
)
from .autograd.api.devices import device, set_default_device
from .autograd.api.functions import *
from .autograd.api.printing import set_printoptions
from .autograd.api.rng import Generator, default_generator, manual_seed
from .autograd.api.sampling import (
    bernoulli,
    get_rng_state,
    initial_seed,
    multinomial,
    normal,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
    seed,
    set_rng_state,
)
from .autograd.engine import Tensor
from .autograd.support.arrays import Size
from .autograd.support.dtypes import bool_ as bool
from .autograd.support.dtypes import (
    float16,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
)
from .autograd.support.dtypes import float16 as half
from .autograd.support.dtypes import float32 as float
from .autograd.support.dtypes import float64 as double
from .autograd.support.dtypes import int16 as short
from .autograd.support.dtypes import int32 as int
from .autograd.support.dtypes import int64 as long
from .autograd.support.errors import (
    ChalkgradError,
    DTypeError,
    GradientError,
    InputError,
    ShapeError,
)
from .autograd.support.memory import keep_freed_memory
from .autograd.support.modes import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from .autograd.support.threads import get_num_threads, set_num_threads
from .lazy import lazy_exports
from .pytorch import watch

__version__ = "0.1.0"

keep_freed_memory()

if TYPE_CHECKING:
    from . import datasets, distributions, func, nn, optim, utils, viz
    from .checker import (
        Report,
        check_backward,
        check_layer,
        check_loss,
        check_network,
        check_training,
        check_value,
        gradcheck,
    )
    from .checkpoint import load, save
    from .datasets import transforms
    from .nn import models
    from .nn.functional.convolution import conv1d, conv2d, convolve
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        packages=["datasets", "distributions", "func", "nn", "optim", "utils", "viz"],
        names={
            ".checker": "Report check_backward check_layer check_loss "
            "check_network check_training check_value gradcheck",
            ".nn.functional.convolution": "conv1d conv2d convolve",
            ".checkpoint": "load save",
        },
    )
    # PyTorch keeps these in `autograd`. They are set from here, since the checker builds on that.
    _CHECKS = "GradcheckError gradcheck gradgradcheck"
    autograd.__getattr__, autograd.__dir__ = lazy_exports(
        autograd.__name__, packages=[], names={"..checker.adapters.pytorch_names": _CHECKS}
    )
    autograd.__all__ += _CHECKS.split()
