"""Pack an adapter for the child, with the helpers that it calls and with no reference."""

import base64
import io
import types
from collections.abc import Sequence
from typing import Any

from .exercise import Exercise


def pack_all(exercises: Sequence[Exercise], modules: Sequence[types.ModuleType]) -> dict[str, str]:
    """The teacher's functions that run beside the student's code, by their exercise's name.

    The child cannot import the teacher's `modules`, so what comes from them is packed whole.
    """
    if not (adapted := [each for each in exercises if each.adapter or each.engine]):
        return {}
    import cloudpickle

    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return {each.name: _pack(each, exercises) for each in adapted}
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _pack(exercise: Exercise, exercises: Sequence[Exercise]) -> str:
    import cloudpickle

    # A scalar engine is marked by running the expression itself, which holds no gradient.
    function = exercise.reference if exercise.engine else exercise.adapter
    references = [each.reference for each in exercises if not each.engine]
    who = "the reference of a scalar engine" if exercise.engine else "the adapter"

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            is_module = isinstance(obj, types.ModuleType)
            home = obj.__name__ if is_module else getattr(obj, "__module__", None)
            if str(home).partition(".")[0] == "chalkgrad" and "chalkgrad" not in exercise.allow:
                raise TypeError("it uses chalkgrad")
            if obj is not function and any(obj is each for each in references):
                raise TypeError("it leads to a reference")
            return super().reducer_override(obj)

    packed = io.BytesIO()
    try:
        Packer(packed).dump(function)
    except Exception as error:
        raise exercise.error(
            f"{who} cannot run beside a student's code: {error}. It may use NumPy, plain data and "
            "helpers of yours that do the same."
        ) from None
    return base64.b64encode(packed.getvalue()).decode()
