"""Python names for whatever the user called things. Any text goes in; none of it becomes code."""

import keyword
import re
import unicodedata
from collections import Counter

_IN_USE = ("np", "gradients", "map", "slice", "__debug__")


class Identifiers:
    """Hands out names, no two the same."""

    def __init__(self) -> None:
        self.taken = {*_IN_USE, *keyword.kwlist}
        self._counts: Counter[str] = Counter()

    def claim(self, wish: str) -> str:
        """The free identifier that is closest to `wish`: `fc1.weight` gives `fc1_weight`."""
        name = unicodedata.normalize("NFKC", wish)  # as Python itself reads names: h₁ is h1
        if not name.isidentifier():
            name = "".join(c if f"x{c}".isidentifier() else " " for c in name)
            name = re.sub(" +", "_", name.strip()) or "x"
            name = name if name.isidentifier() else f"layer{name}"  # Sequential's `0.weight`
        if name in self.taken and f"{name}_" in self.taken:
            return self.numbered(f"{name}_")
        name = f"{name}_" if name in self.taken else name
        self.taken.add(name)
        return name

    def numbered(self, stem: str) -> str:
        """The next of v1, v2, v3 and so on."""
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}{self._counts[stem]}") not in self.taken:
                self.taken.add(name)
                return name
