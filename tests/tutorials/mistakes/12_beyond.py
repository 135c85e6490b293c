"""Typical wrong answers to lesson 12. The mark must say what each cell's first line does."""
# ruff: noqa: F821

# %%
# says: overflow
smooth_max.gradient("a")(lambda upstream, a, b: upstream * np.exp(a) / (np.exp(a) + np.exp(b)))
smooth_max.gradient("b")(lambda upstream, a, b: upstream * np.exp(b) / (np.exp(a) + np.exp(b)))
mark("12.1", smooth_max)

# %%
# says: upstream
smooth_max.gradient("a")(lambda upstream, a, out: np.exp(a - out))
smooth_max.gradient("b")(lambda upstream, b, out: np.exp(b - out))
mark("12.1", smooth_max)


# %%
# says: raised GradientError
def newton(f, x):
    x = cg.tensor(x, requires_grad=True)
    (slope,) = cg.autograd.grad(f(x), x)
    (curvature,) = cg.autograd.grad(slope, x)
    return x - slope / curvature


mark("12.2", newton)


# %%
# says: a zero of f
def newton(f, x):
    x = cg.tensor(x, requires_grad=True)
    return x - f(x) / cg.autograd.grad(f(x), x)[0]


mark("12.2", newton)

# %%
# says: Do not build H
mark("12.3", lambda loss, w, v: cg.autograd.functional.hessian(loss, w) @ v)

# %%
# says: The product is not right
mark("12.3", lambda loss, w, v: cg.autograd.grad(loss(w), w)[0] * v)


# %%
# says: dx is wrong
class HalfDone(SiLU):
    @staticmethod
    def backward(ctx, upstream):
        (x,) = ctx.saved_tensors
        return upstream * x.sigmoid()


mark("12.4", HalfDone)


# %%
# says: returns a tuple
def hessian_times(loss, w, v):
    (g,) = cg.autograd.grad(loss(w), w, create_graph=True)
    return cg.autograd.grad(g @ v, w)


mark("12.3", hessian_times)
