"""The error that the commands show without a traceback."""


class InputError(ValueError):
    """A file, value or checkpoint that cannot be used. The message is one line and names the cause."""


def require_positive(**values: float | None) -> None:
    """Refuse settings that are zero or negative. `None` stands for "not set"."""
    for name, value in values.items():
        if value is not None and not value > 0:
            raise InputError(f"{name} must be positive, not {value}")
