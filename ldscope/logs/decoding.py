"""Bytes to text, however the shell that saved the log spelt it."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

from ldscope.errors import LdscopeError
from ldscope.logs.windows_texts import TEXTS

MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
CODE_PAGES = ("cp1252", "cp850", "cp1251", "cp866", "gbk", "cp950", "cp932", "cp949")
BINARY_STARTS = (b"\x7fELF", b"\x1f\x8b", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"MZ\x90\0")
NEVER_IN_TEXT = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")
SAMPLE = 65536


def decode(data: bytes, name: str) -> str:
    text = _decode(data)
    # A log that was emptied while it was being written starts with a hole of zeros.
    sample = text.lstrip("\0")[:SAMPLE]
    is_junk = len(NEVER_IN_TEXT.findall(sample)) > max(len(sample) // 20, 2)
    if is_junk or data.startswith(BINARY_STARTS) or (text and not sample):
        raise LdscopeError(
            "not-text", f"{name} is not text. Unpack an archive first; paste a screenshot's words"
        )
    return text


def _decode(data: bytes) -> str:
    for mark, encoding in MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    sample = data[:SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > len(sample) // 8:
        return data.decode("utf-16-be" if even > odd else "utf-16-le", "replace")
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8")
    return data.decode(_code_page(data), "replace")


def _code_page(data: bytes) -> str:
    """The only words outside ASCII that matter are Windows' own, so they choose the page."""
    phrases = [text for texts in TEXTS.values() for text in texts if not text.isascii()]
    for encoding in ("utf-8", *CODE_PAGES):
        for phrase in phrases:
            with suppress(UnicodeEncodeError):
                if phrase.encode(encoding) in data:
                    return encoding
    has_utf8 = re.search(rb"\xe2[\x80\x94-\x96][\x80-\xbf]", data)  # Curly quotes, boxes, bars.
    return "utf-8" if has_utf8 else "cp1252"
