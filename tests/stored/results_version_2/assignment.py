"""Two layers."""

from chalkgrad.grading import Exercise

EXERCISES = [
    Exercise("relu", lambda x: x.relu(), [(2, 3)], points=1),
    Exercise("scale", lambda x, w: x * w, [(2, 3), (2, 3)], points=2, forward_share=0.5),
]
