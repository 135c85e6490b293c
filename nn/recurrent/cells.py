"""One time step as a module, for programs that write the loop over time themselves."""

from typing import Any, ClassVar

from ...autograd import Tensor, ops
from .base import Recurrent, checked_nonlinearity


class RNNCellBase(Recurrent):
    """A cell takes an input (batch, input_size) and a state, and returns the next state.

    Each part of the state is (batch, hidden_size), and starts at zero if none is given.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, device=device, dtype=dtype)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        weights = self._weights("")
        self._check_input(input, ("batch",), weights[0].dtype)
        shape = (*input.shape[:-1], self.hidden_size)
        state = self._first_state(hx, shape, input.dtype, "It has a row for each row of the input.")
        if input.ndim == 1:  # no batch
            state = self._step(input[None], *[part[None] for part in state], *weights)
            state = [part[0] for part in state]
        else:
            state = self._step(input, *state, *weights)
        return tuple(state) if len(state) > 1 else state[0]

    def _step(self, *inputs: Any) -> list[Tensor]:
        raise NotImplementedError


class RNNCell(RNNCellBase):
    """h = tanh(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh), or with "relu"."""

    shown_unless: ClassVar[dict[str, Any]] = {"bias": True, "nonlinearity": "tanh"}

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = checked_nonlinearity(nonlinearity)

    def _step(self, *inputs: Any) -> list[Tensor]:
        return [ops.recurrent.rnn.rnn_cell(*inputs, nonlinearity=self.nonlinearity)]


class GRUCell(RNNCellBase):
    """One step of a GRU: `h = cell(x, h)`."""

    gates = 3

    def _step(self, *inputs: Any) -> list[Tensor]:
        return [ops.recurrent.gru.gru_cell(*inputs)]


class LSTMCell(RNNCellBase):
    """One step of an LSTM: `h, c = cell(x, (h, c))`."""

    gates, state_names = 4, ("h", "c")

    def _step(self, *inputs: Any) -> list[Tensor]:
        state = ops.recurrent.lstm.lstm_cell(*inputs)
        return [state[0], state[1]]
