"""The one exception that ldscope raises on purpose."""


class LdscopeError(Exception):
    """The question was bad, or the machine could not be inspected."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class NotRecorded(LdscopeError):
    """A report cannot answer the question, and ldscope will not guess."""

    def __init__(self, what: str) -> None:
        super().__init__("not-recorded", f"not recorded in this report: {what}")
