"""Programs as courses write them: by hand, with small tensors and many ops.

`T` is chalkgrad or torch. The data is random, and learning rates are tiny, so that every step does
the same work.
"""

import numpy as np

from .job import Job, batch, weights
from .networks import seeded, training

LETTERS = 27


def tokens(T, below, *shape):
    """Whole numbers that are the same in every process."""
    return T.tensor(np.random.default_rng(len(shape)).integers(0, below, shape))


def leaves(T, *shapes):
    """Parameters that the program keeps in variables of its own."""
    return [T.tensor(values, requires_grad=True) for values in weights(shapes)]


def updated_by_hand(T, parameters, loss):
    """A step with no optimizer. `loss()` draws its own batch; `loss(0)` takes a fixed one."""

    def gradients():
        loss(0).backward()
        return [p.grad.numpy().copy() for p in parameters]

    def step():
        value = loss()
        for p in parameters:
            p.grad = None
        value.backward()
        for p in parameters:
            p.data += -1e-5 * p.grad
        return value.item()

    return Job(gradients, step)


def rows(T, count, start):
    """A batch of 32 row numbers."""
    return T.randint(0, count, (32,)) if start is None else T.arange(start, start + 32)


def embedding_mlp(T):
    """The next letter from the last three."""
    X, Y = tokens(T, LETTERS, 20_000, 3), tokens(T, LETTERS, 20_000)
    parameters = leaves(T, (LETTERS, 10), (30, 200), (200,), (200, LETTERS), (LETTERS,))
    C, W1, b1, W2, b2 = parameters

    def loss(start=None):
        chosen = rows(T, len(X), start)
        hidden = T.tanh(C[X[chosen]].view(-1, 30) @ W1 + b1)
        return T.nn.functional.cross_entropy(hidden @ W2 + b2, Y[chosen])

    return updated_by_hand(T, parameters, loss)


def layers_by_hand(T):
    """A tree of layers over eight letters, with batch norm written out."""
    X, Y = tokens(T, LETTERS, 20_000, 8), tokens(T, LETTERS, 20_000)
    C, head, *Ws = leaves(T, (LETTERS, 24), (128, LETTERS), (48, 128), (256, 128), (256, 128))

    class Norm:
        def __init__(self):
            self.gain, self.shift = (
                T.ones(128, requires_grad=True),
                T.zeros(128, requires_grad=True),
            )
            self.mean, self.var = T.zeros(128), T.ones(128)

        def __call__(self, x):
            mean, var = x.mean((0, 1), keepdim=True), x.var((0, 1), keepdim=True)
            with T.no_grad():
                self.mean, self.var = 0.9 * self.mean + 0.1 * mean, 0.9 * self.var + 0.1 * var
            return self.gain * ((x - mean) / T.sqrt(var + 1e-5)) + self.shift

    norms = [Norm() for _ in Ws]

    def loss(start=None):
        chosen = rows(T, len(X), start)
        x = C[X[chosen]]
        for W, norm in zip(Ws, norms):
            size, length, width = x.shape
            x = T.tanh(norm(x.view(size, length // 2, 2 * width) @ W))
        return T.nn.functional.cross_entropy(x.squeeze(1) @ head, Y[chosen])

    own = [p for norm in norms for p in (norm.gain, norm.shift)]
    return updated_by_hand(T, [C, head, *Ws, *own], loss)


def letter_rnn(T):
    """A word's language, read one letter at a time at a batch of 1."""
    nn = T.nn

    class Cell(nn.Module):
        def __init__(self):
            super().__init__()
            self.to_hidden, self.to_output = nn.Linear(57 + 128, 128), nn.Linear(128, 18)
            self.log_softmax = nn.LogSoftmax(dim=1)

        def forward(self, letter, hidden):
            hidden = T.tanh(self.to_hidden(T.cat((letter, hidden), 1)))
            return self.log_softmax(self.to_output(hidden)), hidden

    cell, criterion, word = seeded(T, Cell()), nn.NLLLoss(), tokens(T, 57, 8).tolist()

    def loss(start=None):
        letters, hidden = T.zeros(len(word), 1, 57), T.zeros(1, 128)
        for place, letter in enumerate(word):
            letters[place][0][letter] = 1
        for place in range(letters.size()[0]):
            output, hidden = cell(letters[place], hidden)
        return criterion(output, T.tensor([3]))

    return updated_by_hand(T, list(cell.parameters()), loss)


def gpt(T, width=64, context=32):
    """Three blocks of four heads, each head a module of its own."""
    nn, F = T.nn, T.nn.functional

    class Head(nn.Module):
        def __init__(self):
            super().__init__()
            self.q, self.k, self.v = (nn.Linear(width, width // 4, bias=False) for _ in "qkv")
            self.register_buffer("past", T.tril(T.ones(context, context)))

        def forward(self, x):
            length, k = x.shape[1], self.k(x)
            scores = self.q(x) @ k.transpose(-2, -1) * k.shape[-1] ** -0.5
            scores = scores.masked_fill(self.past[:length, :length] == 0, float("-inf"))
            return F.softmax(scores, dim=-1) @ self.v(x)

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.heads, self.mix = nn.ModuleList(Head() for _ in range(4)), nn.Linear(width, width)
            wide = nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
            self.mlp, self.first, self.second = (
                nn.Sequential(*wide),
                *map(nn.LayerNorm, [width] * 2),
            )

        def forward(self, x):
            normal = self.first(x)
            x = x + self.mix(T.cat([head(normal) for head in self.heads], dim=-1))
            return x + self.mlp(self.second(x))

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.letters, self.places = nn.Embedding(65, width), nn.Embedding(context, width)
            self.blocks = nn.Sequential(Block(), Block(), Block(), nn.LayerNorm(width))
            self.head = nn.Linear(width, 65)

        def forward(self, text):
            x = self.letters(text) + self.places(T.arange(text.shape[1]))
            return self.head(self.blocks(x))

    return Model()


def gpt_training(T):
    """A batch of 16 texts of 32 letters."""
    text = tokens(T, 65, 16, 33).numpy()

    def loss_fn(scores, y):
        return T.nn.functional.cross_entropy(scores.view(-1, 65), y.view(-1))

    def optimizer(parameters):
        return T.optim.AdamW(parameters, lr=1e-6)

    return training(T, gpt(T), optimizer, loss_fn, text[:, :-1].copy(), text[:, 1:].copy())


def gpt_sampling(T):
    """One more letter, after a full context. What is compared is the probabilities."""
    model, text = seeded(T, gpt(T)).eval(), tokens(T, 65, 1, 40)

    @T.no_grad()
    def chances():
        return T.nn.functional.softmax(model(text[:, -32:])[:, -1, :], dim=-1)

    def step():
        return T.cat((text, T.multinomial(chances(), num_samples=1)), dim=1)

    return Job(lambda: [chances().numpy()], step)


def two_convolutions(T):
    """The usual first network for MNIST, at a batch of 64."""
    nn, F = T.nn, T.nn.functional

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Conv2d(1, 32, 3), nn.Conv2d(32, 64, 3)
            self.hidden, self.head = nn.Linear(9216, 128), nn.Linear(128, 10)

        def forward(self, x):
            x = F.max_pool2d(F.relu(self.second(F.relu(self.first(x)))), 2)
            return F.log_softmax(self.head(F.relu(self.hidden(T.flatten(x, 1)))), dim=1)

    def optimizer(parameters):
        return T.optim.Adadelta(parameters, lr=1e-5)

    return training(T, Net(), optimizer, F.nll_loss, *batch(64, 1, 28, 28))


WORKLOADS = {
    "P1": embedding_mlp,
    "P2": layers_by_hand,
    "P3": letter_rnn,
    "P4": gpt_training,
    "P5": gpt_sampling,
    "P6": two_convolutions,
}
