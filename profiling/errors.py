"""The error that a user can act on."""


class AgewatchError(Exception):
    """Something the user gave or set up is wrong. The message is one line that names the cause."""
