"""Which file will this process really load, why, and what should change?

    >>> import ldscope
    >>> ldscope.check()
    >>> ldscope.why("cudnnCreate")

Each function takes the keyword options of `ldscope.api.options.Options`.
"""

from __future__ import annotations

from importlib import import_module

from ldscope.errors import LdscopeError

# Importing `typing` for its flag would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ldscope.api.check import check
    from ldscope.api.diff import diff
    from ldscope.api.find import find
    from ldscope.api.needs import needs
    from ldscope.api.report import report
    from ldscope.api.tree import tree
    from ldscope.api.triage import triage
    from ldscope.api.why import why

__all__ = ["LdscopeError", "check", "diff", "find", "needs", "report", "tree", "triage", "why"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'ldscope' has no attribute {name!r}")
    return getattr(import_module(f"ldscope.api.{name}"), name)


def __dir__() -> list[str]:
    return __all__
