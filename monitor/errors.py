"""The one exception a user should ever have to read."""


class ShipfireError(Exception):
    """A problem the user can fix. The message is one line: what happened, where, and what to do."""


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())
