"""What the data sets share: each is a tensor of inputs and one of labels, chosen by `train`."""

from typing import TypeAlias

import numpy as np

from ..autograd import InputError, Tensor, get_default_dtype, wrap

Examples: TypeAlias = tuple[Tensor, Tensor]


def as_floats(values: np.ndarray, largest: int = 1) -> Tensor:
    """`values / largest`, in the default dtype."""
    return wrap(np.divide(values, largest, dtype=get_default_dtype(), order="C"))


def as_examples(inputs: np.ndarray, labels: np.ndarray, largest: int = 1) -> Examples:
    """Inputs as floats, with `largest` scaled to 1, and labels as class indices."""
    return as_floats(inputs, largest), wrap(labels.astype(np.int64))


def is_training(train: bool) -> bool:
    """`train`, checked: the word "test" would count as True, and give the training set."""
    if train not in (True, False):
        raise InputError(
            f"train must be True or False, not {train!r}. For the test set, pass train=False."
        )
    return train
