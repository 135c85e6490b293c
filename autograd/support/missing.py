"""Telling a name that PyTorch has, and chalkgrad lacks, from a slip of the keyboard."""

import json
from functools import cache
from typing import Any


@cache
def pytorch_names() -> dict[str, set[str]]:
    """For each of our namespaces, the public names of PyTorch's or torchvision's."""
    from pathlib import Path  # here, since it would slow `import chalkgrad`

    listed = json.loads(Path(__file__).with_name("pytorch_names.json").read_bytes())
    return {namespace: set(names.split()) for namespace, names in listed.items()}


def complaint(namespace: str, name: str) -> str | None:
    """What to say of a name that is not there, if PyTorch has it."""
    if name.startswith("_") or name not in pytorch_names().get(namespace, ()):
        return None
    return (
        f"{namespace}.{name} does not exist: PyTorch has {name}, but chalkgrad does not. The "
        'manual\'s page "Differences from PyTorch" (docs/differences.md) says what is left out.'
    )


def no_attribute(namespace: str, name: str, owner: Any, title: str) -> AttributeError:
    """The error for a name that `owner` lacks. Python's own words call the owner `title`."""
    message = complaint(namespace, name) or f"{title} has no attribute {name!r}"
    return AttributeError(message, name=name, obj=owner)
