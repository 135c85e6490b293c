"""Mark students' backward passes: one solution with `check`, or a whole class with `grade`."""

from .course import Grades, check, grade
from .exercise import Exercise
from .gradebook import Gradebook
from .results import Mark, Result

__all__ = ["Exercise", "Gradebook", "Grades", "Mark", "Result", "check", "grade"]
