"""What a run says on standard error."""

import sys
from pathlib import Path

from vncore.viz.content import printable


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


class FailureLog:
    """One line for each bad file, or one in all where every file fails for the same cause."""

    def __init__(self) -> None:
        self._held: list[str] = []
        self._causes: set[str | None] = set()

    def failed(self, path: Path, message: str) -> None:
        self._held.append(message)
        self._add(message.replace(str(path), "").replace(path.name, ""))

    def succeeded(self) -> None:
        self._add(None)

    def _add(self, cause: str | None) -> None:
        self._causes.add(cause)
        if len(self._causes) > 1:
            for message in self._held:
                say(f"error: {message}")
            self._held.clear()

    def close(self) -> None:
        if self._held:
            others = len(self._held) - 1
            say(f"error: {self._held[0]}" + (f" (and the same for {others:,} more)" if others else ""))
