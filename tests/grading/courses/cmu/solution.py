import numpy as np


class Linear:
    def __init__(self, in_features, out_features):
        self.W, self.b = np.zeros((out_features, in_features)), np.zeros((out_features, 1))

    def forward(self, A):
        self.A = A
        return A @ self.W.T + self.b.T

    def backward(self, dLdZ):
        self.dLdW, self.dLdb = dLdZ.T @ self.A, dLdZ.sum(0)[:, None]
        return dLdZ @ self.W


class Sigmoid:
    def forward(self, Z):
        self.A = 1 / (1 + np.exp(-Z))
        return self.A

    def backward(self, dLdA):
        return dLdA * self.A * (1 - self.A)


class ReLU:
    def forward(self, Z):
        self.is_open = Z > 0
        return Z * self.is_open

    def backward(self):
        return 1.0 * self.is_open


class CrossEntropyLoss:
    def forward(self, A, Y):
        self.p, self.Y = np.exp(A) / np.exp(A).sum(1, keepdims=True), Y
        return -(Y * np.log(self.p)).sum() / len(A)

    def backward(self):
        return (self.p - self.Y) / len(self.Y)


class BatchNorm1d:
    def __init__(self, features, alpha=0.9):
        self.BW, self.Bb, self.alpha = np.ones((1, features)), np.zeros((1, features)), alpha
        self.running_M, self.running_V = np.zeros((1, features)), np.ones((1, features))

    def forward(self, Z, eval=False):
        mean, variance = (self.running_M, self.running_V) if eval else (Z.mean(0), Z.var(0))
        self.running_M = self.alpha * self.running_M + (1 - self.alpha) * mean
        self.running_V = self.alpha * self.running_V + (1 - self.alpha) * variance
        self.std = np.sqrt(variance + 1e-8)
        self.unit = (Z - mean) / self.std
        return self.BW * self.unit + self.Bb

    def backward(self, d):
        self.dLdBW, self.dLdBb = (d * self.unit).sum(0)[None], d.sum(0)[None]
        return self.BW / self.std * (d - (self.dLdBb + self.unit * self.dLdBW) / len(d))


class SGD:
    def __init__(self, model, lr, momentum):
        self.layers, self.lr, self.momentum, self.velocity = model.layers, lr, momentum, {}

    def step(self):
        for i, layer in enumerate(self.layers):
            for name in "Wb":
                old = self.momentum * self.velocity.get((i, name), 0)
                self.velocity[i, name] = old + getattr(layer, "dLd" + name)
                setattr(layer, name, getattr(layer, name) - self.lr * self.velocity[i, name])
