"""The font that pictures carry with them, so that they look the same on any machine."""

from .lettering import FAMILY, FOLDER, font_style, svg_text, text_width, with_font

__all__ = ["FAMILY", "FOLDER", "font_style", "svg_text", "text_width", "with_font"]
