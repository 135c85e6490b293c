"""PyTorch's own samples for its operators, with its answers, and how ours compare with them."""

import itertools
import warnings
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import chalkgrad as cg

DTYPES = ("float64", "int64", "bool")
BINARY = "supports_two_python_scalars"  # only the binary ops have this attribute
MANY = 50  # integer or boolean samples for one operator, at most
FEW = 3  # samples for an alias, a method or an in-place form, which share the function's code

# PyTorch raises for these, and we give the right answer: see docs/differences.md.
ALLOWED = {
    "multinomial": "only supports floating-point dtypes",
    "nn.functional.max_pool1d": "Expected 2D or 3D",  # no channels
    "nn.functional.conv1d": "should be the same",  # mixed dtypes
    "nn.functional.conv2d": "should be the same",
}

# Their values are random or unspecified, so only shapes and dtypes are compared.
UNSPECIFIED = {
    "bernoulli", "empty", "empty_like", "multinomial", "new_empty", "normal", "rand_like",
    "randint", "randint_like", "randn", "randn_like", "uniform",
    "nn.functional.dropout", "nn.functional.dropout2d", "nn.functional.dropout3d",
}  # fmt: skip


class Stored(NamedTuple):
    """A tensor that belongs to neither engine."""

    array: np.ndarray
    requires_grad: bool


class Constant(NamedTuple):
    """A name that each engine has its own value for, such as `float32`."""

    name: str


class Call(NamedTuple):
    operator: str
    path: str  # such as "nn.functional.relu" or "Tensor.add_"
    args: tuple
    kwargs: dict
    expected: Any = None  # the results and the gradients, or None where PyTorch raises

    def __str__(self):
        def brief(x):
            return f"<{x.array.dtype}{list(x.array.shape)}>" if isinstance(x, Stored) else x

        return f"{self.path}{converted(self.args, brief)} {converted(self.kwargs, brief)}"


def converted(value, convert):
    if isinstance(value, dict):
        return {key: converted(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, Stored | Constant):
        return (list if isinstance(value, list) else tuple)(converted(x, convert) for x in value)
    return convert(value)


def find(engine, path):
    return reduce(lambda owner, name: getattr(owner, name, None), path.split("."), engine)


def run(engine, call):
    """The call's results, and its inputs' gradients for a random upstream gradient."""
    leaves = []

    def load(x):
        if isinstance(x, Stored):
            tensor = engine.tensor(x.array.copy(), requires_grad=x.requires_grad)
            leaves.extend([tensor] * x.requires_grad)
            return tensor.clone() if call.path.endswith("_") else tensor
        return getattr(engine, x.name) if isinstance(x, Constant) else x

    function = find(engine, call.path)
    args, kwargs = converted((call.args, call.kwargs), load)
    result = (function if callable(function) else function.__get__)(*args, **kwargs)
    results = list(result) if isinstance(result, list | tuple) else [result]
    if call.operator == "topk" and not results[0].is_floating_point():
        del results[1]  # the integer samples have ties, and PyTorch leaves their order open
    if call.operator.endswith("svd"):  # the vectors' signs are open, but their product is not
        U, S, V = results
        V, rank = V.mT if "linalg" in call.path else V, S.shape[-1]
        results = [
            S,
            U[..., :rank] * S[..., None, :] @ V[..., :rank].mT,
            U.detach().mT @ U.detach(),
        ]
    tensors = [x for x in results if isinstance(x, engine.Tensor)]
    values = [np.array(x.detach().numpy() if isinstance(x, engine.Tensor) else x) for x in results]
    ends, random = [x for x in tensors if x.requires_grad], np.random.default_rng(0)
    if ends and not is_random(call):
        upstream = [engine.tensor(random.normal(size=x.shape), dtype=x.dtype) for x in ends]
        engine.autograd.backward(ends, upstream)
    grads = [(engine.zeros_like(x) if x.grad is None else x.grad).numpy() for x in leaves]
    return values, grads


def is_random(call):
    return call.operator in UNSPECIFIED or bool(call.kwargs.get("dropout_p"))


def verdict(call):
    """One of "agrees", "refused", "wrong" and "crashes", and the details."""
    try:
        with warnings.catch_warnings(action="ignore"):
            found = run(cg, call)
    except Exception as error:
        if call.expected is None:
            return "agrees", ""
        return "refused" if isinstance(error, cg.ChalkgradError) else "crashes", repr(error)
    if call.expected is None:
        return "wrong", "PyTorch raises"
    for what, ours, theirs in zip(("result", "gradient"), found, call.expected):
        if [(x.dtype, x.shape) for x in ours] != [(x.dtype, x.shape) for x in theirs]:
            return "wrong", f"{what}: {[(x.dtype, x.shape) for x in (*ours, *theirs)]}"
        for a, b in zip(ours, theirs):
            if not is_random(call) and not close(a, b, single=_is_single_precision(call)):
                return "wrong", f"{what}: {a.ravel()[:6]}, not {b.ravel()[:6]}"
    return "agrees", ""


def _is_single_precision(call):
    if call.operator == "nn.functional.hardsigmoid":
        return True  # PyTorch's slope is 1/6 in float32, whatever the dtype
    return any(x.dtype == np.float32 for x in call.expected[0])


def close(a, b, single):
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    tolerance = 1e-3 if a.dtype == np.float16 else 1e-5 if single or a.itemsize == 4 else 1e-9
    return np.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True)


def calls(torch):
    """Every sample of every operator that chalkgrad has a name for."""
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_utils import set_rng_seed

    for info in op_db:
        names = [info.name, *(alias.name for alias in info.aliases)]
        paths = [path for name in names for path in (name, f"Tensor.{name}", f"Tensor.{name}_")]
        paths = [p for p in paths if find(cg, p) is not None and _is_operator(torch, p)]
        if not paths:
            continue
        # The samples come from `sample_inputs_func`, since `sample_inputs` takes twice as long.
        set_rng_seed(0)
        for dtype in (getattr(torch, name) for name in DTYPES):
            if info.supports_dtype(dtype, "cpu"):
                needs_grad = dtype.is_floating_point and info.supports_autograd
                samples = list(info.sample_inputs_func(info, "cpu", dtype, needs_grad))
                if not dtype.is_floating_point:  # these repeat the shapes and options of the floats
                    samples = samples[:: len(samples) // MANY + 1]
                for path in paths:
                    for sample in itertools.islice(samples, None if path == paths[0] else FEW):
                        call = _answered(torch, info, path, sample)
                        if call and call.expected:
                            yield call
        for error in info.error_inputs_func(info, "cpu") if info.error_inputs_func else ():
            call = _answered(torch, info, paths[0], error.sample_input)
            allowed = info.name in ALLOWED and ALLOWED[info.name] in str(error.error_regex)
            if paths[0].startswith("Tensor.") and not torch.is_tensor(error.sample_input.input):
                continue  # a plain number has no tensor methods to call
            if call and not call.expected and not allowed:
                yield _with_numbers_allowed(torch, call) if hasattr(info, BINARY) else call


def _with_numbers_allowed(torch, call):
    """Our binary ops take a plain number on either side, and answer as for a 0-d tensor."""
    if call.path in ("max", "min") and type(call.args[1]) is int:  # that is a dim
        return call
    args = tuple(Stored(np.array(x), False) if type(x) is int else x for x in call.args)
    return call._replace(expected=_answer(torch, call._replace(args=args)))


def _is_operator(torch, path):
    found = find(torch, path)
    return found is not None and not isinstance(found, torch.dtype)


def _answered(torch, info, path, sample):
    """The sample as a Call, or None if it holds what chalkgrad lacks, such as complex numbers."""

    def store(x):
        if isinstance(x, torch.Tensor):
            store(x.dtype)
            return Stored(x.detach().numpy().copy(), x.requires_grad)
        if isinstance(x, torch.dtype):
            name = str(x).removeprefix("torch.")
            if not hasattr(cg, name):
                raise TypeError(name)
            return Constant(name)
        if isinstance(x, complex | torch.memory_format | torch.layout):
            raise TypeError(x)
        return str(x) if isinstance(x, torch.device) else x

    args = (sample.input, *sample.args)
    if path in ("where", "einsum"):  # their samples hold the first two arguments the other way
        args = (args[1], args[0], *args[2:]) if len(args) > 1 else args
    try:
        call = Call(info.name, path, *converted((args, sample.kwargs), store))
    except (TypeError, ValueError):  # NumPy has at most 64 dimensions
        return None
    if info.name in ("sort", "argsort") and len(args) < 2:
        call.kwargs["stable"] = True  # ours always is, and PyTorch's order is otherwise open
    return call._replace(expected=_answer(torch, call))


def _answer(torch, call):
    try:
        with warnings.catch_warnings(action="ignore"):
            return run(torch, call)
    except Exception:
        return None
