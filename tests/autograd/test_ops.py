"""Every row of the table of ops, against PyTorch and against finite differences."""

import importlib
import pkgutil

import numpy as np
import pytest
from op_table import ROWS

import chalkgrad as cg
from chalkgrad.autograd.engine import Op
from chalkgrad.autograd.support.modes import tracing

each_row = pytest.mark.parametrize("row", ROWS, ids=repr)


def upstream(T, out, seed=1):
    return T.tensor(np.random.default_rng(seed).uniform(0.5, 2, tuple(out.shape))).to(out.dtype)


def gradients(T, out, inputs, **options):
    wanted = [x for x in inputs if x.requires_grad]
    return T.autograd.grad(out, wanted, upstream(T, out), materialize_grads=True, **options)


@each_row
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 2e-4)])
def test_value_dtype_and_gradients_are_pytorchs(torch, row, dtype, tolerance):
    results = []
    for T, call in ((cg, row.call), (torch, row.oracle)):
        inputs = row.tensors(T, dtype=dtype)
        out = call(T, *inputs)
        results.append([x.detach().numpy() for x in (out, *gradients(T, out, inputs))])
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)


@each_row
def test_first_gradient_matches_finite_differences(row):
    report = cg.gradcheck(lambda *xs: row.call(cg, *xs), row.tensors(cg))
    assert report, str(report)


@each_row
def test_second_gradient_matches_finite_differences(row):
    def gradient(*xs):
        xs = [x if x.requires_grad or not x.is_floating_point() else x.requires_grad_() for x in xs]
        with cg.enable_grad():
            out = row.call(cg, *xs)
            # Through sin, even a linear op's upstream gradient depends on the inputs.
            parts = gradients(cg, out.sin(), xs, create_graph=True)
            return cg.cat([part.reshape(-1) for part in parts])

    report = cg.gradcheck(gradient, row.tensors(cg))
    assert report, str(report)


@each_row
def test_rules_agree_on_arrays_and_on_tensors(row):
    inputs = row.tensors(cg)
    out = row.call(cg, *inputs)
    recorded = gradients(cg, out, inputs, create_graph=True)
    for fast, slow in zip(gradients(cg, out, inputs), recorded):
        np.testing.assert_allclose(fast.numpy(), slow.numpy(force=True), atol=1e-12, strict=True)


@each_row
def test_rules_read_only_what_they_declare(row, monkeypatch):
    """With nothing counted as small, the graph keeps only what the rules name."""
    inputs = row.tensors(cg)
    expected = gradients(cg, row.call(cg, *inputs), inputs)
    for module in ("support.memory", "inplace.writes"):
        monkeypatch.setattr(importlib.import_module(f"chalkgrad.autograd.{module}"), "SMALL", 0)
    for got, wanted in zip(gradients(cg, row.call(cg, *inputs), inputs), expected):
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), atol=1e-12)


@each_row
def test_no_rule_branches_on_a_value(row):
    inputs = row.tensors(cg)
    out = row.call(cg, *inputs)
    with tracing() as trace:
        gradients(cg, out, inputs, create_graph=True)
    assert not trace.reads


def declared_ops():
    for package in (cg.autograd, cg.nn):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            members = vars(importlib.import_module(found.name)).values()
            yield from (member for member in members if isinstance(member, Op))


def opened(node):
    """A fused op's forward, run on Tensors."""
    values = [cg.tensor(x) if hasattr(x, "dtype") else x for x in node.values[:-1]]
    return node.op.forward(*values, **node.options)


@each_row
def test_a_fused_op_opens_into_steps_with_the_same_value(row):
    with tracing() as trace:
        row.call(cg, *row.tensors(cg))
    for node in trace.nodes:
        if node.op.fused:
            np.testing.assert_allclose(opened(node).numpy(), node.values[-1], atol=1e-12)


def test_every_op_has_a_row():
    with tracing() as trace:
        for row in ROWS:
            inputs = row.tensors(cg)
            gradients(cg, row.call(cg, *inputs).sin(), inputs, create_graph=True)
        for node in trace.nodes:  # the list grows, so the steps of steps are opened too
            if node.op.fused:
                opened(node)
    assert set(declared_ops()) - {node.op for node in trace.nodes} == set()


def test_rows_have_names_of_their_own():
    assert len({row.name for row in ROWS}) == len(ROWS)
