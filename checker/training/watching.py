"""Run a program through its first training step, and as far into the second as is needed."""

import contextlib
import sys
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..exceptions import describe_exception, failing_line
from ..names import listing
from ..report import Report
from ..tracing.functions import Exchange, is_users
from ..tracing.recorder import MAX_NODES, Recorder
from ..tracing.scopes import mirror, named
from ..tracing.slopes import CannotFollow
from ..tracing.tape import Node, ancestors
from .losses import Loss
from .omissions import Sums
from .updates import Step, Watcher

NO_TRAINING = (
    "The program ended without training: no array was updated with a gradient that was computed "
    "from it. If the file only defines a network, add a few lines that train it on some numbers."
)


class Watched:
    """One run of a program under the recorder."""

    def __init__(self, exchange: Exchange, seconds: float, size: int) -> None:
        self.recorder, self.seconds = Recorder(exchange, seconds, size), seconds
        self.watcher = Watcher(self.recorder.tape, self.watch_the_sums)
        self.names: dict[Node, str] = {}
        self.loss: Loss | None = None  # if the user has said which it is
        self.step = self.watcher.step
        self.sums: Sums | None = None
        self.error: BaseException | None = None

    def run(self, program: Callable[[], Any], variables: Callable[[], dict[str, Any]]) -> None:
        """Call `program`. The weights are named after the `variables` that then hold them."""
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(), self.recorder.listening():
                warnings.simplefilter("ignore")
                program()
        except (Exception, SystemExit) as error:
            self.error = error
        self.step = self.watcher.finish(
            is_cut_short=self.error is not None and not isinstance(self.error, SystemExit)
        )
        self._name(variables())
        if self.step:
            self.sums = self.sums or self._sums_after(self.step)
            self.recorder.tape.cut(self.step.end)

    @property
    def failure(self) -> Report:
        """Why there is no step to check."""
        if self.error is not None and not isinstance(self.error, SystemExit):
            return Report(
                undecided=(
                    "The program stopped before its first training step was "
                    f"over.{_advice(self.error)}"
                ),
                error=describe_exception(self.error),
            )
        reason = {
            "time": (
                f"No training step was finished within {self.seconds:g} seconds. Try less data, "
                "or a longer time limit."
            ),
            "size": (
                f"No training step was finished within {MAX_NODES:,} operations. Try less data, "
                "or a smaller network."
            ),
        }.get(self.recorder.stop_reason or "", NO_TRAINING)
        if self.error is not None:
            line = failing_line(self.error)
            place = f" at {line.text}" if line and line.text else ""
            said = (
                f" It said: {self.error.code}"
                if isinstance(getattr(self.error, "code", 0), str)
                else ""
            )
            reason = (
                f"The program exited{place} before its first training step. The check gives it "
                f"no command-line arguments.{said}"
            )
        elif unreadable := self.recorder.exchange.unreadable:
            reason = (
                f"The source of {listing(unreadable)} cannot be read, or has changed since it "
                "was run. Define it in a file or a notebook, and run that again."
            )
        elif (
            reason is NO_TRAINING
            and {"torch", "tensorflow", "jax", "chalkgrad"} & self.recorder.libraries
        ):
            reason = (
                "No NumPy array was trained. This check is for a backward pass written by "
                "hand. For code on tensors, use cg.gradcheck."
            )
        return Report(undecided=reason)

    def require_whole(self, live: set[Node]) -> None:
        """A gradient can be called wrong only if nothing that it depends on was out of sight."""
        assert self.step
        end = self.step.updates[-1].node.index
        for call in self.recorder.tape.escapes:
            if call.index <= end and call.site and not live.isdisjoint(call.inputs):
                raise CannotFollow(
                    f"The check cannot follow the numbers through `{call.name}` at "
                    f"{call.site.place}."
                )
        if unreadable := self.recorder.exchange.unreadable:
            raise CannotFollow(f"The source of {listing(unreadable)} cannot be read.")

    def watch_the_sums(self) -> None:
        """The first step is over. Go on only to see whether its sums start from zero again."""
        tape, step = self.recorder.tape, self.watcher.step
        assert step
        tape.on_node = None
        frames: list[types.FrameType] = []
        frame = sys._getframe()
        while frame and frame.f_code is not Watched.run.__code__:
            frames += [frame] * is_users(frame.f_code.co_filename)
            frame = frame.f_back
        for frame in reversed(frames):
            self._name(frame.f_locals)
        self.sums = sums = self._sums_after(step)

        def see(node: Node) -> None:
            sums.see(node)
            if not sums.are_open or node.index > 3 * step.end:
                self.recorder.stop_reason = "done"

        tape.on_node = see
        if not sums.are_open:
            self.recorder.stop_reason = "done"

    def _sums_after(self, step: Step) -> Sums:
        sums = Sums(ancestors(n for u in step.updates for n in (u.change, *u.others)))
        for node in self.recorder.tape.nodes[step.end :]:
            sums.see(node)
        return sums

    def _name(self, variables: Any) -> None:
        """The first name wins, since containers are made before the loops that go through them."""
        memory, home = self.recorder.memory, self.watcher.home
        for name, thing in list(variables.items()):
            for path, held in named(mirror(thing, memory, 5), name):
                with contextlib.suppress(TypeError):
                    if isinstance(held, np.ndarray) and held.base is None:
                        held = memory.read(held)
                    if isinstance(held, Node):
                        self.names.setdefault(home.get(held, held), path)


def _advice(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return " It needs a file that is not there. Paths start from the program's own folder."
    if isinstance(error, ModuleNotFoundError):
        return f" It needs the module {error.name}, which is not installed here."
    if isinstance(error, EOFError):
        return (
            " It asks for input, and the check has none to give. Write the values into the program."
        )
    return ""
