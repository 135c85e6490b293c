"""A Gradescope autograder: `building` writes its zip, and `container` marks inside it."""
