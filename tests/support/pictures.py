"""Reading a drawing's SVG as a viewer would: which words stand where, and what points at what."""

import re
from xml.etree import ElementTree


class Seen:
    """A drawing, laid out and parsed."""

    def __init__(self, drawing):
        self.drawing, self.root = drawing, ElementTree.fromstring(drawing.svg)
        self.groups = {g.get("id"): g for g in self.root.iterfind(".//{*}g")}
        self.words = words_in(self.root)

    def at(self, ids):
        """The words in the one element that `ids` lists."""
        (id,) = ids
        return words_in(self.groups[id])

    def value(self, tensor):
        return self.at(self.drawing.ids(tensor.node).value)

    def gradient(self, tensor):
        return self.at(self.drawing.ids(tensor.node).gradient)

    def card(self, tensor):
        return self.at(self.drawing.ids(tensor.node).box)

    def op(self, tensor):
        return self.at(self.drawing.ids(tensor.node).op)

    def local(self, result, position):
        return " ".join(self.at(self.drawing.ids(result.node).locals[position]))

    def of_class(self, name):
        """The words in each element of a class."""
        return [words_in(g) for g in self.groups.values() if name in g.get("class", "").split()]


def words_in(element):
    return [text.text.replace("\xa0", " ") for text in element.iterfind(".//{*}text")]


def arrows(drawing):
    """Each arrow's two ends."""
    return re.findall(r'^\s*"?([\w-]+)"? -> "?([\w-]+)', drawing.dot, re.MULTILINE)
