"""The two kinds of failure, named for what the caller does about them."""


class UserError(Exception):
    """Print one line and exit: a person has to change something."""


class Unavailable(Exception):
    """Wait and retry: the camera or broker may come back."""
