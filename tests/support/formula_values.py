"""Working a formula out in NumPy, to check that what is printed is what is computed."""

import operator

import numpy as np

from chalkgrad.viz.formulas.expressions import Call, Number, Word

ARITHMETIC = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"**": operator.pow, "@": operator.matmul, "neg": operator.neg},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "sin": np.sin, "cos": np.cos},
    "T": lambda a: np.atleast_2d(a).mT,
    "upstream": lambda a: a,
    "local": lambda a: a,
}


def worked_out(formula):
    """Arithmetic and sums are done afresh. Any other function gives what it gave in the rule."""
    if isinstance(formula, Number):
        return np.float64(formula.number)
    if isinstance(formula, Call):
        operands = [x for x in formula.arguments if not isinstance(x, Word)]
        if formula.head in ARITHMETIC:
            result = np.float64(ARITHMETIC[formula.head](*map(worked_out, operands)))
            lined_up = formula.value is not None and np.size(formula.value) == result.size
            return result.reshape(np.shape(formula.value)) if lined_up else result
        if formula.head == "sum" and formula.value is None:
            axes = [setting.arguments[1] for setting in operands[1:]]
            axes = [x.number if isinstance(x, Number) else eval(x.text) for x in axes]
            return np.sum(worked_out(operands[0]), *axes)
    if formula.value is None:
        raise LookupError(f"no value for {formula}")
    return np.float64(formula.value)
