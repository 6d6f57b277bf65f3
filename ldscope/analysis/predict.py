"""Analyses a process on the model alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ldscope.analysis.blame import assign_failures, charge_to_failing_calls
from ldscope.analysis.problems import find_problems
from ldscope.analysis.process import ProcessAnalysis
from ldscope.frameworks.simulate import simulate
from ldscope.frameworks.target import Framework
from ldscope.machine.machine import Machine

if TYPE_CHECKING:
    from ldscope.analysis.run.replay import Replay


def predict(machine: Machine, names: Sequence[str]) -> ProcessAnalysis:
    return _with_problems(ProcessAnalysis(machine, names, simulate(machine, names)))


def predict_again(analysis: ProcessAnalysis, machine: Machine) -> ProcessAnalysis:
    """The same process on a machine that may have changed."""
    if analysis.replay:
        return analyse(analysis.replay.as_trial_on(machine))
    return predict(machine, analysis.names)


def analyse(replay: Replay) -> ProcessAnalysis:
    names = [target.name for target in replay.plan.targets if isinstance(target, Framework)]
    analysis = ProcessAnalysis(replay.machine, names, replay.simulation)
    analysis.replay = replay
    return _with_problems(analysis)


def _with_problems(analysis: ProcessAnalysis) -> ProcessAnalysis:
    if analysis.machine.declared:
        from ldscope.analysis.declared import answer_as_declared

        answer_as_declared(analysis, analysis.machine.declared)
    _take_versions_from_cores(analysis)
    assign_failures(analysis)
    charge_to_failing_calls(analysis)
    analysis.problems = analysis.predicted_problems = find_problems(analysis)
    return analysis


def _take_versions_from_cores(analysis: ProcessAnalysis) -> None:
    """A dispatcher reports the version of whichever core sub-library it finds."""
    for library in analysis.libraries:
        sub_libraries = library.family.sub_libraries if library.family else None
        if sub_libraries and library.parsed.stem in sub_libraries.cores.values():
            dispatcher = analysis.library_of(library.lookup.requester)
            if dispatcher and dispatcher.family is library.family and not library.lookup.linked:
                dispatcher.version = library.version or dispatcher.version
