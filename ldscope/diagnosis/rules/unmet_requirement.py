"""A package that should supply the library is absent, or in a version that its user rules out.

That comes of `--no-deps`, of a forced removal, or of a later install that wanted another version.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Fault, Faults
from ldscope.diagnosis.fixes.installers import conda_command, pip_command, untried
from ldscope.diagnosis.library_draft import library_draft
from ldscope.diagnosis.rule import Context, Draft, Rule, nothing
from ldscope.diagnosis.suppliers import askers, would_supply
from ldscope.findings import Evidence, Fix
from ldscope.loaders.process import Reason
from ldscope.machine.machine import Machine
from ldscope.nvidia.names import is_nvidia
from ldscope.words import join_words

# Reading requirements takes an import that a sound check can do without.
if TYPE_CHECKING:
    from ldscope.inventory.unmet_needs import UnmetNeed


def diagnose(context: Context) -> Iterator[Draft]:
    for package, faults in context.claim_together(_package_at_fault).items():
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
            advice=partial(_advice, context.machine, need),
        )


def _summary(need: UnmetNeed) -> str:
    requires = f"{need.by.name} {need.by.version} requires"
    if need.installed is None:
        return f"{requires} {need.name}, which is not installed"
    return f"{requires} another version of {need.name} than the installed {need.installed}"


def _code(faults: Faults, need: UnmetNeed) -> Code:
    if need.installed is None:
        return Code.MISSING
    return Code.WRONG_MAJOR if faults[0].problem is Problem.NOT_FOUND else Code.TOO_OLD


def _advice(machine: Machine, need: UnmetNeed) -> Iterator[Fix]:
    from ldscope.inventory.pins import Pins, can_both_hold, specifier_of

    summary = "install what it requires"
    if need.by.manager == "conda":
        yield untried(machine, summary, conda_command(machine, need.spec))
        return
    # conda keeps the other packages' bounds, and pip does not.
    pins, own = Pins.of(machine).on(need.name), specifier_of(need.spec)
    rivals = join_words(pin.asker for pin in pins if not can_both_hold(pin.specifier, own))
    caution = f"this goes against the pin of {rivals}" if rivals else None
    yield untried(machine, summary, pip_command(machine, "install", need.spec), caution=caution)


def _package_at_fault(fault: Fault) -> str | None:
    return next((need.name for need in _needs_behind(fault)), None)


def _needs_behind(fault: Fault) -> Iterator[UnmetNeed]:
    """Many sound environments have an unmet need, so it must be one for this very library."""
    is_link_error = fault.problem in (Problem.NOT_FOUND, Problem.INCOMPATIBLE) or (
        fault.problem is Problem.FAILED and fault.has_reason(Reason.SYMBOL)
    )
    has_a_good_copy = any(copy.location.is_near for copy in fault.copies.compatible)
    if not is_link_error or has_a_good_copy or is_nvidia(fault.library.name):
        return
    for asker in askers(fault):
        from ldscope.inventory.unmet_needs import unmet_needs

        needs = unmet_needs(fault.analysis.machine, asker)
        yield from (need for need in needs if would_supply(need.name, fault))


RULE = Rule("what the packages require", diagnose, about_libraries=True)
