# %% [markdown]
# # 14. What backprop costs, and attention
#
# The chain rule is a product, and we could multiply its factors in any order. Why do we always
# start at the loss? In this lesson we count the work and the memory. Then we use all that we know
# on the main op of today's language models.
#
# **The idea of this lesson:** backprop gives every gradient for the work of about two more forward
# passes. For that, it must keep the values of the forward pass in memory.

# %%
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np

import chalkgrad as cg
from chalkgrad.nn import functional as F
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## Forward mode
#
# In lesson 1 we followed a nudge from the input to the output. A program can do that exactly.
# Beside each value it carries a **tangent**: the derivative of that value with respect to one
# chosen input. Each op multiplies its inputs' tangents by its local gradients, and adds them. This
# is **forward mode**, and such a pair is a **dual number**. It needs no graph.


# %%
class Dual:
    def __init__(self, value, tangent):
        self.value, self.tangent = value, tangent

    def __add__(self, other):
        return Dual(self.value + other.value, self.tangent + other.tangent)

    def __mul__(self, other):
        tangent = self.tangent * other.value + self.value * other.tangent
        return Dual(self.value * other.value, tangent)

    def tanh(self):
        out = np.tanh(self.value)
        return Dual(out, self.tangent * (1 - out**2))


def neuron(w, x, b):
    return (w * x + b).tanh()


point = [0.5, 2.0, -0.3]
forward_mode = []
for chosen in range(3):  # one pass for each input
    duals = [Dual(value, 1.0 if i == chosen else 0.0) for i, value in enumerate(point)]
    forward_mode.append(neuron(*duals).tangent)

tensors = [cg.tensor(value, requires_grad=True) for value in point]
neuron(*tensors).backward()  # one pass for all the inputs
reverse_mode = [tensor.grad.item() for tensor in tensors]

print("forward mode, 3 passes:", np.round(forward_mode, 4))
print("reverse mode, 1 pass:  ", np.round(reverse_mode, 4))
assert np.allclose(forward_mode, reverse_mode)

# %% [markdown]
# ## Forward against reverse
#
# Backprop is also called **reverse mode**. Both modes multiply by the Jacobian $J$ of the whole
# function, from different sides:
#
# | Mode | One pass computes | That is | Passes for all of $J$ |
# |---|---|---|---|
# | forward | $J v$, for a tangent $v$ | one column of $J$ | one for each **input** |
# | reverse | $u^\top J$, for an upstream gradient $u$ | one row of $J$ | one for each **output** |
#
# We can count the work. Multiplying an $(a, b)$ matrix by a $(b, c)$ matrix takes $abc$
# multiplications. Take a chain of three Jacobians, and multiply it from each end.


# %%
def multiply(A, B):
    return A @ B, A.shape[0] * A.shape[1] * B.shape[1]


def work(inputs, outputs, width=100):
    rng = np.random.default_rng(0)
    J1, J2, J3 = (rng.normal(size=s) for s in [(width, inputs), (width, width), (outputs, width)])

    J21, first = multiply(J2, J1)  # forward mode: J3 @ (J2 @ J1)
    from_inputs, second = multiply(J3, J21)
    J32, third = multiply(J3, J2)  # reverse mode: (J3 @ J2) @ J1
    from_outputs, fourth = multiply(J32, J1)

    assert np.allclose(from_inputs, from_outputs)
    return first + second, third + fourth


for inputs, outputs in [(1000, 1), (100, 100), (1, 1000)]:
    forward, reverse = work(inputs, outputs)
    print(
        f"{inputs:>4} inputs, {outputs:>4} outputs: forward {forward:>10,}, reverse {reverse:>10,}"
    )
    assert np.sign(forward - reverse) == np.sign(inputs - outputs)

# %% [markdown]
# Forward mode is cheaper for few inputs, and reverse mode for few outputs. Training has millions of
# inputs, the parameters, and one output, the loss. So it uses reverse mode.
#
# How much work is its one pass? A layer `Y = X @ W` is one matrix product. Its backward pass is
# two, `dY @ W.T` and `X.T @ dY`, and each is as large as the first:

# %%
X, W = np.ones((32, 100)), np.ones((100, 50))
Y, forward = multiply(X, W)
dY = np.ones_like(Y)
backward = multiply(dY, W.T)[1] + multiply(X.T, dY)[1]
print(f"forward {forward:,} multiplications, backward {backward:,}")
assert backward == 2 * forward

# %% [markdown]
# ## Memory
#
# `X.T @ dY` needs `X`. So the graph keeps each layer's input, or **activation**, until the backward
# pass has used it. Then `backward()` frees the large ones. (To go back through a graph twice, ask
# it to keep them, with `backward(retain_graph=True)`.) Under `no_grad`, nothing is kept.
#
# Python's `tracemalloc` measures the most memory that a function uses. Here one activation is 1 MB.

# %%
cg.manual_seed(0)
batch = cg.randn(15_625, 16)  # 250,000 numbers of 4 bytes
weights = [(cg.randn(16, 16) / 4).requires_grad_() for _ in range(36)]


def through(layers, h):
    for weight in layers:
        h = cg.tanh(h @ weight)
    return h


def predict(layers):
    with cg.no_grad():
        through(layers, batch)


def backprop(layers):
    through(layers, batch).mean().backward()


def megabytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return round(peak / 1e6)


peaks = {}
for depth in [9, 18, 36]:
    peaks[depth] = megabytes(predict, weights[:depth]), megabytes(backprop, weights[:depth])
    print(f"{depth:>2} layers: {peaks[depth][0]} MB to predict, {peaks[depth][1]} MB for backprop")

assert peaks[36][0] == peaks[9][0] and peaks[36][1] - peaks[9][1] >= 36 - 9 - 1

# %% [markdown]
# Prediction needs the same memory at any depth. Backprop needs more for each layer, and for each
# example in the batch. For large networks, this often limits the batch size.
#
# ## Recomputation
#
# We can keep fewer values, and compute the others again. Cut the layers into segments. In the
# forward pass, keep only the input of each segment. In the backward pass, run one segment forward
# again, this time with a graph, and go back through it. This is also called **gradient
# checkpointing**; PyTorch has it as `torch.utils.checkpoint`.


# %%
def backprop_in_segments(layers, length):
    segments = [layers[start : start + length] for start in range(0, len(layers), length)]
    kept = [batch]
    with cg.no_grad():
        for segment in segments[:-1]:
            kept.append(through(segment, kept[-1]))

    upstream = cg.full_like(batch, 1 / batch.numel())  # the gradient of the mean
    for segment in reversed(segments):
        h = kept.pop().detach().requires_grad_()
        through(segment, h).backward(upstream)
        upstream = h.grad


def gradients_from(method, *arguments):
    for weight in weights:
        weight.grad = None
    method(weights, *arguments)
    return cg.stack([weight.grad for weight in weights])


assert cg.allclose(gradients_from(backprop_in_segments, 6), gradients_from(backprop), atol=1e-9)

lengths = [1, 2, 3, 6, 12, 18, 36]
used = [megabytes(backprop_in_segments, weights, length) for length in lengths]

fig, ax = plt.subplots(figsize=(6, 3.3))
ax.axhline(peaks[36][1], color="grey", linestyle=":", label="ordinary backprop")
ax.plot(lengths, used, "o-", label="with recomputation")
ax.set(xlabel="layers in a segment", ylabel="memory, MB", xticks=lengths, ylim=(0, None))
ax.legend()
plt.show()

assert used[lengths.index(6)] == min(used) < peaks[36][1] / 2

# %% [markdown]
# The gradients are the same. With $n$ layers in segments of $k$, we hold $n/k$ inputs, and the $k$
# activations of one segment. The sum is smallest at $k = \sqrt{n}$, here 6. The price is one more
# forward pass: about 4 units of work instead of 3.
#
# ## Attention, backward by hand
#
# An RNN passes information along a sequence one step at a time. **Attention** lets each position
# read every other position directly. Each of the $T$ positions has three vectors, which are the
# rows of three matrices: a **query** in $Q$, a **key** in $K$ and a **value** in $V$.
#
# $$S = \frac{Q K^\top}{\sqrt{d}} \qquad P = \text{softmax}(S), \text{ row by row} \qquad
# \text{out} = P\,V$$
#
# $S_{ij}$ says how well query $i$ matches key $j$. It is a sum of $d$ products, so we divide by
# $\sqrt{d}$ to keep its variance near 1, as in lesson 13. Each output is then a weighted mean of
# the values.
#
# The backward pass needs no new rule: two matrix products and a softmax, all from lesson 5.


# %%
def attention_forward(Q, K, V):
    S = Q @ K.T / np.sqrt(Q.shape[1])
    P = np.exp(S - S.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)
    return P @ V, (Q, K, V, P)


def attention_backward(dout, cache):
    Q, K, V, P = cache
    dV = P.T @ dout  # out = P @ V
    dP = dout @ V.T
    dS = P * (dP - np.sum(dP * P, axis=1, keepdims=True))  # P = softmax(S): exercise 5.3
    dQ = dS @ K / np.sqrt(Q.shape[1])  # S = Q @ K.T / sqrt(d)
    dK = dS.T @ Q / np.sqrt(Q.shape[1])
    return dQ, dK, dV


rng = np.random.default_rng(0)
Q, K, V = rng.normal(size=(5, 4)), rng.normal(size=(5, 4)), rng.normal(size=(5, 3))
built_in = F.scaled_dot_product_attention(cg.tensor(Q), cg.tensor(K), cg.tensor(V))
assert np.allclose(attention_forward(Q, K, V)[0], built_in)

report = cg.check_backward(attention_forward, attention_backward, (Q, K, V))
assert report
report

# %% [markdown]
# The cache holds $P$, which has $T \times T$ entries. For a text of 100,000 positions, that is 40
# GB in one layer, while $Q$, $K$ and $V$ are small. So fast implementations, such as
# FlashAttention, do not keep $P$. They compute it again in the backward pass, one block at a time.
# Here is that idea, with a block of one query:

# %%
dout = np.random.default_rng(1).normal(size=(5, 3))
dQ, dK, dV = np.zeros_like(Q), np.zeros_like(K), np.zeros_like(V)
for i in range(len(Q)):
    _, cache = attention_forward(Q[i : i + 1], K, V)  # only one row of P is in memory
    dQ[i : i + 1], key_share, value_share = attention_backward(dout[i : i + 1], cache)
    dK += key_share  # every query uses every key and value, so their shares add up
    dV += value_share

all_at_once = attention_backward(dout, attention_forward(Q, K, V)[1])
assert all(np.allclose(ours, whole) for ours, whole in zip([dQ, dK, dV], all_at_once))

# %% [markdown]
# ## What to remember
#
# - Forward mode takes a pass for each input, and reverse mode a pass for each output.
# - The backward pass is about twice the work of the forward pass, and needs its values.
# - Recomputation cuts the memory for $n$ layers to about $2\sqrt{n}$, for one more forward pass.
# - Attention is made of ops that you know. So is every other network: upstream × local, and add at
#   the forks.
#
# ## Exercises
#
# **14.1** A robot arm has 6 joint angles. A function computes from them the 3 coordinates of each
# of 50 points on the arm. How many passes does its whole Jacobian take, in each mode?

# %%
forward_passes = ...
reverse_passes = ...

mark("14.1", forward_passes, reverse_passes)

# %% [markdown]
# **14.2** Write forward mode for the layer `tanh(X @ W)`, in NumPy. You get a tangent for each
# input, in that input's shape. Return the tangent of the output.


# %%
def layer_tangent(X, W, X_tangent, W_tangent):
    raise NotImplementedError


mark("14.2", layer_tangent)

# %% [markdown]
# **14.3** A network has 400 layers, and each activation takes 50 MB. With recomputation, which
# segment length needs the least memory? How many MB is that, by the formula $n/k + k$?

# %%
segment_length = ...
memory_in_mb = ...

mark("14.3", segment_length, memory_in_mb)

# %% [markdown]
# **14.4** In **self-attention**, the queries, keys and values are all computed from the same input.
# Return `dX, dWq, dWk, dWv`. You may call `attention_backward`.


# %%
def self_attention_forward(X, Wq, Wk, Wv):
    out, attention_cache = attention_forward(X @ Wq, X @ Wk, X @ Wv)
    return out, (X, Wq, Wk, Wv, attention_cache)


def self_attention_backward(dout, cache):
    raise NotImplementedError


mark("14.4", self_attention_forward, self_attention_backward)
