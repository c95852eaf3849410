"""The one exception that users are meant to see."""


class EmagError(Exception):
    """Input that can't be used. The message is one line, and names the cause."""
