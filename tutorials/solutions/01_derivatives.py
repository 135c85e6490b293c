"""Solutions to lesson 1. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821

# %%
du_dx = 2
dL_du = 3 * 2**2  # 3u², and u = 2
dL_dx = dL_du * du_dx

mark("1.1", du_dx, dL_du, dL_dx)


# %%
def bell_derivative(x):
    u = x**2
    v = -u / 2
    L = np.exp(v)
    dL_dv, dv_du, du_dx = L, -1 / 2, 2 * x
    return dL_dv * dv_du * du_dx


mark("1.2", bell_derivative)


# %%
def descend(f, x, learning_rate):
    x = cg.tensor(x, requires_grad=True)
    f(x).backward()
    return x.item() - learning_rate * x.grad.item()


mark("1.3", descend)
