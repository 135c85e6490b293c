"""Every op, each declared once with its gradient rules, in NumPy's terms."""
