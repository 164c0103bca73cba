"""The one kind of error that a user can mend."""


class InputError(ValueError):
    """Bad settings, data or run order. The message is one line: the cause, then the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        return [str(self)]
