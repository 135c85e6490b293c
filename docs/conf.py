"""Sphinx's settings. Build the manual with `sphinx-build -W docs docs/_build`."""

from typing import Any

import chalkgrad

project = "chalkgrad"
release = chalkgrad.__version__
html_title = "chalkgrad"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "jupyter_execute"]
myst_heading_anchors = 3

default_role = "literal"  # docstrings put code in single backticks
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
add_module_names = False


def only_ours(app: Any, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Leave out what a module merely imports from Python or NumPy."""
    home = getattr(member, "__module__", None) or type(member).__module__
    return True if what == "module" and not home.startswith("chalkgrad") else None


def setup(app: Any) -> None:
    """Sphinx calls this at the start."""
    app.connect("autodoc-skip-member", only_ours)
