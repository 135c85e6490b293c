import numpy as np


def affine_forward(x, w, b):
    return x.reshape(len(x), -1) @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    return (dout @ w.T).reshape(x.shape), x.reshape(len(x), -1).T @ dout, dout.sum(0)


def batchnorm_forward(x, gamma, beta, bn_param):
    mean, var = bn_param["running_mean"], bn_param["running_var"]
    if bn_param["mode"] == "train":
        bn_param["running_mean"] += (1 - bn_param["momentum"]) * (x.mean(0) - mean)
        bn_param["running_var"] += (1 - bn_param["momentum"]) * (x.var(0) - var)
        mean, var = x.mean(0), x.var(0)
    std = np.sqrt(var + bn_param["eps"])
    return gamma * (x - mean) / std + beta, ((x - mean) / std, gamma / std)


def batchnorm_backward(dout, cache):
    unit, scale = cache
    dx = scale * (dout - dout.mean(0) - unit * (dout * unit).mean(0))
    return dx, (dout * unit).sum(0), dout.sum(0)


def dropout_forward(x, dropout_param):
    mask = (np.random.default_rng().random(x.shape) < dropout_param["p"]) / dropout_param["p"]
    return x * mask, mask


def dropout_backward(dout, cache):
    return dout * cache


def conv_forward_naive(x, w, b, param):
    padded = np.pad(x, [(0, 0)] * 2 + [(param["pad"],) * 2] * 2)
    places = np.arange(padded.size).reshape(padded.shape)
    windows = np.lib.stride_tricks.sliding_window_view(places, w.shape[2:], (2, 3))
    windows = windows[:, :, :: param["stride"], :: param["stride"]]
    out = np.einsum("ncijkl,fckl->nfij", padded.flat[windows], w) + b[:, None, None]
    return out, (padded, windows, w, param["pad"])


def conv_backward_naive(dout, cache):
    padded, windows, w, pad = cache
    dx = np.bincount(windows.flat, np.einsum("nfij,fckl->ncijkl", dout, w).flat, padded.size)
    dw = np.einsum("nfij,ncijkl->fckl", dout, padded.flat[windows])
    return dx.reshape(padded.shape)[:, :, pad:-pad, pad:-pad], dw, dout.sum((0, 2, 3))


class FullyConnectedNet:
    def __init__(self, hidden_dims, input_dim, num_classes, reg, dtype):
        sizes, self.reg, self.params = [input_dim, *hidden_dims, num_classes], reg, {}
        for i, shape in enumerate(zip(sizes, sizes[1:]), start=1):
            self.params |= {f"W{i}": np.zeros(shape, dtype), f"b{i}": np.zeros(shape[1], dtype)}

    def loss(self, X, y=None):
        layers, caches, grads = range(1, len(self.params) // 2 + 1), {}, {}
        for i in layers:
            scores, caches[i] = affine_forward(X, self.params[f"W{i}"], self.params[f"b{i}"])
            X = np.maximum(scores, 0)
        p, right = np.exp(scores) / np.exp(scores).sum(1, keepdims=True), np.eye(X.shape[1])[y]
        loss, upstream = -(right * np.log(p)).sum() / len(y), (p - right) / len(y)
        for i in reversed(layers):
            x, W = caches[i]
            dx, dW, grads[f"b{i}"] = affine_backward(upstream, caches[i])
            grads[f"W{i}"], upstream = dW + self.reg * W, dx * (x > 0)
            loss += self.reg * (W**2).sum() / 2
        return loss, grads


def sgd_momentum(w, dw, config):
    config["v"] = config["momentum"] * config.get("v", 0) - config["learning_rate"] * dw
    return w + config["v"], config


def adam(w, dw, c):
    c["t"] = c.get("t", 0) + 1
    c["m"] = c["beta1"] * c.get("m", 0) + (1 - c["beta1"]) * dw
    c["v"] = c["beta2"] * c.get("v", 0) + (1 - c["beta2"]) * dw**2
    m, v = c["m"] / (1 - c["beta1"] ** c["t"]), c["v"] / (1 - c["beta2"] ** c["t"])
    return w - c["learning_rate"] * m / (np.sqrt(v) + c["epsilon"]), c
