"""A picture that is SVG from the start, and so needs no Graphviz."""

from ...autograd import InputError
from .drawing import Drawing
from .fonts import FOLDER, with_font


class FinishedDrawing(Drawing):
    """A network, or a graph as it is lit at one step. It has `.svg` and `.png`."""

    def __init__(self, svg: str, notes: list[str], size: int) -> None:
        self.svg, self.notes, self.size, self._ids = with_font(svg), notes, size, {}

    @property
    def png(self) -> bytes:  # pyright: ignore[reportIncompatibleVariableOverride]
        """The picture as a PNG file's bytes, at 192 dots to the inch."""
        return self.png_at(192)

    def png_at(self, dpi: float) -> bytes:
        """The same, at so many dots to the inch."""
        from resvg_py import svg_to_bytes

        fonts = [str(path) for path in FOLDER.glob("*.ttf")]
        return svg_to_bytes(svg_string=self.svg, dpi=dpi, font_files=fonts)

    @property
    def dot(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        """There is none, and so no PDF either."""
        raise InputError("this picture has no DOT and no PDF. Save it as .svg or .png.")
