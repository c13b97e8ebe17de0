"""The one error for bad input. Any other exception from this project is a bug."""


class InputError(ValueError):
    """An argument, file or option cannot be used. The message names the value and the way out."""
