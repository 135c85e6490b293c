"""A table of learned vectors, one for each token."""

from typing import Any, Self

from ...autograd import ShapeError, Tensor
from .. import init
from ..functional.embedding import embedding, padding_row
from ..module import Module
from ..parameter import Parameter, blank


class Embedding(Module):
    """Turns each integer token into its row of `weight`. Row `padding_idx` starts at 0 and stays.

    >>> nn.Embedding(100, 8)(cg.tensor([[5, 17, 5]])).shape
    (1, 3, 8)
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_row(padding_idx, num_embeddings)
        self.weight = blank(num_embeddings, embedding_dim, device=device, dtype=dtype)
        self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls, embeddings: Tensor, freeze: bool = True, padding_idx: int | None = None
    ) -> Self:
        """An embedding with the given rows, which are not trained unless `freeze` is false."""
        if embeddings.ndim != 2:
            raise ShapeError(f"embeddings must have a row a token, not shape {embeddings.shape}.")
        layer = cls(embeddings.shape[0], embeddings.shape[1], padding_idx)
        layer.weight = Parameter(embeddings, requires_grad=not freeze)
        return layer

    def reset_parameters(self) -> None:
        """Draw new vectors from the standard normal distribution."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight.data[self.padding_idx])

    def forward(self, input: Tensor) -> Tensor:
        return embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        return f"{self.num_embeddings}, {self.embedding_dim}{padding}"
