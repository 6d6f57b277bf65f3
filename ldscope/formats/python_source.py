"""A Python file as top-level statements, each of which is parsed only if it is wanted.

Parsing a whole package takes ten times as long as importing it. Splitting first also confines
syntax that this Python does not know, older or newer, to the statements that use it.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from ldscope.formats.binary import decode
from ldscope.formats.sources import NOT_A_LITERAL

MAX_SOURCE_BYTES = 4 << 20
# A syntax tree takes hundreds of times the memory of its source.
MAX_STATEMENT_BYTES = 1 << 17
# A longer definition that does not speak of loading is no helper that finds a library.
MAX_HELPER_BYTES = 4000
LOADING_WORDS = (
    *("DLL", "dll.", "dll[", "cdll,", "LoadLibrary", "dlopen", "find_library", "load_library"),
    *("add_dll_directory", "load_nvidia_dynamic_lib", "module_from_spec"),
)
LOADING_HELPER = re.compile(r"load(?:\w{0,30}_l|L)ib")
CONTINUES = r"(?:else|elif|except|finally)\b"
LINE_START = re.compile(rf"\n(?=[A-Za-z_@])(?!{CONTINUES})")
WHOLE_STATEMENT = re.compile(
    r"""(?:[^\n"'#\\]+|\#[^\n]*|\\.|"{3}(?:[^"\\]+|\\.|"(?!""))*(?:"{3})?"""
    r"""|'{3}(?:[^'\\]+|\\.|'(?!''))*(?:'{3})?|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?"""
    rf"""|\n(?![A-Za-z_@])|\n(?={CONTINUES}))+""",
    re.DOTALL,
)
OPENING = re.compile(
    r"(?:(?P<IMPORT>import|from)\b|(?:async\s+)?def\s+(?P<FUNCTION>\w+)|class\s+(?P<CLASS>\w+)"
    r"|(?P<BLOCK>if|try|for|while|with|match(?=[ (][^=\n]*:))\b"
    r"|(?P<ASSIGNMENT>\w+)\s*(?::[^=\n]+)?=(?!=))"
)
PLAIN_IMPORT = re.compile(r"(?:from (\.*)(\w[\w.]*)? )?import \(?([\w\s.,*]+)\)?")
PYTHON_2 = (
    (re.compile(r"^([ \t]*except\s+(?:[\w.]+|\([^)]*\)))\s*,\s*(\w+)\s*:", re.M), r"\1 as \2:"),
    (re.compile(r"^([ \t]*)(?:print|exec)\s+[^\s(=].*", re.M), r"\1pass"),
    (re.compile(r"^([ \t]*raise\s+[\w.]+)\s*,.*", re.M), r"\1"),
    (re.compile(r"\b0+([1-9]\d*)\b|\b(\d+)L\b"), r"\1\2"),
)
ASSIGNED = re.compile(r"^[ \t]*(\w[\w, ]{0,200})(?::[^=\n]{1,200})?[+|]?=(?!=)", re.M)
DEFINED = re.compile(r"^[ \t]+(?:def|class) (\w+)", re.M)
USED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:(?:\.\w+)+|(?=\())")
TYPE_PARAMETERS = re.compile(r"^([ \t]*(?:def|class)\s+\w+)\[[^\n]*?\](?=[(:])", re.M)


class Form(Enum):
    IMPORT = auto()
    FUNCTION = auto()
    CLASS = auto()
    BLOCK = auto()
    ASSIGNMENT = auto()
    OTHER = auto()


def mentions_loading(text: str) -> bool:
    return any(map(text.__contains__, LOADING_WORDS))


class Statement:
    def __init__(self, text: str, may_load: bool = True) -> None:
        """`may_load` is False where the whole file is known not to speak of loading."""
        opening = OPENING.match(text)
        self.form = Form[opening.lastgroup] if opening and opening.lastgroup else Form.OTHER
        self.name = opening[opening.lastgroup] if opening and opening.lastgroup else ""
        """What a definition or a plain assignment binds."""
        if self.form in (Form.FUNCTION, Form.CLASS, Form.OTHER):
            text = _without_docstrings(text)
        self.loads = may_load and mentions_loading(text) and mentions_loading(_code_of(text))
        is_long = len(text) > MAX_HELPER_BYTES and self.form not in (Form.IMPORT, Form.BLOCK)
        is_dropped = is_long and not self.loads and not LOADING_HELPER.search(text)
        self.text = "" if is_dropped else text

    @cached_property
    def dotted_names(self) -> tuple[str, ...]:
        """The names that it calls, or whose attributes it reads."""
        return tuple(dict.fromkeys(USED_NAME.findall(_without_docstrings(self.text))))

    @cached_property
    def assigned(self) -> tuple[str, ...]:
        """The names that a block, or an assignment of several names, may bind."""
        targets, names = ASSIGNED.findall(self.text), DEFINED.findall(self.text)
        return (*names, *(name.strip() for target in targets for name in target.split(",")))

    @property
    def tree(self) -> list[ast.stmt] | None:
        """None if it cannot be parsed."""
        # Imports are so many that their trees are not kept.
        if self.form is Form.IMPORT and (plain := _plain_import(self.text)):
            return [plain]
        return self._parsed

    @cached_property
    def _parsed(self) -> list[ast.stmt] | None:
        if len(self.text) > MAX_STATEMENT_BYTES:
            return None
        if (tree := _parse(self.text)) is not None:
            return tree
        text = TYPE_PARAMETERS.sub(r"\1", self.text.expandtabs())
        for pattern, replacement in PYTHON_2:
            text = pattern.sub(replacement, text)
        return _parse(text)


class PythonSource:
    def __init__(self, text: str, is_too_large: bool = False) -> None:
        self.is_too_large = is_too_large
        self.edits_import_system = any(
            word in text for word in ("sys.path", "meta_path", "sys.modules[")
        )
        may_load = mentions_loading(text)
        parts = (part for part in _split(text) if part[:1] not in "@#\"'\n")
        self.statements = [Statement(part, may_load) for part in parts]
        self.loads = may_load and any(each.loads for each in self.statements)


def python_source(data: bytes) -> PythonSource:
    if len(data) > MAX_SOURCE_BYTES:
        return PythonSource("", is_too_large=True)
    return PythonSource(decode(data).removeprefix("\ufeff").replace("\r\n", "\n"))


def may_load(data: bytes) -> bool:
    """A look at a file that is cheaper still. It also lets pass the callers of loading helpers."""
    text = decode(data)
    return mentions_loading(text) or LOADING_HELPER.search(text) is not None


def _without_docstrings(text: str) -> str:
    return '""'.join(text.split('"""')[::2])


def _code_of(text: str) -> str:
    return re.sub(r"#.*", "", _without_docstrings(text))


def _split(text: str) -> Iterator[str]:
    """A statement starts in the first column, outside any triple-quoted string."""
    if "'''" in text or text.count('"""') % 2 or "\\\n" in text:
        yield from WHOLE_STATEMENT.findall("\n" + text)
        return
    waiting: list[str] = []
    for part in LINE_START.split("\n" + text):
        if part.count('"""') % 2 == bool(waiting):
            yield "\n".join([*waiting, part]) if waiting else part
            waiting = []
        else:
            waiting.append(part)


def _plain_import(text: str) -> ast.stmt | None:
    match = PLAIN_IMPORT.fullmatch((re.sub(r"#.*", "", text) if "#" in text else text).strip())
    if match is None:
        return None
    rows = [row for part in match[3].split(",") if (row := part.split())]
    if any(len(row) not in (1, 3) for row in rows):
        return None
    names = [ast.alias(row[0], row[2] if len(row) == 3 else None) for row in rows]
    if match[1] is None:
        return ast.Import(names)
    return ast.ImportFrom(match[2] or None, names, len(match[1]))


def _parse(text: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text).body
    except NOT_A_LITERAL:
        return None
