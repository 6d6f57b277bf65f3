"""A report as bytes: its format, its versions and its limits."""

from __future__ import annotations

import gzip
import hashlib
import json
import re
import zlib
from typing import Any

from ldscope.errors import LdscopeError
from ldscope.reports.consistency import contradictions
from ldscope.reports.records import Report
from ldscope.reports.structure import Mismatch, Rewrite, from_json, to_json

FORMAT, VERSION = "ldscope-report", 2
MAX_REPORT_BYTES = 64 << 20
"""In bytes, both before and after decompression."""
MAX_COMPRESSED_BYTES = 16 << 20
LISTED_LIBRARY = re.compile(r"\.(?:so(?:\.[\w.]*)?|dll|pyd)$", re.IGNORECASE)
"""In the folders that a report declares, every name of this form is listed. Stored reports rely
on that, so this does not follow formats/library_names.py."""
GZIP_MAGIC = b"\x1f\x8b"


def bad_report(name: str, problem: str) -> LdscopeError:
    return LdscopeError("bad-report", f"{name} {problem}")


def encode_report(document: dict[str, Any], compressed: bool) -> bytes:
    data = json.dumps(document, separators=(",", ":")).encode() + b"\n"
    return gzip.compress(data, compresslevel=5, mtime=0) if compressed else data


def decode_report(data: bytes, name: str) -> dict[str, Any]:
    """The JSON document, in the version that it was written in."""
    if data.startswith(GZIP_MAGIC):
        data = _decompress(data, name)
    if len(data) > MAX_REPORT_BYTES:
        raise bad_report(name, f"is over the limit of {MAX_REPORT_BYTES >> 20} MB")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in data[:100]:
            raise bad_report(name, "is cut off or damaged: ask for it again") from error
        document = None
    return _of_known_version(document, name)


def fingerprint(data: bytes, name: str) -> bytes:
    """Equal for reports that differ only in their time. It takes far less than to decode one."""
    if data.startswith(GZIP_MAGIC):
        data = _decompress(data, name)
    time = re.search(rb'"recorded_at": ?"[^"]*"', data[:200])
    digest = hashlib.blake2b(data[: time.start()] if time else b"")
    digest.update(memoryview(data)[time.end() if time else 0 :])
    return digest.digest()


def _of_known_version(document: object, name: str) -> dict[str, Any]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise bad_report(name, "is not a report; `ldscope report -o FILE.json.gz` makes one")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise bad_report(
            name, f"is of format {version}, and this ldscope reads up to {VERSION}: upgrade it"
        )
    if type(version) is not int or version < 1:
        raise bad_report(name, "is damaged: it has no valid format version")
    return document


def as_document(report: Report, rewrite: Rewrite) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **to_json(report, rewrite)}


def as_report(document: dict[str, Any], name: str) -> Report:
    """Damage is found here or never: whatever the engine raises later is its own fault."""
    if _of_known_version(document, name)["version"] == 1:
        document = _from_format_1(document, name)
    try:
        report = from_json(Report, document)
    except Mismatch as error:
        field = ".".join(error.fields)
        raise bad_report(name, f"is damaged: {field} is missing or of the wrong type") from error
    except RecursionError as error:
        raise bad_report(name, "is damaged: it is nested too deeply") from error
    if contradiction := next(contradictions(report), None):
        raise bad_report(name, f"is damaged: {contradiction}")
    return report


def _from_format_1(document: dict[str, Any], name: str) -> dict[str, Any]:
    from ldscope.reports.format_1 import migrate

    try:
        return migrate(document)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise bad_report(name, "is damaged: it does not have the shape of format 1") from error


def _decompress(data: bytes, name: str) -> bytes:
    if len(data) > MAX_COMPRESSED_BYTES:
        raise bad_report(name, f"is over the limit of {MAX_COMPRESSED_BYTES >> 20} MB, compressed")
    stream = zlib.decompressobj(wbits=31)
    try:
        plain = stream.decompress(data, MAX_REPORT_BYTES + 1)
    except zlib.error as error:
        raise bad_report(name, "is damaged: ask for it again") from error
    if not stream.eof and len(plain) <= MAX_REPORT_BYTES:
        raise bad_report(name, "is cut off: ask for it again")
    return plain
