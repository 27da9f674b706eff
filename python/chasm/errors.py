"""What chasm raises, and warns with."""


class Error(ValueError):
    """The work failed, as with an unreadable file or an empty mask. The program exits with 1."""


class UsageError(Error):
    """An argument or a config key is wrong. The program exits with 2."""


class ChasmWarning(UserWarning):
    """The work went on, but its result may not mean what you expect."""
