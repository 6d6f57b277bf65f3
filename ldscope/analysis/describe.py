"""Short descriptions of how a library was asked for and found."""

from __future__ import annotations

from ldscope.analysis.library import Library
from ldscope.analysis.process import ProcessAnalysis
from ldscope.loaders.process import ALREADY_LOADED, BY_PATH, Lookup, Outcome


def defect_of(analysis: ProcessAnalysis, path: str) -> str:
    """Completes "the file is ..."."""
    binary, program = analysis.machine.files.binary(path), analysis.process.executable.binary
    if binary.format not in (program.format, "unknown"):
        return "built for another operating system"
    if binary.cpu != "unknown" and (binary.cpu, binary.bits) != (program.cpu, program.bits):
        return f"built for {binary.cpu}, not {program.cpu}"
    if binary.defect:
        return binary.defect.value
    return "a program, not a library" if binary.is_program else "not loadable"


def how_found(analysis: ProcessAnalysis, lookup: Lookup) -> str:
    """The rule by which a file won."""
    if lookup.rule == ALREADY_LOADED and lookup.module and lookup.module.lookup:
        first = lookup.module.lookup
        loader = analysis.by_lookup.get(first)
        by = f" by {loader.target.title}" if loader and loader.target else ""
        return f"already loaded{by} ({how_found(analysis, first)})"
    if lookup.rule == BY_PATH and (library := analysis.by_lookup.get(lookup)):
        call = next(call for call in analysis.process.calls if lookup in call.lookups)
        purpose = analysis.simulation.purposes.get(call)
        return f"by its path: {(purpose.need if purpose else library.need).source}"
    step = lookup.winning_step
    if step and step.rule == analysis.process.path_variable == lookup.rule:
        return f"{step.rule}, " + (f"entry {step.entry}" if step.entry else step.note)
    if step and step.outcome is Outcome.WINS and step.rule in ("RPATH", "RUNPATH", "LC_RPATH"):
        return f"{lookup.rule} {step.note}".rstrip()  # The note names an inherited tag's file.
    return lookup.rule or ""


def chain_to(analysis: ProcessAnalysis, library: Library) -> list[str]:
    """Who asked whom, from the target down."""
    name = analysis.machine.path_style.name
    # The target that it fails may have come later than the one that first asked for it.
    first = analysis.simulation.purposes.get(library.call)
    target = first.target if first else None
    names, lookup = [name(library.name)], library.lookup
    while (module := lookup.requester) and module.lookup:
        if not lookup.linked and module in analysis.process.start.modules and target:
            break
        names.append(name(module.path))
        # How the target came to load its own caller is of no interest.
        if not lookup.linked and target and target.holds(module):
            break
        lookup = module.lookup
    if target and target.name.isidentifier():
        names.append(f"import {target.name}")
    return names[::-1]
