"""Time what a course builds against PyTorch on one thread: whole steps, layers, losses, optimizers.

python benchmarks/models.py [WORD ...]      only the rows whose names hold one of the words
"""

import sys
from functools import partial

from ops import speed_up
from workloads.networks import adam, perceptrons

BATCHES = (1, 32, 256)
IMAGES, ROWS = (16, 16, 16), (256,)  # the shape of one sample

# Each makes a network of `nn`. It reads samples of the given shape: numbers, or tokens below 27.
MODELS = {
    "softmax regression": ((784,), lambda nn: [nn.Linear(784, 100)]),
    "MLP": ((784,), lambda nn: [perceptrons(nn, [784, 256, 100], nn.ReLU)]),
    "CNN": (
        (1, 28, 28),
        lambda nn: [*stage(nn, 1, 6), *stage(nn, 6, 16), nn.Flatten(), nn.Linear(256, 100)],
    ),
    "separable CNN": ((3, 16, 16), lambda nn: separable(nn)),
    "CNN with overlapping pools": ((3, 32, 32), lambda nn: overlapping(nn)),
    "autoencoder": ((1, 28, 28), lambda nn: autoencoder(nn)),
    "MLP with ELU": ((20,), lambda nn: [perceptrons(nn, [20, 64, 64, 100], nn.ELU)]),
    "bigram": ([64], lambda nn: [nn.Embedding(27, 27), nn.Flatten(0, 1)]),
    "word embedding": ([4], lambda nn: [nn.Embedding(5000, 64), nn.Flatten(), nn.Linear(256, 100)]),
    **{
        f"{kind} on {steps} tokens": (
            [steps],
            lambda nn, kind=kind: reader(nn, recurrent(nn, kind)),
        )
        for kind, steps in [("RNN", 30), ("GRU", 30), ("LSTM", 30), ("LSTM", 100)]
    },
    "LSTMCell in a loop": ([20], lambda nn: reader(nn, by_cell(nn))),
    "RNN by hand": ([20], lambda nn: reader(nn, by_hand(nn))),
    "transformer": ([16], lambda nn: reader(nn, encoder(nn), 32)),
}
LAYERS = [  # the shape of a sample, the class, and its arguments
    (IMAGES, "Conv2d", 16, 16, 3, {"padding": 1}),
    (IMAGES, "Conv2d", 16, 32, 3, {"stride": 2}),
    (IMAGES, "Conv2d", 16, 32, 1, {}),
    ((3, 32, 32), "Conv2d", 3, 16, 7, {"stride": 2, "padding": 3}),
    (IMAGES, "Conv2d", 16, 16, 3, {"dilation": 2}),
    (IMAGES, "Conv2d", 16, 16, 3, {"groups": 4}),
    (IMAGES, "Conv2d", 16, 16, 3, {"groups": 16}),
    (IMAGES, "MaxPool2d", 3, {"stride": 2}),
    (IMAGES, "AvgPool2d", 3, {"stride": 2}),
    (IMAGES, "BatchNorm2d", 16, {}),
    (ROWS, "Linear", 256, 256, {}),
    (ROWS, "LayerNorm", 256, {}),
    *[((16, 128), name, {}) for name in ("Dropout", "GELU", "GLU", "SiLU", "ELU", "LeakyReLU")],
]
LOSSES = [  # the class, its options, and what it compares 100 scores with
    ("CrossEntropyLoss", {}, "labels"),
    ("CrossEntropyLoss", {"ignore_index": 0}, "labels"),
    ("CrossEntropyLoss", {"label_smoothing": 0.1}, "labels"),
    ("CrossEntropyLoss", {}, "probabilities"),
    *[(name, {}, "labels") for name in ("NLLLoss", "MultiMarginLoss")],
    *[(name, {}, "probabilities") for name in ("BCELoss", "BCEWithLogitsLoss")],
    *[(name, {}, "probabilities") for name in ("MSELoss", "L1Loss", "HuberLoss")],
    ("KLDivLoss", {"reduction": "batchmean"}, "probabilities"),
]
OPTIMIZERS = [
    ("SGD", {"momentum": 0.9}),
    *[(name, {}) for name in ("SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta")],
]


def stage(nn, inputs, outputs):
    """A stage of LeNet."""
    return nn.Conv2d(inputs, outputs, 5), nn.ReLU(), nn.MaxPool2d(2)


def separable(nn):
    """Two blocks of a MobileNet: each filters every channel by itself, then mixes the channels."""
    layers = [nn.Conv2d(3, 16, 3, padding=1)]
    for width in (16, 32):
        depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        for conv in (depthwise, nn.Conv2d(width, 2 * width, 1)):
            layers += [conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU()]
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 100)]


def overlapping(nn):
    """A small network in AlexNet's manner."""
    first = nn.Conv2d(3, 32, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2)
    second = nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2)
    return [*first, *second, nn.Flatten(), nn.Dropout(), nn.Linear(576, 100)]


def autoencoder(nn):
    """Strided convolutions down and transposed ones up, as in a GAN. Each pixel is a score."""
    down = nn.Conv2d(1, 16, 4, 2, 1), nn.LeakyReLU(), nn.Conv2d(16, 32, 4, 2, 1), nn.LeakyReLU()
    up = nn.ConvTranspose2d(32, 16, 4, 2, 1), nn.ReLU(), nn.ConvTranspose2d(16, 1, 4, 2, 1)
    return [*down, *up, nn.Flatten()]


def looping(nn, step, **layers):
    """A module that takes `step(module, x, state) -> (h, state)` through time, in Python."""

    class Loop(nn.ModuleDict):
        def forward(self, x):
            state = None
            for x_t in x.unbind(1):
                h, state = step(self, x_t, state)
            return h[:, None]

    return Loop(layers)


def by_cell(nn):
    """An LSTM whose loop the program writes."""

    def step(layers, x, state):
        state = layers["cell"](x, state)
        return state[0], state

    return looping(nn, step, cell=nn.LSTMCell(32, 64))


def by_hand(nn):
    """An RNN made of linear layers."""

    def step(layers, x, h):
        h = (layers["x"](x) + (0 if h is None else layers["h"](h))).tanh()
        return h, h

    return looping(nn, step, x=nn.Linear(32, 64), h=nn.Linear(64, 64))


def recurrent(nn, kind):
    """A recurrent layer that returns only its outputs."""
    layer = getattr(nn, kind)(32, 64, batch_first=True)
    layer.register_forward_hook(lambda layer, inputs, result: result[0])
    return layer


def encoder(nn):
    """Two transformer blocks."""
    block = nn.TransformerEncoderLayer(32, 4, 128, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(block, 2, enable_nested_tensor=False)


def reader(nn, middle, width=64):
    """A language model around `middle`: a row of scores for each token."""
    return [nn.Embedding(27, 32), middle, nn.Flatten(0, 1), nn.Linear(width, 100)]


def model_step(name, use, T, batch):
    """A step of training, of inference, or of training with a penalty on the gradient."""
    shape, layers = MODELS[name]
    model = T.nn.Sequential(*layers(T.nn)).train(use != "inference")
    x = T.randint(27, (batch, *shape)) if isinstance(shape, list) else T.randn(batch, *shape)
    y, optimizer = T.randint(27, (len(model(x)),)), adam(T)(model.parameters())

    def step():
        optimizer.zero_grad()
        loss = T.nn.functional.cross_entropy(model(x), y)
        if use == "second derivative":
            loss = (
                T.autograd.grad(loss, next(model.parameters()), create_graph=True)[0] ** 2
            ).sum()
        loss.backward()
        optimizer.step()

    return T.no_grad()(lambda: model(x)) if use == "inference" else step


def there_and_back(T, module, x, *others):
    """A module's forward and backward passes."""
    upstream = T.rand_like(module(x.requires_grad_(), *others))
    return lambda: T.autograd.grad(module(x, *others), [x, *module.parameters()], upstream)


def layer_step(row, T, batch):
    """One layer, forward and backward."""
    shape, name, *arguments, options = row
    return there_and_back(T, getattr(T.nn, name)(*arguments, **options), T.randn(batch, *shape))


def loss_step(name, options, target, T, batch):
    """One loss, forward and backward, on ten rows of scores for each sample."""
    x, probabilities = T.randn(2, 10 * batch, 100).softmax(-1)
    y = T.arange(10 * batch) % 100 if target == "labels" else probabilities
    return there_and_back(T, getattr(T.nn, name)(**options), x.clone(), y)


def optimizer_step(name, options, T, batch):
    """An optimizer's step alone, on a linear layer with 4,096 weights for each sample."""
    layer = T.nn.Linear(64, 64 * batch)
    layer(T.randn(8, 64)).sum().backward()
    optimizer = getattr(T.optim, name)(layer.parameters(), lr=1e-6, **options)
    return optimizer.step


def epoch(by_hand, T, batch):
    """Eight shuffled batches from a DataLoader."""
    x, y = T.randn(8 * batch, 1, 28, 28), T.arange(8 * batch)

    class Pairs(T.utils.data.Dataset):
        def __len__(self):
            return len(x)

        def __getitem__(self, i):
            return x[i], y[i]

    data = Pairs() if by_hand else T.utils.data.TensorDataset(x, y)
    return partial(list, T.utils.data.DataLoader(data, batch, shuffle=True))


def call(name, *arguments):
    """A row's name: how a program would make the module."""
    *given, options = arguments
    return f"{name}({', '.join([*map(str, given), *(f'{k}={v}' for k, v in options.items())])})"


TABLE = {  # each takes the engine and the batch size, and gives the function to time
    **{
        f"{m}, {use}": partial(model_step, m, use)
        for use in ("training", "inference")
        for m in MODELS
    },
    **{
        f"{m}, second derivative": partial(model_step, m, "second derivative")
        for m in ("MLP", "CNN", "GRU on 30 tokens", "LSTM on 30 tokens")
    },
    **{call(*row[1:]): partial(layer_step, row) for row in LAYERS},
    **{f"{call(*row[:2])} on {row[2]}": partial(loss_step, *row) for row in LOSSES},
    **{call(*row): partial(optimizer_step, *row) for row in OPTIMIZERS},
    "DataLoader, TensorDataset": partial(epoch, False),
    "DataLoader, a Dataset by hand": partial(epoch, True),
}


def main():
    """Print each row's speed-up over PyTorch."""
    print(f"| | {' | '.join(f'batch {n}' for n in BATCHES)} |\n|---|{'--:|' * len(BATCHES)}")
    for name, make in TABLE.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            ratios = [speed_up(partial(make, batch=n), 0.03) for n in BATCHES]
            print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main()
