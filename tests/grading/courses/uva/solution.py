import numpy as np


class LinearModule:
    def __init__(self, in_features, out_features):
        weight, bias = np.zeros((out_features, in_features)), np.zeros((1, out_features))
        self.params, self.grads = {"weight": weight, "bias": bias}, {}

    def forward(self, x):
        self.x = x
        return x @ self.params["weight"].T + self.params["bias"]

    def backward(self, dout):
        self.grads.update(weight=dout.T @ self.x, bias=dout.sum(0, keepdims=True))
        return dout @ self.params["weight"]


class ELUModule:
    def __init__(self, alpha):
        self.alpha = alpha

    def forward(self, x):
        self.slope = np.where(x > 0, 1, self.alpha * np.exp(x))
        return np.where(x > 0, x, self.slope - self.alpha)

    def backward(self, dout):
        return dout * self.slope


class SoftMaxModule:
    def forward(self, x):
        self.p = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        return self.p

    def backward(self, dout):
        return self.p * (dout - (dout * self.p).sum(1, keepdims=True))


class CrossEntropyModule:
    def forward(self, x, y):
        return -np.log(x[range(len(y)), y]).mean()

    def backward(self, x, y):
        return -np.eye(x.shape[1])[y] / x / len(y)
