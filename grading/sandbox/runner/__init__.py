"""The code that runs beside a student's, in the child process.

The child imports this folder on its own, as `runner`, so that the engine is never in its memory.
Nothing here may import from the rest of chalkgrad.
"""
