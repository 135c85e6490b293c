"""Mark students' backward passes: one solution with `check`, or a whole class with `grade`."""

from .assignment.exercise import Exercise
from .course import Grades, check, grade
from .reports.gradebook import Gradebook
from .results import Mark, Result

__all__ = ["Exercise", "Gradebook", "Grades", "Mark", "Result", "check", "grade"]
