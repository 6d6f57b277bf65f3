"""A library with a problem, set beside the other copies of it on the disk."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from ldscope.analysis.compatibility import is_compatible
from ldscope.analysis.driver_state import is_compat
from ldscope.analysis.library import Library
from ldscope.analysis.process import Problem, ProcessAnalysis
from ldscope.analysis.session import Session
from ldscope.inventory.copies import Copy
from ldscope.inventory.owners import owner_of
from ldscope.inventory.places import site_folders
from ldscope.loaders.process import Outcome, Reason, Step
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import DRIVER
from ldscope.nvidia.names import is_nvidia_wheel
from ldscope.words import join_words

if TYPE_CHECKING:
    from ldscope.diagnosis.fixes.wheels import Wheel

SKIPPED_FILES = ((Outcome.DANGLING, Outcome.LOOP), (Outcome.FOREIGN,), (Outcome.UNREADABLE,))
"""Why a search passes over something of the right name, the most telling first."""
VENDORED = re.compile(r"-[0-9a-f]{8,32}\.(?:so|dll)")
"""The name of a wheel's private copy, which is no other version, and is of no use to others."""


class Copies(NamedTuple):
    compatible: Sequence[Copy] = ()
    """Under the name that is asked for, best first."""
    misnamed: Sequence[Copy] = ()
    """Compatible, but without that name."""
    incompatible: Sequence[Copy] = ()


@dataclass(frozen=True)
class Fault:
    """A library with a problem, which a rule has yet to explain."""

    analysis: ProcessAnalysis
    library: Library
    problem: Problem
    copies: Copies
    culprit: str | None
    """The file or link at fault. To begin with, it is the one that the loader picks."""

    @property
    def skipped(self) -> Step | None:
        """For a library that is not found, the step that met its name and passed it over."""
        if self.problem is not Problem.NOT_FOUND:
            return None
        for outcomes in SKIPPED_FILES:
            for step in self.library.lookup.steps:
                if step.outcome in outcomes and step.path:
                    # In a folder that cannot be entered, every name is unreadable.
                    is_there = (
                        step.outcome is not Outcome.UNREADABLE
                        or self.analysis.machine.files.is_file(step.path)
                    )
                    return step if is_there else None
        return None

    def blaming_skipped(self, *outcomes: Outcome) -> Fault | None:
        """The fault with the skipped file as its culprit, if it was skipped for such a reason."""
        step = self.skipped
        if step is None or step.path is None or step.outcome not in outcomes:
            return None
        return replace(self, culprit=self.analysis.machine.files.tidy(step.path))

    @property
    def loader_error(self) -> str:
        observation = self.library.observation
        return observation.error if observation and observation.error else ""

    @property
    def is_a_replaced_wheel(self) -> bool:
        """Whether it fails because the wheel that its target pins is there in another release."""
        machine, file = self.analysis.machine, self.library.file
        if file and (self.problem is not Problem.INCOMPATIBLE or not _in_a_wheel(machine, file)):
            return False
        # A wheel whose copy would serve is only out of the loader's reach.
        if any(_in_a_wheel(machine, copy.path) for copy in self.copies.compatible):
            return False
        wheel = pinned_wheel(self.library)
        return wheel is not None and wheel.is_replaced(machine)

    def has_reason(self, reason: Reason) -> bool:
        return any(failure.reason is reason for failure in self.library.failures)


class Faults(list[Fault]):
    """Faults with one root cause, and the words that a sentence about them needs."""

    @property
    def analysis(self) -> ProcessAnalysis:
        return self[0].analysis

    @property
    def machine(self) -> Machine:
        return self.analysis.machine

    @property
    def libraries(self) -> list[Library]:
        return [fault.library for fault in self]

    @property
    def names(self) -> str:
        if len(self) > 2:
            return f"{len(self)} libraries"
        return join_words(library.name for library in self.libraries)

    @property
    def titles(self) -> str:
        return join_words(library.title for library in self.libraries)

    @property
    def asker(self) -> str:
        return self[0].library.asker

    def choose(self, one: str, several: str) -> str:
        return several if len(self) > 1 else one

    @property
    def are(self) -> str:
        return self.choose("is", "are")


def having(*problems: Problem) -> Callable[[Fault], Fault | None]:
    """For a rule that explains every fault that is left with such a problem."""
    return lambda fault: fault if fault.problem in problems else None


def find_faults(session: Session, analysis: ProcessAnalysis) -> list[Fault]:
    """One for each name. An optional library that is simply not there is no fault."""
    faults: dict[str, Fault] = {}
    for library, problem in analysis.problems.items():
        is_preload = library.call is analysis.process.start and not library.lookup.linked
        matters = (
            library.required or library.expected or is_preload or problem is not Problem.NOT_FOUND
        )
        if matters and library.name not in faults:
            # Where the right file fails to load, another copy of it is no cure.
            copies = Copies() if problem is Problem.FAILED else _copies(session, analysis, library)
            faults[library.name] = Fault(analysis, library, problem, copies, culprit=library.file)
    return list(faults.values())


def pinned_wheel(library: Library) -> Wheel | None:
    """The one that the library's target asks for in its metadata."""
    if library.target is None or library.family is None or library.family.pip is None:
        return None
    # Reading requirements takes an import that a sound check can do without.
    from ldscope.diagnosis.fixes.wheels import declared_wheel

    with library.target.machine.unknowns.skipping("what the packages require"):
        return declared_wheel(library.target, library.family)
    return None


def _in_a_wheel(machine: Machine, path: str) -> bool:
    """Of NVIDIA's, and in this environment."""
    owner = owner_of(machine, path)
    is_here = any(machine.path_style.below(site, path) for site in site_folders(machine))
    return is_here and owner is not None and is_nvidia_wheel(owner.name)


def _copies(session: Session, analysis: ProcessAnalysis, library: Library) -> Copies:
    machine = analysis.machine
    files, path_style = machine.files, machine.path_style
    wanted_name = path_style.key(path_style.name(library.name))
    compatible, misnamed, incompatible = [], [], []
    for copy in session.inventory.of_stem(library.parsed.stem):
        if not files.is_file(copy.path) or files.same(copy.path, library.file):
            continue
        has_name = path_style.key(copy.name) == wanted_name
        if not has_name and not library.family and VENDORED.search(copy.name):
            continue
        can_serve = (has_name or files.binary(copy.path).soname) and is_compatible(
            analysis, library, copy.path
        )
        # cuda-compat needs a kernel driver and a data-centre GPU; it is no driver by itself.
        if not can_serve or (library.family is DRIVER and is_compat(machine, copy.path)):
            incompatible.append(copy)
        elif has_name:
            compatible.append(copy)
        else:
            misnamed.append(copy)

    def is_private(copy: Copy) -> bool:
        """Whether it is bundled in the wheel of some other package."""
        owner = owner_of(machine, copy.path) if library.family else None
        return bool(owner and owner.manager == "pip" and not is_nvidia_wheel(owner.name))

    if any(map(is_private, compatible)) and pinned_wheel(library):
        # A private copy changes with its package, and the target's own wheel is the cure.
        compatible = [copy for copy in compatible if not is_private(copy)]
    compatible.sort(key=lambda copy: (copy.location.value, is_private(copy)))
    return Copies(compatible, misnamed, incompatible)
