"""Writing steps out: as text, Markdown, LaTeX, HTML or slides."""
