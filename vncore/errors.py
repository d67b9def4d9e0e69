"""The error that the commands show without a traceback."""

SIGNAL_EXIT = 128
"""By the shell's custom, a command that a signal ends exits with this plus the signal's number."""
_LONGEST_MESSAGE = 400


class InputError(ValueError):
    """A file, value or checkpoint that cannot be used. The message is one line and names the cause."""


def require_positive(**values: float | None) -> None:
    """Refuse settings that are zero or negative. `None` stands for "not set"."""
    for name, value in values.items():
        if value is not None and not value > 0:
            raise InputError(f"{name} must be positive, not {value}")


def one_line(error: BaseException) -> str:
    """Another library's message, fit for an `InputError`. A long one keeps its start and its end."""
    text, half = " ".join(str(error).split()), _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"
