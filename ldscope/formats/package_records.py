"""What package managers write down about the files that they install."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ldscope.formats.binary import decode

BINARY_MARK = re.compile(r"\.(?:so|dll|pyd|DLL)\b")


class RecordedFile(NamedTuple):
    digest: str | None
    size: int | None


class Source(NamedTuple):
    url: str
    is_editable: bool


class CondaRecord(NamedTuple):
    name: str
    version: str
    depends: tuple[str, ...]
    binaries: frozenset[str]
    unpacked_in: str | None


def _binary_lines(data: bytes) -> Iterator[str]:
    """Few lines name a binary, so the marks are found first and their lines after."""
    text, end = decode(data), 0
    while mark := BINARY_MARK.search(text, end):
        start = text.rfind("\n", 0, mark.start()) + 1
        end = text.find("\n", mark.end()) + 1 or len(text)
        yield text[start:end].rstrip("\r\n")


def wheel_record(data: bytes) -> dict[str, RecordedFile]:
    """The binaries in a RECORD file, by their path below site-packages."""
    files = {}
    for line in _binary_lines(data):
        try:
            path, digest, size = next(csv.reader([line]))
        except (csv.Error, ValueError):
            continue
        is_number = size.isascii() and size.isdigit() and len(size) < 20
        files[path.replace("\\", "/")] = RecordedFile(
            digest or None, int(size) if is_number else None
        )
    return files


def wheel_sources(data: bytes) -> list[str]:
    """The Python files in a RECORD file, by their path below site-packages."""
    return re.findall(r"^(\w[\w/]*\.py),", decode(data).replace("\\", "/"), re.MULTILINE)


def wheel_digest(data: bytes) -> str:
    """A file's hash as RECORD writes it."""
    import hashlib
    from base64 import urlsafe_b64encode

    return "sha256=" + urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def wheel_requirements(data: bytes) -> list[str]:
    """The Requires-Dist lines of a METADATA file."""
    headers = decode(data).replace("\r\n", "\n").split("\n\n", 1)[0]
    return re.findall(r"^Requires-Dist:[ \t]*(.*)$", headers, re.MULTILINE)


def wheel_depends(data: bytes) -> list[str]:
    """The same lines, for a package that fails. A report keeps them all, so none has a URL."""
    return [line for line in wheel_requirements(data) if "@" not in line]


def wheel_source(data: bytes) -> Source | None:
    """From direct_url.json: the folder or repository that it was built from, if not a wheel."""
    try:
        record = json.loads(data)
        if vcs := record.get("vcs_info"):
            return Source(f"{vcs['vcs']}+{record['url']}@{vcs['commit_id']}", False)
        return Source(f"{record['url']}", bool(record["dir_info"].get("editable")))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def conda_record(data: bytes) -> CondaRecord | None:
    """A file in conda-meta, or an unpacked package's info/index.json."""
    try:
        record = json.loads(data)
        unpacked_in = record.get("extracted_package_dir")
        return CondaRecord(
            str(record["name"]),
            str(record["version"]),
            tuple(map(str, record.get("depends") or ())),
            frozenset(
                path.replace("\\", "/")
                for path in record.get("files") or ()
                if BINARY_MARK.search(path)
            ),
            unpacked_in if isinstance(unpacked_in, str) else None,
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def conda_depends(data: bytes) -> list[str]:
    """Apart from the rest of the record, since a report needs it only of a package that fails."""
    record = conda_record(data)
    return list(record.depends) if record else []


def dpkg_libraries(data: bytes) -> frozenset[str]:
    return frozenset(_binary_lines(data))


def dpkg_versions(data: bytes) -> dict[str, str]:
    """Package versions from /var/lib/dpkg/status."""
    versions, package = {}, ""
    for field, value in re.findall(rb"\n(Package|Version): (\S+)", b"\n" + data):
        if field == b"Package":
            package = decode(value)
        else:
            versions[package] = decode(value)
    return versions
