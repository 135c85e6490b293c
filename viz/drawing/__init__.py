"""Pictures of graphs. Read `drawing.py` first: it calls the other files in order."""

from .drawing import Drawing, Ids, draw, draw_nodes

__all__ = ["Drawing", "Ids", "draw", "draw_nodes"]
