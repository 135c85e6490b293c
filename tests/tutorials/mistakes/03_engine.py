"""Typical wrong answers to lesson 3. The mark must say what each cell's first line does."""
# ruff: noqa: F811, F821


# %%
# says: A local gradient of `mul` is not right
def mul(a, b):
    return Value(a.data * b.data, [(a, a.data), (b, b.data)])


mark("3.1", Value, mul)


# %%
# says: plain number
def mul(a, b):
    return Value(a.data * b.data, [(a, b), (b, a)])


mark("3.1", Value, mul)


# %%
# says: one pair
def mul(a, b):
    return Value(a.data * b.data, [a, b])


mark("3.1", Value, mul)


# %%
# says: A local gradient of `tanh`
def power(a, n):
    return Value(a.data**n, parents=[(a, n * a.data ** (n - 1))])


def tanh(a):
    out = math.tanh(a.data)
    return Value(out, [(a, 1 - a.data**2)])


mark("3.2", Value, power, tanh)


# %%
# says: listed twice
def topological_order(root):
    return [v for parent, _ in root.parents for v in topological_order(parent)] + [root]


mark("3.3", Value, topological_order)


# %%
# says: before one of its parents
def topological_order(root):
    order = [root]
    for value in order:
        for parent, _ in value.parents:
            if parent not in order:
                order.append(parent)
    return order[::-1]


mark("3.3", Value, topological_order)


# %%
# says: grad +=
def backward(root):
    root.grad = 1.0
    for value in reversed(topological_order(root)):
        for parent, local in value.parents:
            parent.grad = value.grad * local  # blamed


mark("3.4", Value)


# %%
# says: giving the root the gradient 1
def backward(root):
    for value in reversed(topological_order(root)):
        for parent, local in value.parents:
            parent.grad += value.grad * local


mark("3.4", Value)


# %%
# says: Step 2 is not right
def train_step(loss_of, parameters, learning_rate):
    loss_of().backward()
    for parameter in parameters:
        parameter.data -= learning_rate * parameter.grad


mark("3.5", Value, train_step)


# %%
# says: too many calls
def order_without_recursion(root):
    return topological_order(root)


mark("3.6", Value, order_without_recursion)
