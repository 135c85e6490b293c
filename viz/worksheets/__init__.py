"""Practice problems to print: graphs with blanks, and their answer key."""

from .inventing import LEVELS, invent
from .pages import answer_key, worksheet
from .problems import Exercise, Sheet, deal

__all__ = ["LEVELS", "Exercise", "Sheet", "answer_key", "deal", "invent", "worksheet"]
