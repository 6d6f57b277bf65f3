"""One name in one process: who asks for it, what the model picks, and what really loads."""

from __future__ import annotations

from dataclasses import dataclass, field

from ldscope.formats.binary import Import
from ldscope.frameworks.loads import Need, Simulation, optional, required
from ldscope.frameworks.target import Target
from ldscope.inventory.real_version import LibraryVersion, real_version
from ldscope.loaders.process import Failure, LoadCall, Lookup, Module, Observation
from ldscope.nvidia.families import CUDNN
from ldscope.nvidia.family import Family
from ldscope.nvidia.names import LibraryName, parse_name
from ldscope.nvidia.nvrtc import builtins_release
from ldscope.versions import Match, VersionRequirement, dotted

START = required("linked", "Python itself cannot start")
PRELOAD = optional("preloaded", "the loader prints an error, and carries on without it")
AUXILIARY = optional("an auxiliary filtee", "its filter library's own functions are used")


@dataclass(eq=False)
class Library:
    """One name that a process asks for, with all that is known of it."""

    name: str
    parsed: LibraryName
    call: LoadCall
    """The call that first asked for it."""
    target: Target | None
    need: Need
    path: str | None
    """The prediction."""
    lookups: list[Lookup] = field(default_factory=list)
    required: bool = False
    expected: bool = False
    requirements: list[VersionRequirement] = field(default_factory=list)
    version: LibraryVersion | None = None
    observation: Observation | None = None
    failures: list[Failure] = field(default_factory=list)
    """Those that are this library's fault."""

    @property
    def lookup(self) -> Lookup:
        return self.lookups[0]

    @property
    def family(self) -> Family | None:
        return self.parsed.family

    @property
    def title(self) -> str:
        return self.family.title if self.family else self.name

    @property
    def is_main_library(self) -> bool:
        return self.parsed.is_main_library

    @property
    def belongs_to_driver(self) -> bool:
        return self.family is not None and self.family.in_driver

    @property
    def was_loaded(self) -> bool:
        return self.observation is not None and self.observation.status == "loaded"

    @property
    def fails_only_when_called(self) -> bool:
        return bool(self.failures) and all(failure.when_called for failure in self.failures)

    @property
    def file(self) -> str | None:
        """The file that counts: the one observed, or else the one predicted."""
        if self.observation and self.observation.status in ("loaded", "not-found"):
            return self.observation.path
        return self.path

    @property
    def requesters(self) -> list[Module]:
        asking = (lookup.requester for lookup in self.lookups if lookup.requester)
        return list({module.path: module for module in asking}.values())

    @property
    def called_symbols(self) -> list[Import]:
        """The functions that a framework is certain to look up in it."""
        if not self.is_main_library:
            return []
        return [Import(name) for requirement in self.requirements for name in requirement.symbols]

    def wanted_symbols(self) -> list[Import]:
        """What any copy must supply."""
        wanted = [symbol for failure in self.failures for symbol in failure.wanted]
        # Symbol versions name a library, but for other libraries binding does not hold to that.
        if self.family:
            wanted += (
                symbol
                for module in self.requesters
                for symbol in module.binary.imports()
                if (symbol.library or "").lower() == self.name.lower() and not symbol.weak
            )
        return wanted + self.called_symbols

    def unmet_requirement(self, version: LibraryVersion | None) -> VersionRequirement | None:
        number = version.number if version else ()
        return next((each for each in self.requirements if not each.accepts(number)), None)

    @property
    def version_range(self) -> str:
        """The releases that can serve, as pip and conda write it; empty if its name is enough."""
        if self.requirements:
            requirement = self.requirements[0]
            low = requirement.built_with[: 1 if requirement.match is Match.SAME_MAJOR else 2]
            is_exact = requirement.match is Match.SAME_MINOR and len(low) > 1
            high = (low[0], low[1] + 1) if is_exact else (low[0] + 1,)
            return f">={dotted(low)},<{dotted(high)}"
        if release := builtins_release(self.name):
            return f">={dotted(release)},<{release[0]}.{release[1] + 1}"
        major = self.parsed.major
        return f">={major[0]},<{major[0] + 1}" if major and self.family is CUDNN else ""

    @property
    def asker(self) -> str:
        """The target whose requirement fails, which need not be the one that loaded the file."""
        if unmet := self.unmet_requirement(self.version):
            return unmet.asker
        return self.target.title if self.target else "Python"


def collect_libraries(simulation: Simulation) -> list[Library]:
    """Lookups of one name that end at one file are one library."""
    machine = simulation.process.machine
    files, path_style = machine.files, machine.path_style
    found: dict[tuple[str, object], Library] = {}
    for call in simulation.process.calls:
        if call in simulation.passed_over:
            continue
        target, need = simulation.purposes.get(call, (None, START))
        ignored = {warning.lookup for warning in call.warnings}
        for lookup in call.lookups:
            if lookup.requester is None and target is None:
                continue
            name = path_style.name(lookup.name)
            key = (
                path_style.key(name),
                lookup.path and (files.node(lookup.path).file_id or lookup.path),
            )
            if key not in found:
                path = files.tidy(lookup.path) if lookup.path else None
                its_need = need
                if lookup in ignored:
                    its_need = AUXILIARY if lookup.linked else PRELOAD
                found[key] = Library(lookup.name, parse_name(name), call, target, its_need, path)
            library = found[key]
            library.lookups.append(lookup)
            library.name = min(library.name, lookup.name, key=len)
            # Another framework in the process may use another major version of the same family.
            if target and library.family:
                requirement = target.build.requirements.get(library.family.key)
                if requirement and requirement not in library.requirements:
                    library.requirements.append(requirement)
            library.expected |= need.expected and lookup not in ignored
            if need.required and not library.required and lookup not in ignored:
                library.required, library.need, library.target = True, need, target
    for library in found.values():
        if library.family and library.path:
            library.version = real_version(machine, library.path)
    return list(found.values())
