"""What the playground offers to start from. The first of each kind is what a tab opens on."""

FORMULAS = {
    "A neuron": {
        "formula": "z = w*x + b; a = sigmoid(z); L = (a - y)^2",
        "values": "w=2 x=-1 b=0.5 y=1",
        "wrt": "w b",
        "lr": "0.5",
    },
    "A fork": {"formula": "u = x*y; v = x + u; L = u*v", "values": "x=2 y=-3", "lr": "0.001"},
    "A dead ReLU": {
        "formula": "z = w*x + b; a = relu(z); L = (a - y)^2",
        "values": "w=-1 x=2 b=0.5 y=1",
        "wrt": "w b",
    },
    "Softmax": {
        "formula": "p = softmax(z); L = -sum(y * log(p))",
        "values": "z=[2,1,-1] y=[0,1,0]",
        "wrt": "z",
        "lr": "0.5",
    },
    "Wx + b": {
        "formula": "z = W@x + b; L = sum((z - y)^2)",
        "values": "W=[[1,-1],[0.5,2]] x=[1,2] b=[0,1] y=[1,3]",
        "wrt": "W b",
        "lr": "0.05",
    },
    "Ten sigmoids": {"formula": "L = " + "σ(" * 10 + "x" + ")" * 10, "values": "x=1"},
}

NETWORK = {"data": "moons", "layers": "4 4", "activation": "tanh", "rate": "0.3"}

_BY_HAND = """\
# One line of this backward pass is wrong. Press Check to find it.
import numpy as np

rng = np.random.default_rng(0)
X = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
y = np.array([[0.0], [1.0], [1.0], [0.0]])
W1, W2 = rng.normal(size=(2, 8)), rng.normal(size=(8, 1))

for step in range(500):
    h = np.tanh(X @ W1)
    out = h @ W2
    loss = np.mean((out - y) ** 2)

    dout = 2 * (out - y) / len(X)
    dW2 = h.T @ dout
    dh = dout @ W2.T
    dz = dh * (1 - h)
    dW1 = X.T @ dz

    W1 -= 0.1 * dW1
    W2 -= 0.1 * dW2

print("loss", loss)
"""

_DRAWING = """\
# Press Run. A drawing or an explanation on a line of its own is shown below.
import torch
from chalkgrad import viz

w = torch.tensor(2.0, requires_grad=True)
x = torch.tensor(-1.0)
a = torch.sigmoid(w * x)
loss = (a - 1) ** 2
loss.backward()
print("w.grad =", w.grad)

viz.draw(loss)
viz.explain(loss)
"""

_TRAINING = """\
# Press Run.
import torch
from torch import nn
from chalkgrad import datasets, viz

torch.manual_seed(0)
x, y = datasets.xor()
model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for step in range(301):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.4f}")

viz.draw_network(model, x[1], y[1])
"""

PROGRAMS = {"Find the wrong line": _BY_HAND, "Draw and explain": _DRAWING, "Train XOR": _TRAINING}
