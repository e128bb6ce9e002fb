"""The kinds of failure, named for what the caller does about them."""


class UserError(Exception):
    """Print one line and exit: a person has to change something."""


class Unsupported(UserError):
    """Exit, and do not be started again: this machine cannot run the config as it is."""


class Unavailable(Exception):
    """Wait and retry: the camera or broker may come back."""
