"""Rows B to G, written once in PyTorch's names. `T` is chalkgrad or torch."""

from .job import MLPS, XOR, Job, batch, weights


def training(T, model, optimizer, loss_fn, x, y):
    """One ordinary training step, from the shared starting weights."""
    x, y = T.tensor(x), T.tensor(y)
    optimizer = optimizer(seeded(T, model).parameters())

    def gradients():
        loss_fn(model(x), y).backward()
        return [p.grad.numpy().copy() for p in model.parameters()]

    def step():
        optimizer.zero_grad()
        loss_fn(model(x), y).backward()
        optimizer.step()

    return Job(gradients, step)


def seeded(T, model):
    """The model, with the weights that every engine starts from."""
    parameters = list(model.parameters())
    with T.no_grad():
        for p, values in zip(parameters, weights([tuple(p.shape) for p in parameters])):
            p.copy_(T.tensor(values))
    return model


def perceptrons(nn, sizes, activation):
    """Linear layers, with an activation between each two."""
    layers = [m for a, b in zip(sizes, sizes[1:]) for m in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers[:-1])


def xor(T):
    """B."""
    model = perceptrons(T.nn, MLPS["B"][0], T.nn.Tanh)
    return training(T, model, lambda p: T.optim.SGD(p, lr=0.1), T.nn.MSELoss(), *XOR)


def mlp(T, row):
    """C1 and C2."""
    sizes, size = MLPS[row]
    model = perceptrons(T.nn, sizes, T.nn.ReLU)
    return training(T, model, adam(T), T.nn.CrossEntropyLoss(), *batch(size, sizes[0]))


def adam(T):
    """Adam with a small step, so that repeating one batch does not train the loss down to 0."""
    return lambda parameters: T.optim.Adam(parameters, lr=1e-6)


def momentum(T):
    """SGD with momentum, with a small step for the same reason."""
    return lambda parameters: T.optim.SGD(parameters, lr=1e-5, momentum=0.9)


def lenet(T):
    """D."""
    nn = T.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        perceptrons(nn, [400, 120, 84, 10], nn.ReLU),
    )
    return training(T, model, momentum(T), nn.CrossEntropyLoss(), *batch(64, 1, 28, 28))


def resnet20(T):
    """E, with 1x1 convolutions on the shortcuts that change size."""
    nn = T.nn

    def normalized(inputs, outputs, size, stride=1):
        conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return nn.Sequential(conv, nn.BatchNorm2d(outputs))

    class Block(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            stride = outputs // inputs
            self.first = normalized(inputs, outputs, 3, stride)
            self.second = normalized(outputs, outputs, 3)
            self.skip = nn.Identity() if stride == 1 else normalized(inputs, outputs, 1, stride)

        def forward(self, x):
            return (self.second(self.first(x).relu()) + self.skip(x)).relu()

    widths = [16] * 4 + [32] * 3 + [64] * 3
    model = nn.Sequential(
        *(normalized(3, 16, 3), nn.ReLU()),
        *map(Block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)),
    )
    return training(T, model, momentum(T), nn.CrossEntropyLoss(), *batch(32, 3, 32, 32))


def lstm(T):
    """F."""

    class Classifier(T.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.head = T.nn.LSTM(64, 128, batch_first=True), T.nn.Linear(128, 10)

        def forward(self, x):
            return self.head(self.lstm(x)[0][:, -1])

    return training(T, Classifier(), adam(T), T.nn.CrossEntropyLoss(), *batch(32, 50, 64))


def per_sample(T):
    """G: each sample's own gradient, for the network of C1."""
    sizes, size = MLPS["C1"]
    model, loss_fn = seeded(T, perceptrons(T.nn, sizes, T.nn.ReLU)), T.nn.CrossEntropyLoss()
    x, y = map(T.tensor, batch(size, sizes[0]))

    def ours():
        return T.nn.per_sample_grads(model, loss_fn, x, y)

    def sample_loss(parameters, x, y):
        return loss_fn(T.func.functional_call(model, parameters, x[None]), y[None])

    def pytorchs():
        parameters = {name: p.detach() for name, p in model.named_parameters()}
        return T.func.vmap(T.func.grad(sample_loss), (None, 0, 0))(parameters, x, y)

    step = pytorchs if T.__name__ == "torch" else ours
    return Job(lambda: [gradient[:4].clone().numpy() for gradient in step().values()], step)


WORKLOADS = {
    "B": xor,
    "C1": lambda T: mlp(T, "C1"),
    "C2": lambda T: mlp(T, "C2"),
    "D": lenet,
    "E": resnet20,
    "F": lstm,
    "G": per_sample,
}
