"""The three ways in which things go wrong: the labels, the request, or one file."""


class LabelError(ValueError):
    """Labels are out of range, or otherwise unfit to train on."""


class UsageError(ValueError):
    """The request cannot be carried out, or is refused. The command line exits with status 2."""


class UnreadableError(Exception):
    """One file cannot be counted. The message gives the cause without the path, and the scan goes on."""
