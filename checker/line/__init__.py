"""Finding the first wrong line of a backward pass. To read it, start at `search.py`."""
