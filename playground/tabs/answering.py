"""The page's questions and Python's answers. Both are JSON, and a mistake is an answer too."""

import json
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from ...autograd import ChalkgradError
from ...viz.drawing import layout
from . import formula, network
from .steady import SteadyLayout


def connect(graphviz: Callable[[str], str], emit: Callable[[str], None]) -> Callable[..., str]:
    """The function that answers. `graphviz` turns DOT into SVG, and `emit` shows an output."""
    steady = SteadyLayout(graphviz)
    tab, training = formula.FormulaTab(), network.NetworkTab()

    def about_program(name: str, source: str) -> dict[str, Any]:
        from . import program  # only now, as the checker would delay the first tab

        console = program.Console(lambda **output: emit(json.dumps(output)))
        return program.run(console, source) if name == "run" else program.check(source)

    questions = {
        "formula": tab.explain,
        "drag": tab.drag,
        "nudge": formula.nudge,
        "network": training.train,
        "point": training.explain_point,
        "run": partial(about_program, "run"),
        "check": partial(about_program, "check"),
    }

    def answer(name: str, request: str) -> str:
        layout.in_process = steady if name == "formula" else graphviz
        try:
            with warnings.catch_warnings():  # so that each run of a program gets its warnings
                return json.dumps(questions[name](**json.loads(request)), allow_nan=False)
        except ChalkgradError as error:
            # The messages are written to follow a command's name, and an option's dashes.
            message = re.sub(r"^[a-z]+ (?=[a-z])", lambda word: word[0].capitalize(), str(error))
            return json.dumps({"error": message.replace("--wrt", "“Gradients of”")})
        except Exception as error:  # such as a RecursionError. The page goes on.
            return json.dumps({"error": f"{type(error).__name__}: {error}"})

    return answer
