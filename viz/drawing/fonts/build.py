"""Cuts Chalkgrad Sans out of DejaVu Sans Condensed 2.37. It needs fonttools and brotli.

    python viz/drawing/fonts/build.py FOLDER_WITH_THE_DEJAVU_FILES

Browsers get the .woff2 files, and Graphviz the .ttf files.
"""

import json
import sys
from pathlib import Path
from typing import Any

SOURCES = {"regular": "DejaVuSansCondensed.ttf", "bold": "DejaVuSansCondensed-Bold.ttf"}
LATIN = [*range(0x20, 0x7F), 0xA0, *range(0xC0, 0x100)]
GREEK = [*range(0x3B1, 0x3CA), *map(ord, "ΓΔΘΛΞΠΣΦΨΩ")]
SIGNS = "−–·…‖′’±¬⊙⊕≤≥≠≈∞∂∇∑√∧∨⌊⌋⌈⌉←→ŷᵀ⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉"


def build(sources: Path) -> None:
    """Write the fonts, and the width of each character, beside this file."""
    from fontTools import subset
    from fontTools.ttLib import TTFont

    here, widths = Path(__file__).parent, {}
    for name, source in SOURCES.items():
        font: Any = TTFont(sources / source, recalcTimestamp=False)
        # With no kerning and no ligatures, a word is as wide as the sum of its letters.
        options = subset.Options(layout_features=[], hinting=False, name_IDs=[0, 1, 2, 13])
        options.drop_tables += ["FFTM", "MATH", "kern"]
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=[*LATIN, *GREEK, *map(ord, SIGNS)])
        cutter.subset(font)
        for record in font["name"].names:
            if record.nameID in (1, 2):  # the others are the copyright and the licence
                record.string = "Chalkgrad Sans" if record.nameID == 1 else name.title()
        font["name"].setName(f"ChalkgradSans-{name.title()}", 6, 3, 1, 0x409)
        font["OS/2"].usWidthClass = 5  # the normal width of its family
        em = font["head"].unitsPerEm
        glyphs = font.getBestCmap().items()
        widths[name] = {chr(code): round(font["hmtx"][glyph][0] / em, 3) for code, glyph in glyphs}
        font.save(here / f"{name}.ttf")
        font.flavor = "woff2"
        font.save(here / f"{name}.woff2")
    (here / "widths.json").write_text(json.dumps(widths, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
