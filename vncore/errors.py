"""The errors that the commands show without a traceback."""

import signal

SIGNAL_EXIT = 128
"""By the shell's custom, a command that a signal ends exits with this plus the signal's number."""
_LONGEST_MESSAGE = 400


class InputError(ValueError):
    """A file, value or checkpoint that cannot be used. The message is one line and names the cause."""


class Stopped(BaseException):
    """A signal has ended a command before its work was done."""

    def __init__(self, number: int, advice: str) -> None:
        super().__init__(number, advice)
        self.exit_code = SIGNAL_EXIT + number

    def __str__(self) -> str:
        return "; ".join(filter(None, (f"stopped by {signal.Signals(self.args[0]).name}", self.args[1])))


def require_positive(**values: float | None) -> None:
    """Refuse settings that are zero or negative. `None` stands for "not set"."""
    for name, value in values.items():
        if value is not None and not value > 0:
            raise InputError(f"{name} must be positive, not {value}")


def one_line(error: BaseException) -> str:
    """Another library's message, fit for an `InputError`. A long one keeps its start and its end."""
    text, half = " ".join(str(error).split()), _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"
