"""The exceptions that Riffle raises."""


class Error(Exception):
    """Any failure of Riffle's. `retryable` says whether the same call may succeed later."""

    def __init__(self, message: str, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable


class InvalidArgument(Error, ValueError):
    """An argument, or the data in it, is wrong."""


class NotFound(Error):
    """A resident tensor is not on the server."""


class ResourceExhausted(Error):
    """The server is busy or, if not `retryable`, the call does not fit in its memory."""


class Unavailable(Error):
    """The server cannot be reached, or its device has failed."""


class DeadlineExceeded(Error):
    """The call's timeout passed."""


class Unauthenticated(Error):
    """The server, or a proxy before it, does not accept the caller."""


_BY_STATUS_CODE: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": InvalidArgument,
    "NOT_FOUND": NotFound,
    "RESOURCE_EXHAUSTED": ResourceExhausted,
    "UNAVAILABLE": Unavailable,
    "DEADLINE_EXCEEDED": DeadlineExceeded,
    "UNAUTHENTICATED": Unauthenticated,
}


def from_status(code: str, message: bytes, retryable: bool) -> Error:
    """The exception for a status of the C++ client's."""
    return _BY_STATUS_CODE.get(code, Error)(message.decode(errors="replace"), retryable)
