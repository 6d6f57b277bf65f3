"""Reads the output of LD_DEBUG=libs, the one log that says which files were loaded."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ldscope.findings import Severity
from ldscope.logs.catalogue.absent import not_found
from ldscope.logs.catalogue.cudnn import MIXED_CUDNN
from ldscope.logs.catalogue.driver import STUB
from ldscope.logs.message import ANY_FAULT, Hit, Message, means
from ldscope.logs.paths import base_name
from ldscope.nvidia.families import CUDNN, DRIVER
from ldscope.nvidia.names import is_nvidia, parse_name

MESSAGES = STARTED, SOUGHT = means(None, "calling init: {lib}", "find library={lib}")


def _gpu_hits(hits: Sequence[Hit], message: Message) -> list[Hit]:
    return [
        hit for hit in hits if hit.message is message and is_nvidia(base_name(hit.clues["lib"]))
    ]


def loaded_paths(hits: Sequence[Hit]) -> list[str]:
    return [hit.clues["lib"] for hit in _gpu_hits(hits, STARTED)]


def traced_faults(hits: Sequence[Hit]) -> Iterator[Hit]:
    cudnn_folders: dict[str, str] = {}
    stems = set()
    for hit in _gpu_hits(hits, STARTED):
        path = hit.clues["lib"]
        name, folder = parse_name(base_name(path)), posixpath.normpath(posixpath.dirname(path))
        stems.add(name.stem)
        if name.family is DRIVER and folder.endswith("/stubs"):
            yield hit._replace(cause=STUB)
        if name.family is CUDNN:
            first = cudnn_folders.setdefault(name.suffix.partition(".")[0], folder)
            # Two folders may be one, through a link, so alone this is no error.
            if first != folder:
                yield hit._replace(cause=replace(MIXED_CUDNN, severity=Severity.WARNING))
    for hit in _gpu_hits(hits, SOUGHT):
        if parse_name(base_name(hit.clues["lib"])).stem not in stems:
            summary = (
                "the loader looked for {libs}, and the trace shows no load; it may be optional"
            )
            cause = replace(
                not_found(hit.clues), summary=summary, severity=Severity.WARNING, follows=ANY_FAULT
            )
            yield hit._replace(cause=cause)
