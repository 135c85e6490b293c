"""In a whole network, which layer to look at first.

A mistake spoils the gradient of every layer before it, so the one that matters is the wrong
layer nearest the loss. Layers are told apart by their parameters' names.
"""

import dataclasses
import re
from collections.abc import Sequence

from .report import Finding, Report

NUMBERED = re.compile(r"(?:w|b|weights?|bias(?:es)?|gamma|beta|theta)[_\[]?(\d+)\]?", re.IGNORECASE)


def layers_of(names: Sequence[str]) -> dict[str, str]:
    """Map each parameter to its layer, input side first: W2 to "layer 2", fc.bias to "fc"."""
    numbers = {name: int(match[1]) for name in names if (match := NUMBERED.fullmatch(name))}
    if len(set(numbers.values())) > 1:
        return {name: f"layer {numbers[name]}" for name in sorted(numbers, key=numbers.__getitem__)}
    owners = {name: name.rpartition(".")[0] for name in names if "." in name}
    owners = {name: f"layer {o}" if o.isdigit() else o for name, o in owners.items()}
    return owners if len(set(owners.values())) > 1 else {}


def arrange(
    findings: Sequence[Finding], names: Sequence[str], right: Sequence[str], notes: Sequence[str]
) -> Report:
    """Build a report with the most telling finding first. `names` are of all that was checked."""
    layer_of = layers_of(names)
    layers = list(dict.fromkeys(layer_of.values()))

    def depth(finding: Finding) -> int:
        return layers.index(layer_of[finding.name]) if finding.name in layer_of else -1

    ordered = tuple(sorted(findings, key=lambda f: (-depth(f), f.fault == "other")))
    if not ordered or depth(ordered[0]) < 0:
        return Report(ordered, tuple(right), notes=tuple(notes))
    layer, *later = layers[depth(ordered[0]) :]
    note = f"Going back from the loss, the gradient first goes wrong at {layer}"
    whole_layer = {name for name in layer_of if layer_of[name] == layer}
    if later and whole_layer <= {finding.name for finding in findings}:
        note += f": look there, and at each step on the way back to it from {later[0]}"
    ordered = tuple(dataclasses.replace(f, inherited=depth(f) < depth(ordered[0])) for f in ordered)
    return Report(ordered, tuple(right), layer=layer, notes=(f"{note}.", *notes))
