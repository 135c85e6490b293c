"""Recurrent layers over whole sequences: stacked, and in one direction or in both."""

from functools import partial
from typing import Any, ClassVar

from ...autograd import InputError, ShapeError, Tensor, functions, ops
from ..functional import dropout
from .base import Recurrent, checked_nonlinearity
from .packing import PackedSequence, mirror, run_packed


class RNNBase(Recurrent):
    """`output, state = layer(input, state)`. The state starts at zero if none is given.

    The input is (steps, batch, input_size), or a PackedSequence. The output holds the top layer's
    h at each step: (steps, batch, directions * hidden_size). Each part of the state is
    (num_layers * directions, batch, hidden_size). The batch dimension may be left out.

    Args:
        num_layers: each layer reads the outputs of the one below.
        batch_first: the input and the output are (batch, steps, ...). The state does not change.
        dropout: applied between the layers, in training.
        bidirectional: each layer has a twin that reads the sequence from its end.
    """

    shown_unless: ClassVar[dict[str, Any]] = {
        "num_layers": 1,
        "bias": True,
        "batch_first": False,
        "dropout": 0,
        "bidirectional": False,
    }

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        if num_layers < 1:
            raise InputError(f"num_layers must be 1 or more, not {num_layers}.")
        if isinstance(dropout, bool) or not 0 <= dropout <= 1:
            raise InputError(f"dropout is a probability from 0 to 1, not {dropout}.")
        if proj_size:
            raise InputError("proj_size is not supported. Put an nn.Linear after the layer.")
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = float(dropout), bidirectional
        for layer in range(num_layers):
            suffixes = self._suffixes(layer)
            features = len(suffixes) * hidden_size if layer else input_size
            for suffix in suffixes:
                self._add_weights(suffix, features, device=device, dtype=dtype)
        self.reset_parameters()

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, PackedSequence):
            output, state = self._forward_packed(input, hx)
        else:
            output, state = self._forward_padded(input, hx)
        return output, tuple(state) if len(state) > 1 else state[0]

    def flatten_parameters(self) -> None:
        """On a GPU, PyTorch gathers the weights in one block. Here there is no need."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The weights and biases of each layer and direction."""
        suffixes = [suffix for layer in range(self.num_layers) for suffix in self._suffixes(layer)]
        return [[w for w in self._weights(suffix) if w is not None] for suffix in suffixes]

    @property
    def _flat_weights_names(self) -> list[str]:
        """Private in PyTorch too, but Dive into Deep Learning sets first weights through it."""
        return [name for name, _ in self._own("parameter")]

    def _forward_padded(self, x: Tensor, hx: Any) -> tuple[Tensor, list[Tensor]]:
        dims = ("batch", "steps") if self.batch_first else ("steps", "batch")
        self._check_input(x, dims, self._weights("_l0")[0].dtype)
        if x.ndim == 2:  # no batch
            first = [part[:, None] for part in self._start(hx, (), x.dtype)]
            output, last = self._through_layers(x[:, None], first)
            return output[:, 0], [part[:, 0] for part in last]
        x = x.transpose(0, 1) if self.batch_first else x
        output, last = self._through_layers(x, self._start(hx, x.shape[1:2], x.dtype))
        return output.transpose(0, 1) if self.batch_first else output, last

    def _forward_packed(self, x: PackedSequence, hx: Any) -> tuple[PackedSequence, list[Tensor]]:
        self._check_input(x.data, ("steps",), self._weights("_l0")[0].dtype)
        sizes = x.batch_sizes.tolist()
        first = self._start(hx, (sizes[0],), x.data.dtype)
        if x.sorted_indices is not None:
            first = [part[:, x.sorted_indices] for part in first]
        output, last = self._through_layers(x.data, first, sizes)
        if x.unsorted_indices is not None:
            last = [part[:, x.unsorted_indices] for part in last]
        return x._replace(data=output), last

    def _through_layers(
        self, x: Tensor, first: list[Tensor], batch_sizes: list[int] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The top layer's outputs, and the last state of all. With `batch_sizes`, x is packed."""
        if not len(x):
            raise ShapeError(f"this {self._kind} got a sequence of no steps. Leave empty ones out.")

        def reverse(x: Tensor) -> Tensor:
            return x[mirror(batch_sizes)] if batch_sizes else x.flip(0)

        run = partial(run_packed, self._run, batch_sizes) if batch_sizes else self._run
        ends = []  # the last state of each layer and direction so far, in the order of `first`
        for layer in range(self.num_layers):
            if layer and self.dropout:
                x = dropout(x, self.dropout, self.training)
            outputs = []
            for backwards, suffix in enumerate(self._suffixes(layer)):
                state = self._labelled([part[len(ends)] for part in first])
                output, end = run(reverse(x) if backwards else x, state, self._weights(suffix))
                outputs.append(reverse(output) if backwards else output)
                ends.append(end)
            x = functions.cat(outputs, -1) if self.bidirectional else outputs[0]
        return x, [functions.stack(parts) for parts in zip(*ends)]

    def _run(
        self, x: Tensor, state: list[Tensor], weights: list[Any]
    ) -> tuple[Tensor, list[Tensor]]:
        """One layer in one direction: its output at each step, and its last state."""
        raise NotImplementedError

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    def _start(self, hx: Any, batch: tuple[int, ...], dtype: Any) -> list[Tensor]:
        shape = (self.num_layers * len(self._suffixes(0)), *batch, self.hidden_size)
        mend = (
            "That is (num_layers * directions, batch, hidden_size), whatever batch_first is. "
            f"Does the input agree with batch_first={self.batch_first}? Is the last batch smaller?"
            if batch
            else "The input has no batch dimension: add one, or leave it out of the state too."
        )
        return self._first_state(hx, shape, dtype, mend)


class RNN(RNNBase):
    """At each step, h = tanh(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh).

    `nonlinearity` may be "relu" instead. See `RNNBase` for the shapes and the other options.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *options: Any,
        **named_options: Any,
    ) -> None:
        super().__init__(input_size, hidden_size, num_layers, *options, **named_options)
        self.nonlinearity = checked_nonlinearity(nonlinearity)

    def _run(
        self, x: Tensor, state: list[Tensor], weights: list[Any]
    ) -> tuple[Tensor, list[Tensor]]:
        output = ops.recurrent.rnn.rnn(x, *state, *weights, nonlinearity=self.nonlinearity)
        return output, [output[-1]]


class GRU(RNNBase):
    """Gated recurrent units: `output, h = gru(x, h)`. See `RNNBase` for shapes and options."""

    gates = 3

    def _run(
        self, x: Tensor, state: list[Tensor], weights: list[Any]
    ) -> tuple[Tensor, list[Tensor]]:
        output = ops.recurrent.gru.gru(x, *state, *weights)
        return output, [output[-1]]


class LSTM(RNNBase):
    """Long short-term memory. See `RNNBase` for shapes and options.

    >>> lstm = nn.LSTM(input_size=3, hidden_size=8, batch_first=True)
    >>> output, (h, c) = lstm(cg.randn(2, 5, 3))
    >>> output.shape, h.shape
    ((2, 5, 8), (1, 2, 8))
    """

    gates, state_names = 4, ("h", "c")

    def _run(
        self, x: Tensor, state: list[Tensor], weights: list[Any]
    ) -> tuple[Tensor, list[Tensor]]:
        each_h_then_c = ops.recurrent.lstm.lstm(x, *state, *weights)
        return each_h_then_c[:-1], [each_h_then_c[-2], each_h_then_c[-1]]
