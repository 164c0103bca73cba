"""The one kind of error that a user can mend."""


class InputError(ValueError):
    """Bad settings, data or run order. The message is one line: the cause, then the remedy."""
