"""Find submissions that hold the same code."""

import re
from collections import defaultdict
from collections.abc import Iterable

from .reading import Submission


def identical(submissions: Iterable[Submission]) -> list[list[str]]:
    """Groups of students whose code differs only in comments, spacing and the files' names."""
    groups = defaultdict(list)
    for each in submissions:
        texts = ("\n".join(cell.text for cell in cells) for cells in each.files.values())
        code = sorted(filter(None, ("".join(re.sub("#.*", "", text).split()) for text in texts)))
        if code:
            groups[tuple(code)].append(each.student)
    return [students for students in groups.values() if len(students) > 1]
