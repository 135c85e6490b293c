import numpy as np


def linear_forward(A, W, b):
    return W @ A + b, (A, W)


def linear_backward(dZ, cache):
    A, W = cache
    return W.T @ dZ, dZ @ A.T / A.shape[1], dZ.mean(axis=1, keepdims=True)


def linear_activation_forward(A_prev, W, b, activation):
    Z, cache = linear_forward(A_prev, W, b)
    A = np.maximum(Z, 0) if activation == "relu" else 1 / (1 + np.exp(-Z))
    return A, (cache, A)


def linear_activation_backward(dA, cache, activation):
    linear, A = cache
    return linear_backward(dA * (A > 0 if activation == "relu" else A * (1 - A)), linear)


def L_model_forward(X, parameters):
    caches, last = [], len(parameters) // 2
    for i in range(1, last + 1):
        kind = "sigmoid" if i == last else "relu"
        X, cache = linear_activation_forward(X, parameters[f"W{i}"], parameters[f"b{i}"], kind)
        caches.append((i, cache, kind))
    return X, caches


def compute_cost(AL, Y):
    return -np.log(np.where(Y, AL, 1 - AL)).mean()


def L_model_backward(AL, Y, caches):
    dA, grads = (AL - Y) / (AL * (1 - AL)), {}
    for i, cache, kind in reversed(caches):
        dA, grads[f"dW{i}"], grads[f"db{i}"] = linear_activation_backward(dA, cache, kind)
    return grads


def update_parameters(parameters, grads, learning_rate):
    return {name: value - learning_rate * grads[f"d{name}"] for name, value in parameters.items()}
