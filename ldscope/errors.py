"""The one exception that ldscope raises on purpose."""


class LdscopeError(Exception):
    """The question was bad, or the machine could not be inspected."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
