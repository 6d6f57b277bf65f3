"""Replays a simulated process against the real loader."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ldscope.loaders.process import LoadCall, Lookup, Module, Observation, Process, load_status
from ldscope.machine.probe_steps import Call, Open, ProbeStep, ProbeUnavailable, Reply, Resolve

# Asking glibc for the file of each takes cubic time, which would pass for a load that hangs.
MAX_LIBRARIES = 1000


@dataclass
class Confirmation:
    """What the real loader chose, and what the loaded libraries answered."""

    observed: dict[Lookup, Observation] = field(default_factory=dict)
    answers: dict[Call | Resolve, Reply] = field(default_factory=dict)


def confirm(
    process: Process, stubbed: frozenset[Module], questions: Sequence[Call | Resolve]
) -> Confirmation:
    """Makes the same calls in a child, then puts `questions` to the libraries that it loaded."""
    if len(process.modules) > MAX_LIBRARIES:
        raise ProbeUnavailable(f"the process has over {MAX_LIBRARIES} libraries")
    events = [process.start, *process.history]
    steps = [process.replay(e, stubbed) if isinstance(e, LoadCall) else e for e in events]
    replies = process.machine.host.probe(process.machine, [*steps, *questions])
    result = Confirmation(answers=dict(zip(questions, replies[len(steps) :])))
    earlier: list[ProbeStep] = []
    seen: set[tuple[str, str | None]] = set()
    for event, step, reply in zip(events, steps, replies):
        if reply.status == "unrecorded":
            continue
        if isinstance(event, LoadCall) and isinstance(step, Open):
            root, *dependencies = event.lookups
            is_excused = event.needs_host and not event.failures and reply.status != "ok"
            if event is not process.start and root.module not in stubbed and not is_excused:
                result.observed[root] = _observe(process, root.name, reply, str(step.name))
            if reply.status == "ok":
                for lookup in dependencies:
                    if lookup.name in reply.paths:
                        result.observed[lookup] = Observation("loaded", reply.paths[lookup.name])
            elif not process.is_not_found(root.name, reply):
                if root.module in stubbed:
                    result.observed[root] = Observation(load_status(reply), None, reply.error)
                unseen = {
                    (lookup.name, lookup.path): lookup
                    for lookup in reversed(dependencies)
                    if (lookup.name, lookup.path) not in seen and lookup.module not in stubbed
                }
                firsts = set(unseen.values())
                alone = [lookup for lookup in dependencies if lookup in firsts]
                _confirm_alone(process, event, alone, earlier, questions, result)
            observed = (lookup for lookup in event.lookups if lookup in result.observed)
            seen.update((lookup.name, lookup.path) for lookup in observed)
        if reply.status == "ok":
            earlier.append(step)
    return result


def _confirm_alone(
    process: Process,
    call: LoadCall,
    lookups: Sequence[Lookup],
    earlier: Sequence[ProbeStep],
    questions: Sequence[Call | Resolve],
    result: Confirmation,
) -> None:
    """A failed load leaves nothing to look at, so a second child asks for each dependency."""
    steps, ends = list(earlier), {}
    for lookup in lookups:
        if own_steps := process.replay_alone(lookup, call):
            steps += own_steps
            ends[lookup] = len(steps) - 1
    if not ends:
        return
    names = {lookup.name for lookup in ends}
    asked = [question for question in questions if question.library in names]
    try:
        replies = process.machine.host.probe(process.machine, [*steps, *asked])
    except ProbeUnavailable as reason:
        name = process.machine.path_style.name(call.name)
        process.caveats.append(f"The dependencies of {name} were not loaded: {reason}.")
        return
    for lookup, end in ends.items():
        if replies[end].status != "unrecorded":
            result.observed[lookup] = _observe(process, lookup.name, replies[end], lookup.name)
    for question, reply in zip(asked, replies[len(steps) :]):
        if result.answers[question].status == "skipped":
            result.answers[question] = reply


def _observe(process: Process, name: str, reply: Reply, asked_as: str) -> Observation:
    if reply.status == "ok":
        return Observation("loaded", reply.paths.get(asked_as))
    is_absent = reply.status == "failed" and process.is_not_found(name, reply)
    return Observation("not-found" if is_absent else load_status(reply), None, reply.error)
