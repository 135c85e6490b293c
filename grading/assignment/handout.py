"""The assignment as students get it: without its hidden cases."""

import ast
import re

from ...autograd import InputError
from ..submissions.statements import first_line
from .loading import AssignmentFile


def without_hidden_cases(file: AssignmentFile) -> bytes:
    """Cut out each `hidden=...`, and the definitions that only it uses, with their comments."""
    file.run()
    source = file.source.removeprefix(b"\xef\xbb\xbf")
    unused: set[str] = set()
    while cut := _hidden_argument(source) or _unused_definition(source, unused):
        start, stop, node = cut
        unused |= _names(node, ast.Load)
        source = source[:start] + source[stop:]
    try:
        is_clean = not any(
            each.hidden for each in AssignmentFile(file.path, source).run().exercises
        )
    except InputError:
        is_clean = False
    if not is_clean:
        raise InputError(
            f"cannot take the hidden cases out of {file.path.name}. Write them in that file, as "
            "Exercise(..., hidden=...)."
        )
    return source


Cut = tuple[int, int, ast.AST]  # from which byte to which, and what stands there


def _offset(source: bytes, line: int | None, column: int | None = 0) -> int:
    return sum(map(len, source.splitlines(keepends=True)[: (line or 1) - 1])) + (column or 0)


def _hidden_argument(source: bytes) -> Cut | None:
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and any(each.arg == "hidden" for each in call.keywords):
            hidden = next(each for each in call.keywords if each.arg == "hidden")
            if "Exercise" not in ast.unparse(call.func):
                continue  # a layer's hidden size, say
            start = _offset(source, hidden.lineno, hidden.col_offset)
            stop = _offset(source, hidden.end_lineno, hidden.end_col_offset)
            before = re.search(rb"(?:\n[ \t]*#.*)*\s*\Z", source[:start])
            after = re.match(rb"[ \t]*,?(?:[ \t]*#[^\r\n]*)?", source[stop:])
            assert before and after
            is_last = not after[0] and source[: before.start()].endswith(b",")
            return before.start() - is_last, stop + after.end(), hidden
    return None


def _unused_definition(source: bytes, candidates: set[str]) -> Cut | None:
    statements = ast.parse(source).body
    for node in statements:
        names = {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()
        if isinstance(node, ast.Assign | ast.AnnAssign):
            names = _names(node, ast.Store)
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {alias.asname or alias.name for alias in node.names}
        used = set().union(*(_names(each, ast.Load) for each in statements if each is not node))
        if names & candidates and not names & used:
            comments = re.search(rb"(?m)(?:^#.*\n)*\Z", source[: _offset(source, first_line(node))])
            assert comments and node.end_lineno
            stop = _offset(source, node.end_lineno + 1)
            if source[: comments.start()].endswith((b"\n\n", b"\n\r\n")):
                stop = len(source) - len(source[stop:].lstrip(b"\r\n"))
            return comments.start(), stop, node
    return None


def _names(tree: ast.AST, context: type) -> set[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, context)}
