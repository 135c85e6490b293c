"""Solutions to lesson 3. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821


# %%
def mul(a, b):
    return Value(a.data * b.data, parents=[(a, b.data), (b, a.data)])


mark("3.1", Value, mul)


# %%
def power(a, n):
    return Value(a.data**n, parents=[(a, n * a.data ** (n - 1))])


def tanh(a):
    out = math.tanh(a.data)
    return Value(out, parents=[(a, 1 - out**2)])


mark("3.2", Value, power, tanh)


# %%
def topological_order(root):
    order, seen = [], set()

    def visit(value):
        if value not in seen:
            seen.add(value)
            for parent, _ in value.parents:
                visit(parent)
            order.append(value)

    visit(root)
    return order


mark("3.3", Value, topological_order)


# %%
def backward(root):
    root.grad = 1.0
    for value in reversed(topological_order(root)):
        for parent, local in value.parents:
            parent.grad += value.grad * local


mark("3.4", Value)


# %%
def train_step(loss_of, parameters, learning_rate):
    for parameter in parameters:
        parameter.grad = 0.0
    loss_of().backward()
    for parameter in parameters:
        parameter.data -= learning_rate * parameter.grad


mark("3.5", Value, train_step)


# %%
def order_without_recursion(root):
    uses, to_see = {root: 0}, [root]
    while to_see:
        for parent, _ in to_see.pop().parents:
            if parent not in uses:
                uses[parent] = 0
                to_see.append(parent)
            uses[parent] += 1

    order, ready = [], [root]
    while ready:
        value = ready.pop()
        order.append(value)
        for parent, _ in value.parents:
            uses[parent] -= 1
            if uses[parent] == 0:
                ready.append(parent)
    return order[::-1]


mark("3.6", Value, order_without_recursion)
