"""Solutions to lesson 12. Each cell takes the place of the lesson's cell with the same mark."""
# ruff: noqa: F821


# %%
@cg.autograd.op("smooth_max({a}, {b})")
def smooth_max(a, b):
    return np.logaddexp(a, b)


@smooth_max.gradient("a")
def _(upstream, a, out):
    return upstream * np.exp(a - out)  # out is at least a, so this cannot overflow


@smooth_max.gradient("b")
def _(upstream, b, out):
    return upstream * np.exp(b - out)


mark("12.1", smooth_max)


# %%
def newton(f, x):
    x = cg.tensor(x, requires_grad=True)
    (slope,) = cg.autograd.grad(f(x), x, create_graph=True)
    (curvature,) = cg.autograd.grad(slope, x)
    return (x - slope / curvature).item()


mark("12.2", newton)


# %%
def hessian_times(loss, w, v):
    (gradient,) = cg.autograd.grad(loss(w), w, create_graph=True)
    (product,) = cg.autograd.grad(gradient @ v, w)
    return product


mark("12.3", hessian_times)


# %%
class SiLU(cg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x.sigmoid()

    @staticmethod
    def backward(ctx, upstream):
        (x,) = ctx.saved_tensors
        s = x.sigmoid()
        return upstream * (s + x * s * (1 - s))


mark("12.4", SiLU)
