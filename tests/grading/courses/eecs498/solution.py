import torch


class Linear:
    @staticmethod
    def forward(x, w, b):
        return x.flatten(1).mm(w) + b, (x, w)

    @staticmethod
    def backward(dout, cache):
        x, w = cache
        return dout.mm(w.t()).view_as(x), x.flatten(1).t().mm(dout), dout.sum(dim=0)


class ReLU:
    @staticmethod
    def forward(x):
        return x.clamp(min=0), x

    @staticmethod
    def backward(dout, cache):
        return dout * (cache > 0)


class TwoLayerNet:
    def __init__(self, inputs, hidden, classes, reg, dtype, device):
        sizes = {"W1": (inputs, hidden), "b1": hidden, "W2": (hidden, classes), "b2": classes}
        self.params = {
            k: torch.zeros(size, dtype=dtype, device=device) for k, size in sizes.items()
        }
        self.reg = reg

    def loss(self, X, y=None):
        p, grads = self.params, {}
        z, first = Linear.forward(X, p["W1"], p["b1"])
        scores, second = Linear.forward(z.clamp(min=0), p["W2"], p["b2"])
        right = torch.eye(scores.shape[1])[y]
        loss = -(right * scores.log_softmax(1)).sum() / len(y)
        dh, grads["W2"], grads["b2"] = Linear.backward((scores.softmax(1) - right) / len(y), second)
        _, grads["W1"], grads["b1"] = Linear.backward(ReLU.backward(dh, z), first)
        for name in ("W1", "W2"):
            loss += self.reg * p[name].square().sum()
            grads[name] += 2 * self.reg * p[name]
        return loss, grads


def sgd_momentum(w, dw, config):
    velocity = config.get("velocity", torch.zeros_like(w))
    config["velocity"] = config["momentum"] * velocity - config["learning_rate"] * dw
    return w + config["velocity"], config
