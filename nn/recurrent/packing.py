"""Batches of sequences that differ in length: `nn.utils.rnn`.

Padding makes them one tensor, but a recurrent layer would read the padding too. Packing leaves it
out: with the longest sequence first, it lists step 0 of each sequence, then step 1 of each that
has one, and so on.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ...autograd import InputError, ShapeError, Tensor, creation, functions, tensor


class PackedSequence(NamedTuple):
    """The steps of all sequences as rows, and how many sequences are still going at each step."""

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None = None  # where each sequence stood before they were sorted
    unsorted_indices: Tensor | None = None

    def to(self, *args: Any, **kwargs: Any) -> "PackedSequence":
        """The same sequences, with `data` converted as by `Tensor.to`."""
        return self._replace(data=self.data.to(*args, **kwargs))


def pad_sequence(
    sequences: Sequence[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Sequences (steps, ...) as one tensor (most steps, batch, ...), the short ones filled up."""
    if padding_side not in ("left", "right"):
        raise InputError(f"padding_side must be 'left' or 'right', not {padding_side!r}.")
    if not len(sequences):
        raise InputError("there are no sequences to pad.")
    lengths = np.array([len(sequence) for sequence in sequences])
    real = np.arange(lengths.max()) < lengths[:, None]
    real = real if padding_side == "right" else real[:, ::-1]
    padded = _spread(functions.cat(list(sequences)), real, padding_value)
    return padded if batch_first else padded.transpose(0, 1).contiguous()


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Take the first `lengths[i]` steps of each sequence i in a padded batch."""
    input = input.transpose(0, 1) if batch_first else input
    lengths = np.array([int(length) for length in lengths])
    if lengths.shape != input.shape[1:2] or not 1 <= lengths.min() <= lengths.max() <= len(input):
        raise ShapeError(
            f"for (steps, batch) = {input.shape[:2]}, each sequence needs a length from 1 to "
            f"{len(input)}, but the lengths are {lengths}. Is batch_first={batch_first} right?"
        )
    if enforce_sorted and (np.diff(lengths) > 0).any():
        raise InputError("the lengths do not go from long to short. Pass enforce_sorted=False.")
    order = np.argsort(-lengths, kind="stable")
    steps, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
    orders = () if enforce_sorted else (tensor(order), tensor(np.argsort(order)))
    return PackedSequence(input[steps, order[ranks]], tensor(np.bincount(steps)), *orders)


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of sequences."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The reverse of `pack_padded_sequence`: the padded batch, and the lengths."""
    sizes = sequence.batch_sizes.tolist()
    if total_length is not None:
        if total_length < len(sizes):
            raise InputError(f"total_length must be at least {len(sizes)}, the longest length.")
        sizes += [0] * (total_length - len(sizes))
    real = _real_steps(sizes)
    padded, lengths = _spread(sequence.data, real, padding_value), tensor(real.sum(0))
    if sequence.unsorted_indices is not None:
        padded, lengths = padded[:, sequence.unsorted_indices], lengths[sequence.unsorted_indices]
    return padded.transpose(0, 1) if batch_first else padded, lengths


def run_packed(
    run: Callable[..., Any], batch_sizes: list[int], rows: Tensor, state: list[Tensor], weights: Any
) -> tuple[Tensor, list[Tensor]]:
    """`run` a layer over packed rows. Until the next sequence ends, they are an ordinary batch."""
    outputs, finished, start = [], [], 0
    for batch, steps in groupby(batch_sizes):
        stop = start + batch * len(list(steps))
        finished.append([part[batch:] for part in state])
        stretch = rows[start:stop].reshape(-1, batch, rows.shape[1])
        output, state = run(stretch, [part[:batch] for part in state], weights)
        outputs.append(output.flatten(0, 1))
        start = stop
    return functions.cat(outputs), [
        functions.cat(parts) for parts in zip(state, *reversed(finished))
    ]


def mirror(batch_sizes: list[int]) -> np.ndarray:
    """The order of packed rows in which each sequence runs from its own end to its start."""
    real = _real_steps(batch_sizes)
    steps, ranks = np.nonzero(real)
    first_row = np.cumsum([0, *batch_sizes])
    return first_row[real.sum(0)[ranks] - 1 - steps] + ranks


def _real_steps(batch_sizes: list[int]) -> np.ndarray:
    """A mask (steps, batch) of what is not padding."""
    return np.arange(batch_sizes[0]) < np.array(batch_sizes)[:, None]


def _spread(rows: Tensor, real: np.ndarray, padding_value: float) -> Tensor:
    """The rows, in order, at the places where `real` is true, and padding at the others."""
    padded = creation.full((*real.shape, *rows.shape[1:]), padding_value, dtype=rows.dtype)
    padded[np.nonzero(real)] = rows
    return padded
