"""The one exception that users are meant to see."""

REFUSED = 2  # the exit status after an EmagError: starting again would not help


class EmagError(Exception):
    """Input that can't be used. The message is one line, and names the cause."""


def check_version(source: object, found: int, newest: int) -> None:
    """Refuse a file that a later release wrote."""
    if found > newest:
        raise EmagError(
            f"{source}: format version {found} is newer than this release reads ({newest}); "
            "upgrade emag_ros"
        )
