"""A network as on a whiteboard: neurons and edges. Read `drawing.py` first."""

from .drawing import draw_network

__all__ = ["draw_network"]
