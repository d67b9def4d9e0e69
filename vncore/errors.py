"""The error that the commands show without a traceback."""


class InputError(ValueError):
    """A file, value or checkpoint that cannot be used. The message is one line and names the cause."""
