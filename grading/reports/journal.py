"""The record that lets an interrupted run go on: one line of JSON for each finished result."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

from ..results import Result


class Journal:
    """Lines are only ever added, so a crash can spoil the last one at most."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[str, Any] = {}
        text = path.read_text(encoding="ascii", errors="replace") if path.exists() else ""
        for line in text.split("\n"):
            try:
                key, value = json.loads(line)
                self.records[key] = value
            except (ValueError, TypeError):
                continue

    def add(self, key: str, value: Any) -> None:
        self.add_all({key: value})

    def add_all(self, records: dict[str, Any]) -> None:
        self.records |= records
        with self.path.open("a", encoding="ascii") as file:
            # The line break comes first, to close a spoilt line.
            file.writelines("\n" + json.dumps(record) for record in records.items())
            file.flush()
            os.fsync(file.fileno())

    def add_result(self, key: str, result: Result) -> None:
        self.add(key, dataclasses.asdict(result))

    def is_settled(self, key: str) -> bool:
        """Whether there is a result for `key` that marking again would not change."""
        return key in self.records and not any(mark.is_held for mark in self.result(key).marks)

    def result(self, key: str) -> Result:
        return Result.from_json(self.records[key])
