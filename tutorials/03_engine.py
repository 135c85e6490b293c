# %% [markdown]
# # 3. Build an engine
#
# Lesson 2 ended with the whole algorithm in three lines. Now you turn it into a program, in five
# short stages, and train a model with it. Then we read chalkgrad's source, and find the same parts.
#
# **The idea of this lesson:** if each op *records* its inputs and its local gradients as it runs,
# one short loop can differentiate any program.
#
# Here the exercises are the lesson. Do them in order: each builds on those before it.

# %%
import inspect
import math
import textwrap

from IPython.display import Markdown

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.autograd import engine, graph
from chalkgrad.autograd.ops import arithmetic
from chalkgrad.tutorials import hint, mark  # noqa: F401

# %% [markdown]
# ## What must be remembered?
#
# This is the picture that your engine will hold in memory. Each card has a number and a gradient.
# Each arrow into an op starts at a value, and has a local gradient.

# %%
a = cg.tensor(2.0, requires_grad=True)
b = cg.tensor(-3.0, requires_grad=True)
p = a * b
L = p + a
L.backward()
viz.draw(L)

# %% [markdown]
# So a `Value` needs three fields. `data` and `grad` are the card. `parents` is the arrows: a list
# with one pair `(input, local gradient)` for each input of the op that made it. A value that no op
# made has no parents, and is called a **leaf**.
#
# The methods only make Python's `a * b` call `mul(a, b)`, and so on. You will write those
# functions. Subtraction and division need none, since they can be built from the others.


# %%
class Value:
    def __init__(self, data, parents=()):
        self.data = data
        self.grad = 0.0
        self.parents = list(parents)

    def __repr__(self):
        return f"Value({self.data})"

    def __add__(self, other):
        return add(self, as_value(other))

    def __mul__(self, other):
        return mul(self, as_value(other))

    def __pow__(self, n):
        return power(self, n)

    def __sub__(self, other):
        return self + other * -1

    def __truediv__(self, other):
        return self * other**-1

    __radd__ = __add__  # for 2 + a, with the plain number on the left
    __rmul__ = __mul__

    def tanh(self):
        return tanh(self)

    def backward(self):
        backward(self)


def as_value(x):
    return x if isinstance(x, Value) else Value(x)


# %% [markdown]
# Here is the first op, as an example. It computes its result, and records each input with its local
# gradient, which for a sum is 1.


# %%
def add(a, b):
    return Value(a.data + b.data, parents=[(a, 1.0), (b, 1.0)])


total = Value(2.0) + Value(-3.0)
assert total.data == -1
total.parents

# %% [markdown]
# ## Stage 1: a product
#
# **3.1** Write `mul` in the same way.


# %%
def mul(a, b):
    raise NotImplementedError


mark("3.1", Value, mul)

# %% [markdown]
# ## Stage 2: ops with one input
#
# **3.2** Write `power`, in which `n` is a plain number and so no parent, and `tanh`. The function
# $\tanh$ is a sigmoid stretched to run from −1 to 1. Python has it as `math.tanh`, and its
# derivative is $1 - \tanh^2$.


# %%
def power(a, n):
    raise NotImplementedError


def tanh(a):
    out = math.tanh(a.data)  # noqa: F841
    raise NotImplementedError


mark("3.2", Value, power, tanh)

# %% [markdown]
# ## Stage 3: a topological order
#
# Any formula made of these ops now leaves a graph behind it, and the result leads, through
# `parents`, to all of it. Before going back through the graph, we must put it in order.
#
# **3.3** Return a list of `root` and every value that led to it. Each must be there once, and after
# all its parents. One way is a function `visit(value)` that calls itself:
#
# 1. If the value has been seen before, do nothing. Otherwise, note it as seen.
# 2. Visit each of its parents.
# 3. Add the value to the list.


# %%
def topological_order(root):
    raise NotImplementedError


mark("3.3", Value, topological_order)

# %% [markdown]
# ## Stage 4: the backward pass
#
# **3.4** Fill in the `grad` of `root` and of every value that led to it. They all start at 0. This
# is the algorithm at the end of lesson 2, and it takes about four lines.
#
# The marker runs `cg.check_value(Value)`, which compares your gradients with measured slopes: op by
# op, then with forks, then on graphs where the order matters. It needs stages 1 to 3 as well.


# %%
def backward(root):
    raise NotImplementedError


mark("3.4", Value)

# %% [markdown]
# You have an autograd engine. In a new cell, build `a * b + a` from `Value(2.0)` and `Value(-3.0)`,
# call `backward()`, and compare the gradients with the picture above. Notice that `backward` names
# no op. To add one, you write one function and change nothing else.
#
# ## Stage 5: learn something
#
# **3.5** `loss_of()` builds a loss from the Values in `parameters`, and returns it. Take one step
# of gradient descent, by changing each parameter's `data`. The marker calls your function again and
# again, to fit the neuron $\tanh(wx + b)$ to three points.


# %%
def train_step(loss_of, parameters, learning_rate):
    raise NotImplementedError


mark("3.5", Value, train_step)

# %% [markdown]
# ## Reading ours
#
# chalkgrad has the same parts as your engine. One short file, `autograd/engine.py`, holds the whole
# algorithm, and every gradient that you will compute in this course goes through it. The cells
# below show its real source.
#
# | Yours | Ours |
# |---|---|
# | `Value` | a `Tensor` holds the array, and its `Node` the history |
# | `add`, `mul`, ... | ops, with a gradient rule for each input, in `autograd/ops/` |
# | `Value(..., parents)` | `Op.apply` runs any op, and records its node |
# | `topological_order`, `backward` | `walk` |
#
# ### The graph
#
# `history` is our `topological_order`. Here it lists the graph at the top of this lesson.

# %%
a = cg.tensor(2.0, requires_grad=True)
b = cg.tensor(-3.0, requires_grad=True)
p = a * b
L = p + a

for node in graph.history(L.node):
    if node.op:
        *inputs, output = (value.item() for value in node.values)
        print(f"{node.op.name} of {inputs} gave {output}")
    else:
        print("a leaf")

assert L.node.parents == (p.node, a.node)
assert L.node.order < p.node.order < a.node.order

# %% [markdown]
# Each node takes its `order` from a counter when it is made. The counter runs downwards, so the
# newest node has the smallest number.
#
# ### An op
#
# This is our `mul`. A line that starts with `@` registers the function below it: `@op` as an op,
# with the way to write it in a formula, and `@mul.gradient` as the code for one input's gradient.


# %%
def show(source):
    return Markdown(f"```python\n{source.strip()}\n```")


ops = inspect.getsource(arithmetic).split("@op")
show("@op" + next(op for op in ops if "def mul(" in op))

# %% [markdown]
# Your op stores a local gradient, and `backward` multiplies by it. Ours stores a **rule**: a
# function that takes the upstream gradient and returns the share. For numbers, the result is the
# same. For arrays, the local gradient can be far too large to store while the rule stays cheap, as
# lesson 5 will show.
#
# ### The forward pass
#
# `a * b` calls `mul.apply`. It has three numbered steps: take the inputs' values and nodes, compute
# the result, and record a node.

# %%
show(textwrap.dedent(inspect.getsource(engine.Op.apply)))

# %% [markdown]
# ### The walk
#
# This is our `backward`. Compare its four numbered steps with yours:
#
# 1. `pending` holds each node's gradient so far, like your `grad`. `heappop` takes the waiting node
#    with the smallest `order`, which is the newest.
# 2. `step` is `chain_rule`, which runs the op's rules: upstream × local.
# 3. `fit` is for arrays, and lesson 5 will explain it. Numbers always have the right shape.
# 4. `pending[parent] + share` is your `+=`.

# %%
show(inspect.getsource(engine.walk) + "\n\n" + inspect.getsource(engine.chain_rule))

# %% [markdown]
# The walk yields each node as it goes, so we can watch it. `a` is used twice, and its gradient is
# the sum of two shares.

# %%
a = cg.tensor(2.0, requires_grad=True)
b = cg.tensor(-3.0, requires_grad=True)
p = a * b
L = p + a

names = {a.node: "a", b.node: "b", p.node: "p", L.node: "L"}
for node, gradient, shares in engine.walk({L.node: L.dtype.type(1)}):
    sent = {names[node.parents[i]]: float(share) for i, share in shares.items()}
    print(f"{names[node]} has the gradient {gradient}, and sends {sent}")

# %% [markdown]
# There is no search for an order. Whatever used a value was made after it, so *newest first* is a
# reverse topological order already. Nor does any function call itself. Python allows only a few
# thousand calls inside one another, at most, and a graph can be much deeper than that.

# %%
x = cg.tensor(0.0, requires_grad=True)
y = x
for _ in range(10_000):
    y = y + 1
y.backward()
assert x.grad == 1

# %% [markdown]
# ## What to remember
#
# - The forward pass builds the graph, simply by running. Loops and `if`s need no special care.
# - An op knows its own local gradients and nothing else. The backward pass knows no op.
# - A real engine adds arrays, more ops and speed. The algorithm is the one that you wrote.
#
# ## Exercises
#
# **3.6** If your `topological_order` calls itself, a chain of 10,000 ops will break it. Write one
# that uses only loops, and still lists `root` last. Your Values have no `order`, but you can count:
# a value is ready for the backward pass when all the ops that used it are done.


# %%
def order_without_recursion(root):
    raise NotImplementedError


mark("3.6", Value, order_without_recursion)
