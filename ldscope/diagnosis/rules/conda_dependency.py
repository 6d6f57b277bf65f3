"""A conda package's dependency was removed, or installed in another version, by force."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Fault, Faults
from ldscope.diagnosis.fixes.installers import conda_command
from ldscope.diagnosis.library_draft import library_draft, saying
from ldscope.diagnosis.rule import Context, Draft, Rule, nothing
from ldscope.findings import Evidence
from ldscope.inventory.owners import owner_of, owner_of_entry
from ldscope.inventory.packages import is_conda
from ldscope.inventory.system_packages.naming import Wanted, conda_spec
from ldscope.nvidia.names import parse_name

if TYPE_CHECKING:
    from ldscope.inventory.conda_needs import UnmetNeed


def diagnose(context: Context) -> Iterator[Draft]:
    machine = context.machine
    for package, faults in context.claim_together(_package_at_fault).items():
        # The solver keeps the other packages' bounds in any case.
        needs = (need for fault in faults for need in _needs_behind(fault) if need.name == package)
        need = max(needs, key=lambda need: len(need.spec))
        yield library_draft(
            context,
            faults,
            _code(faults, need),
            _summary(need),
            [Evidence("needs", need.spec), *evidence.usual(faults)],
            # A copy from elsewhere would only paper over it.
            candidates=nothing,
            last_resorts=nothing,
            advice=saying(machine, "install what it requires", conda_command(machine, need.spec)),
        )


def _summary(need: UnmetNeed) -> str:
    requires = f"the conda package {need.by} requires"
    if need.installed is None:
        return f"{requires} {need.name}, which is not installed"
    return f"{requires} another version of {need.name} than the installed {need.installed}"


def _code(faults: Faults, need: UnmetNeed) -> Code:
    if need.installed is None:
        return Code.MISSING
    return Code.TOO_OLD if faults[0].problem is Problem.INCOMPATIBLE else Code.WRONG_MAJOR


def _package_at_fault(fault: Fault) -> str | None:
    return next((need.name for need in _needs_behind(fault)), None)


def _needs_behind(fault: Fault) -> Iterator[UnmetNeed]:
    """Many sound environments have an unmet need, so it must be one for this very library."""
    machine = fault.analysis.machine
    is_absent_or_wrong = fault.problem in (Problem.NOT_FOUND, Problem.INCOMPATIBLE)
    if fault.library.family or not is_absent_or_wrong or not is_conda(machine):
        return
    # Reading versions takes an import that a sound check can do without.
    from ldscope.inventory.conda_needs import unmet_needs

    for asker in _askers(fault):
        yield from (need for need in unmet_needs(machine, asker) if _supplies(need.name, fault))


def _askers(fault: Fault) -> list[str]:
    """The environment's conda packages that link to the library, or own a broken link to it."""
    machine, skipped = fault.analysis.machine, fault.skipped
    files, prefix = machine.files, machine.files.real(machine.python.prefix)
    paths = [files.real(module.path) for module in fault.library.requesters]
    paths += [files.locate(skipped.path)] if skipped and skipped.path else []
    own = (path for path in paths if machine.path_style.below(prefix, path))
    owners = (owner_of_entry(machine, path) for path in own)
    return list(dict.fromkeys(owner.name for owner in owners if owner and owner.manager == "conda"))


def _supplies(package: str, fault: Fault) -> bool:
    machine, library, skipped = fault.analysis.machine, fault.library, fault.skipped
    copies = (copy.path for kind in fault.copies for copy in kind)
    owners = (owner_of(machine, path) for path in (library.file, *copies) if path)
    if any(owner and (owner.manager, owner.name) == ("conda", package) for owner in owners):
        return True
    if (conda_spec(Wanted(library.name)) or "").partition("=")[0] == package:
        return True
    links = machine.files.node(skipped.path).links if skipped and skipped.path else ()
    stems = (parse_name(machine.path_style.name(name)).stem for name in (library.name, *links))
    # libgfortran5 has libgfortran.so.5, and hdf5 has libhdf5_hl.so.310.
    own = package.removeprefix("lib").rstrip("0123456789")
    return len(own) > 2 and any(stem.startswith(own) for stem in stems)


RULE = Rule("what conda packages require", diagnose, about_libraries=True)
