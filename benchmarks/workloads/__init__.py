"""The training steps that are timed. Each module builds them for one family of engines.

A workload is a function that returns a `Job`. All engines start from the same weights and data.
"""
