"""Every row of the op table is explained, with the engine's numbers and with true formulas."""

import xml.etree.ElementTree as ET
from functools import cache

import numpy as np
import pytest
from formula_values import worked_out
from op_table import ROWS
from typeset import compile_latex

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.viz.explaining.formats.as_latex import PREAMBLE
from chalkgrad.viz.formulas.expressions import Entries, Partial, parts


@cache
def explained(row, open=False):
    inputs = row.tensors(cg)
    out = row.call(cg, *inputs)
    if not out.requires_grad:
        return None, {}
    upstream = np.random.default_rng(0).normal(size=out.shape)
    names = {f"x{i}": x for i, x in enumerate(inputs) if x.requires_grad}
    steps = viz.explain(out, upstream, names=names, open=open, limit=0 if open else None)
    assert all(x.grad is None for x in inputs)
    out.backward(cg.tensor(upstream))
    return steps, {name: x.grad.numpy() for name, x in names.items() if x.grad is not None}


@pytest.mark.parametrize("row", ROWS, ids=repr)
def test_numbers_are_the_engines_and_formulas_give_them(row):
    steps, gradients = explained(row)
    for name, gradient in gradients.items():
        found = [step.gradient for step in steps.backward if step.name == name and step.complete]
        np.testing.assert_allclose(found[-1], gradient, rtol=1e-12, atol=1e-14)
    for step in steps or ():
        if step.kind == "backward" and "no short formula" not in str(step):
            sides = step.equations[0].sides
            rule = [x for x in sides if not any(isinstance(p, Entries) for p in parts(x))]
            rule = [x for x in rule if any(isinstance(p, Partial) for p in parts(x))][-1]
            if getattr(rule, "head", "") != "scatter" or rule.value is not None:
                with np.errstate(all="ignore"):
                    value = worked_out(rule)
                same_size = np.size(value) == np.size(step.gradient)
                value = np.reshape(value, np.shape(step.gradient)) if same_size else value
                np.testing.assert_allclose(step.gradient, value, 1e-5, 1e-6, err_msg=str(step))


def test_opening_every_fused_op_changes_no_gradient():
    for row in ROWS:
        closed, _ = explained(row)
        if closed and any(node.op.fused for step in closed for node in step.through):
            opened, gradients = explained(row, open=True)
            for name, gradient in gradients.items():
                np.testing.assert_allclose(
                    opened.gradients[name], gradient, 1e-7, 1e-9, err_msg=row.name
                )


@cache
def samples():
    """One step for each op, input and rank."""
    chosen = {}
    for row in ROWS:
        for step in explained(row)[0] or ():
            for node in step.through:
                chosen.setdefault((node.op, step.position, min(node.values[-1].ndim, 3)), step)
    return list(chosen.values())


def test_every_ops_latex_compiles(tmp_path):
    body = "\n\n".join(step.latex for step in samples())
    compile_latex(f"{PREAMBLE}\\begin{{document}}\n{body}\n\\end{{document}}", tmp_path)


def test_every_ops_mathml_is_well_formed():
    for step in samples():
        ET.fromstring(step.html)
