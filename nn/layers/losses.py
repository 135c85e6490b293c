"""Losses as modules: each keeps its settings, and hands them to the function of `functional`."""

from ...autograd import DTypeError, Tensor
from ..functional import classification, distances, regression
from ..functional.size_average import takes_size_average
from .settings import Configured


class _Loss(Configured):
    def __init__(self, **settings: object) -> None:
        super().__init__(**settings)
        # Weights are buffers, so that `double()` converts them and `state_dict()` saves them.
        for name in ("weight", "pos_weight"):
            if name in settings:
                if not isinstance(settings[name], Tensor | None):
                    raise DTypeError(f"a loss's {name} is a tensor. Wrap it in tensor(...).")
                self._buffers[name] = settings[name]

    def extra_repr(self) -> str:
        return ""


class CrossEntropyLoss(_Loss):
    """The loss for choosing one class of many, from raw scores. See `functional.cross_entropy`."""

    @takes_size_average
    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(
            weight=weight,
            ignore_index=ignore_index,
            reduction=reduction,
            label_smoothing=label_smoothing,
        )

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.cross_entropy(
            input,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )


class NLLLoss(_Loss):
    """Cross-entropy, for a model that ends in `LogSoftmax`."""

    @takes_size_average
    def __init__(
        self, weight: Tensor | None = None, *, ignore_index: int = -100, reduction: str = "mean"
    ) -> None:
        super().__init__(weight=weight, ignore_index=ignore_index, reduction=reduction)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.nll_loss(input, target, **self._settings())


class MultiMarginLoss(_Loss):
    """The multi-class hinge (SVM) loss."""

    @takes_size_average
    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        *,
        reduction: str = "mean",
    ) -> None:
        super().__init__(p=p, margin=margin, weight=weight, reduction=reduction)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.multi_margin_loss(input, target, **self._settings())


class BCELoss(_Loss):
    """The loss for yes-or-no answers, from probabilities."""

    @takes_size_average
    def __init__(self, weight: Tensor | None = None, *, reduction: str = "mean") -> None:
        super().__init__(weight=weight, reduction=reduction)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.binary_cross_entropy(input, target, **self._settings())


class BCEWithLogitsLoss(_Loss):
    """The loss for yes-or-no answers, from raw scores. It is safer than a sigmoid and `BCELoss`."""

    @takes_size_average
    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
    ) -> None:
        super().__init__(weight=weight, reduction=reduction, pos_weight=pos_weight)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.binary_cross_entropy_with_logits(input, target, **self._settings())


class KLDivLoss(_Loss):
    """How far log-probabilities are from a target distribution."""

    @takes_size_average
    def __init__(self, *, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__(reduction=reduction, log_target=log_target)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return classification.kl_div(input, target, **self._settings())


class MSELoss(_Loss):
    """The mean squared error."""

    @takes_size_average
    def __init__(self, *, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return regression.mse_loss(input, target, reduction=self.reduction)


class L1Loss(_Loss):
    """The mean absolute error."""

    @takes_size_average
    def __init__(self, *, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return regression.l1_loss(input, target, **self._settings())


class SmoothL1Loss(_Loss):
    """The absolute error, with its corner rounded off within `beta` of 0."""

    @takes_size_average
    def __init__(self, *, reduction: str = "mean", beta: float = 1.0) -> None:
        super().__init__(reduction=reduction, beta=beta)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return regression.smooth_l1_loss(input, target, **self._settings())


class HuberLoss(_Loss):
    """Half the squared error up to `delta`, and a straight line beyond."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction=reduction, delta=delta)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return regression.huber_loss(input, target, **self._settings())


class TripletMarginLoss(_Loss):
    """Asks each anchor to be nearer to its positive than to its negative."""

    @takes_size_average
    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        eps: float = 1e-6,
        swap: bool = False,
        *,
        reduction: str = "mean",
    ) -> None:
        super().__init__(margin=margin, p=p, eps=eps, swap=swap, reduction=reduction)

    def forward(self, anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        return distances.triplet_margin_loss(anchor, positive, negative, **self._settings())


class MarginRankingLoss(_Loss):
    """Asks `input1` to be the larger where the target is 1, and the smaller where it is -1."""

    @takes_size_average
    def __init__(self, margin: float = 0.0, *, reduction: str = "mean") -> None:
        super().__init__(margin=margin, reduction=reduction)

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return distances.margin_ranking_loss(input1, input2, target, **self._settings())


class CosineEmbeddingLoss(_Loss):
    """Asks two vectors to point the same way where the target is 1, and apart where it is -1."""

    @takes_size_average
    def __init__(self, margin: float = 0.0, *, reduction: str = "mean") -> None:
        super().__init__(margin=margin, reduction=reduction)

    def forward(self, input1: Tensor, input2: Tensor, target: Tensor) -> Tensor:
        return distances.cosine_embedding_loss(input1, input2, target, **self._settings())


class CosineSimilarity(_Loss):
    """The cosine of the angle between each pair of vectors."""

    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        super().__init__(dim=dim, eps=eps)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return distances.cosine_similarity(x1, x2, **self._settings())


class PairwiseDistance(_Loss):
    """The distance between each pair of rows."""

    def __init__(self, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> None:
        super().__init__(p=p, eps=eps, keepdim=keepdim)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return distances.pairwise_distance(x1, x2, **self._settings())
