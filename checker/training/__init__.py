"""Checking a program by watching its first training step. To read it, start at `step.py`."""
