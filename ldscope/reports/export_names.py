"""Whether a report holds every export that a regular expression could match.

It holds every GPU name, and every export with a start that was asked for. The test errs only
towards "unknown".
"""

from __future__ import annotations

import re
from collections.abc import Iterable

# Each starts with two fixed letters, so the scan can pass over mangled names.
GPU_NAMES = (r"cu[a-z]*[A-Z]\w*", r"__cuda[A-Z]\w*", r"nv[a-z]+[A-Z]\w*", r"nccl[A-Z]\w*")
"""Stored reports rely on these, so they must not widen without a new version of the format."""
GPU_NAME = re.compile("|".join(GPU_NAMES))

GROUP = re.compile(r"\(\?:([^()]*)\)(\?)?(?![*+{])")
NEGATIVE_LOOKAHEAD = re.compile(r"\(\?![^()]*\)")
LITERALS = re.compile(r"(?:(?:\w|\\\W)(?![*?{]))*")
# The source of an expression that can match nothing but GPU names.
OF_GPU_NAMES = re.compile(
    r"(?:(?:cu|nv(?:[a-z]|\[a-z\]\+))(?:[a-z]|\[a-z\][*+])*|__cuda|nccl)"
    r"(?:[A-Z]|\[A-Z\])(?:\w|\[A-Z\]|\[a-z\]|\\w[*+]?)*"
)


def _alternatives(pattern: str) -> list[str]:
    """Expressions with no group, which between them match all that `pattern` does."""
    pattern = NEGATIVE_LOOKAHEAD.sub("", pattern)
    group = GROUP.search(pattern)
    if not group:
        return pattern.split("|")
    choices = [*group[1].split("|"), ""] if group[2] else group[1].split("|")
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [found for choice in choices for found in _alternatives(before + choice + after)]


def _literal_start(alternative: str) -> str:
    literals = LITERALS.match(alternative)
    return re.sub(r"\\(.)", r"\1", literals[0]) if literals else ""


def starts_needed(pattern: str) -> set[str]:
    """A match that is no GPU name starts with one of these. "" means that it could be anything."""
    others = (text for text in _alternatives(pattern) if not OF_GPU_NAMES.fullmatch(text))
    return set(map(_literal_start, others))


def is_answered(pattern: str, recorded_starts: Iterable[str]) -> bool:
    starts = tuple(recorded_starts)
    return all(needed.startswith(starts) for needed in starts_needed(pattern))
