"""Why someone is not let in. The messages are shown to them, and hold no secret."""


class SignInError(Exception):
    pass


class Unavailable(SignInError):
    """The provider gave no usable answer, which says nothing about the user."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"The sign-in provider {fault}.")


class Invalid(SignInError):
    """A code or a token does not hold."""


class NotAllowed(SignInError):
    """The provider knows them, but they may not use this server."""
