"""Several builds of one binary, of which a package picks one. The others need not load."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from ldscope.frameworks.loads import Loader
from ldscope.frameworks.package.contents import Contents
from ldscope.frameworks.registry import is_frameworks_symbol
from ldscope.loaders.process import LoadCall, Reason
from ldscope.machine.machine import Machine
from ldscope.nvidia.names import is_nvidia, parse_name
from ldscope.words import and_more


def has_builds_for_several_cudas(contents: Contents) -> bool:
    names = {parse_name(name) for name in contents.needed if is_nvidia(name)}
    releases = Counter(name.stem for name in names if name.suffix)
    return any(count > 1 for count in releases.values())


def lacks_only_a_frameworks_symbols(call: LoadCall) -> bool:
    return bool(call.failures) and all(
        failure.reason is Reason.SYMBOL
        and all(is_frameworks_symbol(symbol.name) for symbol in failure.wanted)
        for failure in call.failures
    )


def spares(machine: Machine, contents: Contents, calls: Mapping[str, LoadCall]) -> set[str]:
    """The undamaged builds of each binary that has a build which loads."""
    return {
        path
        for builds in _numbered_builds(contents, calls)
        if any(not calls[each].failures for each in builds)
        for path in builds
        if not machine.files.binary(path).defect
    }


def without_builds_for_other_releases(
    load: Loader, contents: Contents, calls: Mapping[str, LoadCall]
) -> dict[str, LoadCall]:
    """A package may have no build for a new framework because it needs none there."""
    unusable = [
        path
        for paths in _numbered_builds(contents, calls)
        if all(lacks_only_a_frameworks_symbols(calls[each]) for each in paths)
        for path in paths
    ]
    for path in unusable:
        load.withdraw(path)
    if names := list(map(load.machine.path_style.name, unusable)):
        load.gap(
            f"{and_more(names)} are builds for other releases of its framework. "
            "Whether it needs one of them could not be read."
        )
    return {path: call for path, call in calls.items() if path not in unusable}


def _numbered_builds(contents: Contents, calls: Mapping[str, LoadCall]) -> list[list[str]]:
    """Such as addon_torch24.so and addon_torch29.so."""
    builds: dict[str, list[str]] = {}
    for path in filter(calls.__contains__, contents.libraries):
        builds.setdefault(re.sub(r"[0-9]+", "", path), []).append(path)
    return [paths for paths in builds.values() if len(paths) > 1]
