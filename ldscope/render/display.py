"""Draws any answer on a page, and shows a page on a terminal or in a notebook."""

from __future__ import annotations

import html
from importlib import import_module
from typing import TYPE_CHECKING, TextIO

from ldscope.api import results
from ldscope.render.page import Page
from ldscope.render.parts import set_abbreviations

if TYPE_CHECKING:
    from rich.text import Text

NOTEBOOK_STYLES = {
    "bold": "font-weight:bold",
    "dim": "opacity:.7",
    "red": "color:#d33",
    "green": "color:#2a2",
    "yellow": "color:#b80",
    "cyan": "color:#18a",
}


def draw(page: Page, answer: results.Answer) -> Page:
    set_abbreviations(page, answer)
    # A CheckAnswer is drawn by render.check.draw_check, and so on; only that one is imported.
    command = type(answer).__name__.removesuffix("Answer").lower()
    getattr(import_module(f"ldscope.render.{command}"), f"draw_{command}")(page, answer)
    return page


def as_text(answer: results.Answer) -> str:
    return draw(Page(), answer).plain()


def as_notebook_html(answer: results.Answer) -> str:
    def span(text: str, style: str) -> str:
        css = ";".join(NOTEBOOK_STYLES[word] for word in style.split())
        return f'<span style="{css}">{html.escape(text)}</span>' if css else html.escape(text)

    lines = ("".join(span(*pair) for pair in line) for line in draw(Page(100), answer).lines)
    return '<pre style="white-space:pre;overflow-x:auto">' + "\n".join(lines) + "</pre>"


def show(page: Page, stream: TextIO) -> None:
    if not stream.isatty():
        stream.write(page.plain() + "\n")
        return
    from rich.console import Console

    Console(file=stream, soft_wrap=True, highlight=False).print(as_rich_text(page))


def as_rich_text(page: Page) -> Text:
    from rich.text import Text

    return Text("\n").join(Text.assemble(*line) for line in page.lines)
