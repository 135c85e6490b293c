"""A NumPy function's arguments: the arrays in them, and whose gradient is whose."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...autograd import InputError
from ..arrays import is_array, is_float_array, is_torch, like, plain
from ..names import (
    argument_names,
    gradient_key,
    is_parameter_name,
    listing,
    name_among,
    parameters_of,
    required_by,
    target_rank,
)
from ..nesting import Path, leaves, rebuild
from ..subject import Array, ConventionError, Gradients, Variable

Wrt = int | str | Iterable[int | str] | None


class Arguments:
    """Takes the arguments apart into variables, and puts fresh copies together for each call."""

    def __init__(self, names: Sequence[str], inputs: Sequence[Any], wrt: Wrt) -> None:
        self.names, self.inputs = list(names), list(inputs)
        asked = [] if wrt is None else [wrt] if isinstance(wrt, int | str) else list(wrt)
        at = {key: p for p, name in enumerate(self.names) for key in (p, name)}
        self.wrt = None if wrt is None else [at[item] for item in asked if item in at]
        self.not_arguments = [item for item in asked if item not in at]  # perhaps an object's
        self._answered: list[int] = []  # the arguments that a gradient came back for
        self._find_variables()

    def _find_variables(self) -> None:
        self.variables: list[Variable] = []
        self.paths: list[Path] = []
        for path, leaf in leaves(self.inputs):
            if self._is_variable(path, leaf):
                name = name_among(self.names, path)
                self.variables.append(Variable(name, np.asarray(plain(leaf)), path[0]))
                self.paths.append(path)
        self.candidates = list(dict.fromkeys(path[0] for path in self.paths))
        for position in self.wrt or ():
            if position not in self.candidates:
                raise InputError(f"wrt names {self.names[position]}, which holds no real numbers.")
        self.unchecked: list[str] = []  # no gradient came back for these,
        self.forgotten: list[str] = []  # and these among them seem to need one

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: Any, wrt: Wrt) -> "Arguments":
        """Read `inputs`: a tuple or list of the arguments, a dict of them by name, or just one."""
        parameters = parameters_of(function)
        named = [
            i for i, p in enumerate(parameters) if isinstance(inputs, dict) and p.name in inputs
        ]
        if named and len(named) == len(inputs):
            parameters = parameters[: named[-1] + 1]
            if missing := [name for name in required_by(function) if name not in inputs]:
                raise InputError(f"inputs has no value for {listing(missing)}.")
            inputs = [inputs.get(p.name, p.default) for p in parameters]
        elif not isinstance(inputs, tuple | list):
            inputs = [inputs]
        return cls(argument_names(function, len(inputs)), inputs, wrt)

    def build(self, values: Sequence[Array], promote: bool = True) -> list[Any]:
        """Return the arguments with `values` in them, and copies of all else."""
        given = dict(leaves(self.inputs))
        at = {path: like(given[path], x, promote) for path, x in zip(self.paths, values)}
        # An object among the arguments may hold the same arrays, and then gets the new ones too.
        memo = {id(given[path]): x for path, x in at.items() if is_array(given[path])}

        def fresh(path: Path, leaf: Any) -> Any:
            if path in at:
                return at[path]
            if is_torch(leaf):
                return leaf.detach().clone()
            return leaf if callable(leaf) else copy.deepcopy(leaf, memo)

        return rebuild(self.inputs, fresh)

    def as_given(self, promote: bool) -> list[Any]:
        """Copies of the arguments, with the values that they came with."""
        return self.build([np.array(v.value, np.float64) for v in self.variables], promote)

    def match(self, returned: Any, *, of_loss: bool) -> Gradients:
        """Give each variable its gradient, out of whatever the backward pass returned."""
        if returned is None:
            raise ConventionError("The backward pass returned None. Is its return missing?")
        if isinstance(returned, tuple | list) and len(returned) == 1:
            returned = returned[0] if isinstance(returned[0], Mapping) else returned
        read = self._by_name if isinstance(returned, Mapping) else self._by_position
        return self.account_for(read(returned), of_loss=of_loss)

    def account_for(self, gradients: Gradients, *, of_loss: bool) -> Gradients:
        """Note which variables have no gradient among `gradients`, and return those."""
        left = [v for i, v in enumerate(self.variables) if i not in gradients]
        left = [variable for variable in left if not _is_setting(variable)]
        if self.wrt is not None:
            self.forgotten = [variable.name for variable in left if variable.position in self.wrt]
        else:
            self.unchecked = [variable.name for variable in left]
            self.forgotten = [variable.name for variable in left if not _is_data(variable, of_loss)]
        return gradients

    def widen(self) -> bool:
        """Whole numbers are taken for labels or sizes, until a gradient comes back for them.

        Return whether that has happened, so that there are more variables than before.
        """
        more = [p for p in self._answered if p not in self.candidates and _is_whole(self.inputs[p])]
        if self.wrt is not None or not more:
            return False
        self.wrt = [p for p in self._answered if p in self.candidates or p in more]
        self._find_variables()
        return True

    def _is_variable(self, path: Path, leaf: Any) -> bool:
        if is_float_array(leaf):
            return True
        is_float = isinstance(leaf, float | np.floating)
        if self.wrt is None:
            # A float in a dict is a setting such as eps, not a parameter.
            return is_float and all(isinstance(key, int) for key in path)
        return path[0] in self.wrt and (is_float or (_is_whole(leaf) and len(path) == 1))

    def _by_name(self, returned: Any) -> Gradients:
        names = [*self.names, *(variable.name for variable in self.variables)]
        inside = {path[0] for path in self.paths if len(path) > 1}
        self._answered = [
            p
            for p, name in enumerate(self.names)
            if p in inside or _follow(returned, (name,), names) is not None
        ]
        gradients = {}
        for i, (variable, path) in enumerate(zip(self.variables, self.paths)):
            if self.wrt is not None and path[0] not in self.wrt:
                continue
            # Either {"dW1": ...} for params["W1"], or {"params": {"W1": ...}}.
            found = _follow(returned, (self.names[path[0]], *path[1:]), names)
            if found is None and len(path) > 1:
                found = _follow(returned, path[1:], names)
            is_parameter = len(path) > 1 and not _is_statistic(variable)
            if found is not None or self.wrt is not None or is_parameter:
                gradients[i] = found
        if all(found is None for found in gradients.values()):
            raise ConventionError(
                f"The gradients came back under the keys {listing([repr(k) for k in returned])}, "
                f"which match none of {listing([v.name for v in self.variables])}."
            )
        return gradients

    def _by_position(self, returned: Any) -> Gradients:
        returned = list(returned) if isinstance(returned, tuple | list) else [returned]
        wanted = self.candidates if self.wrt is None else self.wrt
        holder = self._holder(returned, wanted)
        if holder is None and len(wanted) < len(returned) <= len(self.inputs):
            self._answered = [p for p, gradient in enumerate(returned) if gradient is not None]
        if holder is not None:
            by_position = {holder: returned}
        elif len(returned) == len(wanted) or self._leads(returned):
            by_position = dict(zip(wanted, returned))
        elif len(returned) == len(self.inputs):
            by_position = dict(enumerate(returned))
        elif self.wrt is None and len(returned) < len(wanted):
            by_position = dict(zip(self._likeliest(returned), returned))
        elif len(wanted) < len(returned) == len(self.candidates):
            by_position = dict(zip(self.candidates, returned))
        else:
            names = listing([self.names[position] for position in wanted])
            raise ConventionError(
                f"Expected one gradient for each of {names}, but {len(returned)} came back."
            )
        gradients, names = {}, [variable.name for variable in self.variables]
        for i, path in enumerate(self.paths):
            if path[0] in wanted and path[0] in by_position:
                found = _follow(by_position[path[0]], path[1:], names)
                is_setting = self.wrt is None and self.variables[i].value.ndim == 0
                if found is not None or not is_setting:
                    gradients[i] = found
        return gradients

    def _holder(self, returned: list[Any], wanted: list[int]) -> int | None:
        """The argument that is a list of parameters, if `returned` is the list of its gradients."""
        lists = [p for p in wanted if isinstance(self.inputs[p], list | tuple)]
        if len(lists) != 1 or len(self.inputs[lists[0]]) != len(returned):
            return None
        place = wanted.index(lists[0])
        one_each = len(returned) == len(wanted) and isinstance(returned[place], list | tuple)
        nested = isinstance(self.inputs[lists[0]][0], list | tuple)
        return None if one_each and not (nested and len(wanted) == 1) else lists[0]

    def _leads(self, returned: list[Any]) -> bool:
        """Whether the gradients for `wrt` come first, and more that is no gradient after them."""

        def fit(positions: Sequence[int]) -> bool:
            return all(_form(self.inputs[p]) == _form(g) for p, g in zip(positions, returned))

        all_came = any(
            len(returned) == len(positions) and fit(positions)
            for positions in (self.candidates, range(len(self.inputs)))
        )
        is_longer = self.wrt is not None and 0 < len(self.wrt) < len(returned)
        return (
            is_longer
            and not all_came
            and all(g is not None for g in returned)
            and fit(self.wrt or ())
        )

    def _likeliest(self, returned: list[Any]) -> list[int]:
        """With fewer gradients than inputs, go by their shapes, and take a loss's target last."""
        ranked = sorted(self.candidates, key=lambda p: target_rank(self.names[p]))
        found: list[int] = []
        for gradient in returned:
            free = (p for p in ranked if p not in found)
            found += [p for p in free if _form(self.inputs[p]) == _form(gradient)][:1]
        return found if len(found) == len(returned) else ranked


def _form(thing: Any) -> list[Any]:
    return [np.shape(plain(leaf)) for _, leaf in leaves(thing)]


def _is_whole(thing: Any) -> bool:
    thing = plain(thing)
    return isinstance(thing, Array | int | np.integer) and np.asarray(thing).dtype.kind in "iu"


def _is_statistic(variable: Variable) -> bool:
    """An array in a dict of parameters needs a gradient. Batch norm's running averages do not."""
    return variable.name.startswith(("running", "moving"))


def _is_setting(variable: Variable) -> bool:
    """Plain numbers are settings, as is a `beta` that is one. But a single neuron's `b` is not."""
    is_number = variable.value.ndim == 0 and variable.name.lower() not in ("w", "b", "bias")
    return is_number or _is_statistic(variable)


def _is_data(variable: Variable, of_loss: bool) -> bool:
    """Whether an array may well go without a gradient: a loss's examples and targets, or a mask."""
    is_mask = "mask" in variable.name.lower()
    return (of_loss or is_mask) and not is_parameter_name(variable.name)


def _follow(gradients: Any, path: Path, names: Sequence[str]) -> Any:
    """Go down `path` in the gradients, where "W1" may be spelt "dW1". None if it leads nowhere."""
    for key in path:
        if isinstance(gradients, Mapping):
            gradients = gradients.get(gradient_key(gradients, str(key), names))
        elif isinstance(key, int) and isinstance(gradients, list | tuple | Array):
            gradients = gradients[key] if key < len(gradients) else None
        else:
            return None
    return gradients
