"""The Python behind each tab. It runs in the browser, and `answering.py` is its door."""
