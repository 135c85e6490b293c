"""The course. The numbered files are its lessons, which import `mark` and `hint` from here."""

from .marking import Mark, hint, mark

__all__ = ["Mark", "hint", "mark"]
