"""Builds elements so that whatever is not an element is escaped: a report comes from a stranger."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Union

from ldscope.render.page import printable


class Markup(str):
    """Text that is HTML already. Any string operation on it gives plain text again."""


Content = Union[str, None, Iterable["Content"]]


def join(*contents: Content) -> Markup:
    pieces = []
    for content in contents:
        if isinstance(content, str):
            pieces.append(content if isinstance(content, Markup) else escape(printable(content)))
        elif content is not None:
            pieces.append(join(*content))
    return Markup("".join(pieces))


def tag(selector: str, *contents: Content, **attributes: object) -> Markup:
    """`selector` is a name and its classes, as in `p.dim`. An attribute of None is left out."""
    name, *classes = selector.split(".")
    written = "".join(
        f' {key.replace("_", "-")}="{join(str(value))}"'
        for key, value in {"class": " ".join(filter(None, classes)) or None, **attributes}.items()
        if value is not None
    )
    if name in ("meta", "input"):
        return Markup(f"<{name}{written}>")
    return Markup(f"<{name}{written}>{join(*contents)}</{name}>")


def verbatim(lines: Iterable[str]) -> Markup:
    return tag("pre", Markup("\n".join(map(join, lines))))


def badge(word: str, style: str) -> Markup:
    """A status in words, coloured by the same style names as on a terminal."""
    return tag(f"span.badge.{style.replace(' ', '.')}", word)


def table(titles: Sequence[str], rows: Iterable[Sequence[Content]], **attributes: object) -> Markup:
    head = tag("thead", tag("tr", (tag("th", title, scope="col") for title in titles)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("table", head, body, **attributes)


def definitions(rows: Iterable[tuple[Content, Content]]) -> Markup:
    return tag("dl", ((tag("dt", term), tag("dd", meaning)) for term, meaning in rows))


def folded(summary: Content, *contents: Content, is_open: bool = False) -> Markup:
    return tag("details", tag("summary", summary), *contents, open="" if is_open else None)
