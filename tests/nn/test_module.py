"""Modules, containers and hooks behave as PyTorch's do."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import nn


def tangled(T):
    """A model with a member of every kind, some of them shared, reassigned or deleted."""
    nn = T.nn
    model = nn.Module()
    model.late = None
    model.embed, model.head = nn.Embedding(5, 3, padding_idx=0), nn.Linear(3, 5, bias=False)
    model.head.weight = model.embed.weight
    model.scale = nn.Parameter(T.ones(2), requires_grad=False)
    model.register_buffer("steps", T.tensor(0))
    model.register_buffer("cache", T.ones(2), persistent=False)
    model.mean = nn.Buffer(T.zeros(2))
    shared = nn.Linear(3, 3)
    model.body = nn.Sequential(shared, nn.LeakyReLU(0.2, True), shared, nn.Dropout(), nn.Flatten())
    model.stack = nn.ModuleList([nn.Linear(1, 1), nn.Linear(1, 1), nn.GELU(), nn.Softmax(1)])
    model.table = nn.ModuleDict({"z": nn.PReLU(), "a": nn.ReLU(), "loss": nn.NLLLoss(T.ones(2))})
    model.late, model.gone, model.emptied = nn.Identity(), nn.Linear(1, 1), nn.Linear(1, 1)
    del model.gone
    model.emptied = None
    model._modules["by_hand"] = nn.Linear(2, 2)
    return model


def test_names_order_and_repr_are_pytorchs(torch):
    ours, theirs = tangled(cg), tangled(torch)
    assert repr(ours) == repr(theirs)
    for model, T in [(ours, cg), (theirs, torch)]:
        model.vectors = T.nn.ParameterList([T.ones(1), T.nn.Parameter(T.ones(2))])
        model.named = T.nn.ParameterDict({"b": T.ones(1), "a": T.ones(2)})
    assert list(ours.state_dict(prefix="m.")) == list(theirs.state_dict(prefix="m."))
    for method, options in [
        ("named_parameters", {}),
        ("named_parameters", {"prefix": "p", "remove_duplicate": False}),
        ("named_parameters", {"recurse": False}),
        ("named_buffers", {}),
        ("named_modules", {}),
        ("named_children", {}),
    ]:
        found, expected = (dict(getattr(m, method)(**options)) for m in (ours, theirs))
        assert list(found) == list(expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_keeps_its_ties_and_shares_nothing(duplicate):
    model = tangled(cg)
    twin = duplicate(model)
    assert twin.head.weight is twin.embed.weight is twin.get_parameter("head.weight")
    assert type(twin.scale) is nn.Parameter and not twin.scale.requires_grad
    nn.init.zeros_(twin.head.weight)
    assert model.head.weight.any() and list(twin.state_dict()) == list(model.state_dict())


def test_a_shallow_copy_has_tables_of_its_own():
    model = nn.MLP([1, 2, 1])
    twin = copy.copy(model)
    twin[0] = nn.Identity()
    assert isinstance(model[0], nn.Linear) and twin[2] is model[2]


def test_double_converts_floats_and_gradients_in_the_same_objects():
    model = tangled(cg)
    weight = model.head.weight
    weight.sum().backward()
    assert model.double() is model and model.embed.weight is weight
    assert weight.dtype == weight.grad.dtype == model.cache.dtype == cg.float64
    assert model.steps.dtype == cg.int64
    assert model.to("cpu", cg.float32).mean.dtype == cg.float32
    with pytest.raises(cg.InputError, match="CPU only"):
        model.cuda()


def test_modes_and_apply_reach_every_module():
    model, visited = tangled(cg), []
    assert not any(m.training for m in model.eval().modules())
    assert all(m.training for m in model.train().modules())
    assert model.apply(visited.append) is visited[-1] and set(visited) == set(model.modules())


def test_a_state_dict_follows_its_model_and_loading_copies():
    model, other = nn.Linear(2, 1), nn.Linear(2, 1).double()
    state = model.state_dict()
    nn.init.ones_(model.weight)
    assert repr(other.load_state_dict(state)) == "<All keys matched successfully>"
    state["weight"].zero_()
    assert not model.weight.any() and other.weight.tolist() == [[1, 1]]
    assert other.weight.dtype == cg.float64 and other.weight.is_leaf
    keys = other.load_state_dict({"bias": cg.ones(1), "extra": cg.ones(1)}, strict=False)
    assert keys == (["weight"], ["extra"]) and other.bias.item() == 1


def test_a_model_that_keeps_its_output_is_freed_without_the_collector():
    model = nn.MLP([2, 3, 1])
    model.output = model(cg.ones(2))
    alive = weakref.ref(model)
    gc.disable()
    try:
        del model
        assert alive() is None
    finally:
        gc.enable()


def test_nodes_remember_their_module_even_after_an_error():
    model = nn.MLP([2, 3, 1])
    with pytest.raises(cg.ShapeError):
        model(cg.ones(5))
    scope = model(cg.ones(2)).node.scope
    assert (scope.module(), scope.parent.module(), scope.parent.parent) == (model[2], model, None)


@pytest.mark.parametrize("container", [nn.ModuleList, lambda layers: nn.Sequential(*layers)])
@given(
    st.lists(
        st.tuples(st.sampled_from(["append", "insert", "pop", "set", "cut"]), st.integers(-4, 4))
    )
)
def test_lists_of_layers_behave_as_lists(container, edits):
    plain = [nn.Identity() for _ in range(3)]
    layers = container(plain)
    for edit, i in edits:
        new = nn.Identity()
        if edit == "cut":
            plain, layers = plain[i:], layers[i:]
        for target in (plain, layers):
            if edit == "append":
                target.append(new)
            elif edit == "insert":
                target.insert(i, new)
            elif edit == "pop" and -len(target) <= i < len(target):
                target.pop(i)
            elif edit == "set" and -len(target) <= i < len(target):
                target[i] = new
        assert list(layers) == list(layers.children()) == plain
        assert [layers[i] for i in range(len(layers))] == plain


def test_a_slice_of_a_sequential_runs_and_keeps_its_names():
    model = nn.Sequential(OrderedDict(first=nn.Linear(2, 3), bend=nn.Tanh(), last=nn.Linear(3, 1)))
    x = cg.ones(2)
    assert cg.equal(model[1:](model[:1](x)), model(x)) and model[1:].last is model.last


def hooked_run(T):
    seen, layer = [], T.nn.Linear(2, 2)
    layer.load_state_dict({"weight": T.tensor([[1.0, 2], [3, 4]]), "bias": T.ones(2)})

    def on_the_way_back(module, grad_input, grad_output):
        seen.append(
            [[g if g is None else g.tolist() for g in gs] for gs in (grad_input, grad_output)]
        )
        return None if grad_input[0] is None else (grad_input[0] * 10,)

    handles = [
        layer.register_forward_pre_hook(lambda m, args: args[0] * 2),
        layer.register_forward_hook(lambda m, args, out: out + args[0]),
        layer.register_forward_hook(lambda m, a, kwargs, o: seen.append(kwargs), with_kwargs=True),
        layer.register_full_backward_hook(on_the_way_back),
    ]
    x = T.tensor([[1.0, -1.0]], requires_grad=True)
    for given_x in (x, x.detach()):
        (layer(given_x) ** 2).sum().backward()
    for handle in handles:
        handle.remove()
    return seen, x.grad.tolist(), layer.weight.grad.tolist(), layer(x).tolist()


@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
def test_hooks_see_and_change_what_pytorchs_do(torch):
    assert hooked_run(cg) == hooked_run(torch)


def test_a_parameter_shares_its_data_and_computes_plain_tensors():
    data = cg.zeros(2)
    parameter = nn.Parameter(data)
    data += 1
    np.testing.assert_array_equal(parameter.detach().numpy(), [1, 1])
    assert type(parameter * 2) is cg.Tensor and parameter.is_leaf and not data.requires_grad
