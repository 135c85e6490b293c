"""Rows for linear layers, activations, embeddings, attention and losses."""

from chalkgrad.autograd.ops.activations import normal_cdf

from .row import Row, labels, mask, positive, unit


def row(name, *inputs, label="", **options):
    """A row for `nn.functional.<name>(*inputs, **options)`."""

    def call(T, *tensors):
        return getattr(T.nn.functional, name)(*tensors, **options)

    settings = [f"{key}={value}" for key, value in options.items()]
    return Row(" ".join(["F." + name, *label.split(), *settings]), call, *inputs)


def wide(*shape):
    return lambda rng: 4 * rng.normal(size=shape)


def signs(*shape):
    return lambda rng: rng.choice([-1, 1], shape)


def constant(T, like, *values):
    return T.tensor(values, dtype=like.dtype)


def F(T):
    return T.nn.functional


ACTIVATIONS = """elu gelu glu hardswish hardtanh leaky_relu logsigmoid mish relu6 selu
silu softplus softsign normalize""".split()  # noqa: SIM905

ROWS = [
    row("linear", (4, 3), (2, 3), (2,)),
    row("linear", (3,), (2, 3), (2,), label="vector"),
    row("linear", (2, 4, 3), (2, 3), (2,), label="stack"),
    row("linear", (4, 3), (2, 3), label="without bias"),
    *(row(name, wide(3, 4)) for name in ACTIVATIONS),
    Row(
        "normal_cdf",
        lambda T, x: normal_cdf(x),
        wide(3, 2),
        oracle=lambda T, x: T.special.ndtr(x),
    ),
    row("gelu", (), label="scalar"),
    row("gelu", wide(3, 4), approximate="tanh"),
    row("elu", (3, 4), alpha=0.5),
    row("leaky_relu", (3, 4), negative_slope=0.3),
    row("softplus", (3, 4), beta=2, threshold=1),
    row("prelu", (2, 3, 2), (3,)),
    row("prelu", (2, 3), (1,), label="one slope"),
    row("embedding", labels(4, 2, 3), (4, 2)),
    Row(
        "F.embedding padded",
        lambda T, i, w: F(T).embedding(i, w, padding_idx=1) * (i != 1).unsqueeze(-1),
        labels(3, 6),
        (3, 2),
    ),
    Row("F.one_hot", lambda T, x, i: x * F(T).one_hot(i, 3), (4, 3), labels(3, 4)),
    row("scaled_dot_product_attention", (2, 3, 2), (2, 4, 2), (2, 4, 3)),
    row("scaled_dot_product_attention", (3, 2), (3, 2), (3, 2), is_causal=True, scale=0.4),
    row("scaled_dot_product_attention", (4, 2), (2, 2), (2, 2), mask(4, 2), label="masked"),
    row("cross_entropy", (3,), labels(3), label="one sample"),
    row("cross_entropy", (2, 3, 2), labels(3, 2, 2), label="pixels"),
    row("cross_entropy", (4, 3), unit(4, 3), label="probabilities", label_smoothing=0.2),
    row("cross_entropy", (8, 3), labels(3, 8), ignore_index=1, label_smoothing=0.1),
    Row(
        "F.cross_entropy weighted",
        lambda T, z, y: F(T).cross_entropy(z, y, constant(T, z, 1, 2, 0.5)),
        (4, 3),
        labels(3, 4),
    ),
    row("nll_loss", (4, 3), labels(3, 4)),
    row("multi_margin_loss", (4, 3), labels(3, 4)),
    row("multi_margin_loss", (4, 3), labels(3, 4), p=2, margin=0.5),
    *(
        row(name, *inputs, reduction=reduction)
        for reduction in ("mean", "sum", "none")
        for name, *inputs in [
            ("cross_entropy", (4, 3), labels(3, 4)),
            ("mse_loss", (3, 2), (3, 2)),
            ("binary_cross_entropy", unit(3, 2), unit(3, 2)),
            ("binary_cross_entropy_with_logits", wide(3, 2), unit(3, 2)),
        ]
    ),
    row("l1_loss", (3, 2), (3, 2)),
    row("smooth_l1_loss", (3, 2), (3, 2), beta=0.7),
    row("huber_loss", (3, 2), (3, 2), delta=1.2),
    row("kl_div", (3, 2), positive(3, 2), reduction="batchmean"),
    row("cosine_similarity", (3, 1, 2), (4, 2), dim=-1),
    row("triplet_margin_loss", (3, 2), (3, 2), (3, 2), swap=True),
    row("margin_ranking_loss", (4,), (4,), signs(4), margin=0.5),
    row("cosine_embedding_loss", (4, 3), (4, 3), signs(4), margin=-0.2),
]
