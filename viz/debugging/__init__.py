"""For when training goes wrong: where a NaN was born, and what a model's layers put out."""

from .nans import NanReport, find_nan
from .summary import Summary, summary

__all__ = ["NanReport", "Summary", "find_nan", "summary"]
