"""A package that was compiled against NumPy 1, in an environment that has NumPy 2."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ldscope.analysis.process import ProcessAnalysis
from ldscope.codes import Code
from ldscope.diagnosis.fixes.installers import conda_command, pip_command, untried
from ldscope.diagnosis.rule import Context, Draft, Rule
from ldscope.findings import Evidence, Fix, Severity
from ldscope.formats.binary import StringQuery
from ldscope.frameworks.imports.marks import MAX_SCANNED_BYTES, USES_NUMPY
from ldscope.frameworks.loads import Need
from ldscope.inventory.owners import Distribution, Owner, owner_of
from ldscope.inventory.packages import installed
from ldscope.loaders.process import Module
from ldscope.machine.machine import Machine
from ldscope.versions import parse_version
from ldscope.words import join_words

API_TABLE = StringQuery("numpy-api-table", "_ARRAY_API is not PyCapsule object")
LAST_NUMPY_1, ITS_LAST_PYTHON = "1.26.4", (3, 12)
TOO_BIG_TO_SCAN = {"tensorflow": (2, 18)}
"""With the first release that was built for NumPy 2."""
CARRIES_ON = ("torch",)
"""Its import only warns, and what converts to or from an array fails."""


def diagnose(context: Context) -> Iterator[Draft]:
    machine = context.machine
    numpy = next((each for each in installed(machine) if each.name == "numpy"), None)
    if numpy is None or parse_version(numpy.version) < (2,):
        return
    needed = _old_packages(context.analysis, lambda need: need.required)
    likely = _old_packages(context.analysis, lambda need: need.expected)
    for owner, path in {**likely, **needed}.items():
        carries_on = owner.name in CARRIES_ON
        effect = "it cannot exchange arrays with NumPy" if carries_on else "importing it fails"
        yield Draft(
            Code.ABI_MISMATCH,
            Severity.ERROR if owner in needed else Severity.WARNING,
            f"{owner.name} {owner.version} was built for NumPy 1, "
            f"and NumPy {numpy.version} is installed",
            paths=[path],
            evidence=[
                Evidence("loads", "compiled against NumPy 1's C API", path),
                Evidence("effect", effect),
            ],
            advice=partial(_advice, machine, owner, numpy),
        )


def _old_packages(analysis: ProcessAnalysis, counts: Callable[[Need], bool]) -> dict[Owner, str]:
    """Each with the path that shows it."""
    found = {
        owner: analysis.machine.files.tidy(module.path)
        for owner, modules in _modules_by_package(analysis, counts).items()
        if owner.name != "numpy" and (module := _built_for_numpy_1(modules))
    }
    for target in analysis.targets:
        owner, first = target.build.owner, TOO_BIG_TO_SCAN.get(target.name, ())
        if owner and () < parse_version(owner.version) < first:
            found.setdefault(owner, target.folder)
    return found


def _modules_by_package(
    analysis: ProcessAnalysis, counts: Callable[[Need], bool]
) -> dict[Owner, list[Module]]:
    """Those that link to Python's C API, from the loads whose need counts."""
    found: dict[Owner, list[Module]] = {}
    for call, (_, need) in analysis.simulation.purposes.items():
        for module in call.modules if counts(need) and not call.failures else ():
            if module.binary.size < MAX_SCANNED_BYTES and _reads_a_capsule(module):
                owner = owner_of(analysis.machine, module.path)
                if owner:
                    found.setdefault(owner, []).append(module)
    return found


def _reads_a_capsule(module: Module) -> bool:
    return any(symbol.name == "PyCapsule_GetPointer" for symbol in module.binary.imports())


def _built_for_numpy_1(modules: list[Module]) -> Module | None:
    """One wheel is built against one NumPy, so the first module that uses it answers for all."""
    for module in sorted(modules, key=lambda module: module.binary.size):
        names = module.binary.strings(USES_NUMPY)
        if any("._core." in name for name in names):
            return None
        if names and module.binary.strings(API_TABLE):
            return module
    return None


def _advice(machine: Machine, owner: Owner, numpy: Distribution) -> Iterator[Fix]:
    from ldscope.inventory.pins import Pins, allows, lowest

    is_condas = numpy.installer(machine.files) == "conda"
    pins = Pins.of(machine).on("numpy")
    floors = {pin.asker: lowest(pin.specifier) for pin in pins}
    needing_2 = [asker for asker, floor in floors.items() if floor >= (2,)]
    if machine.python.version[:2] <= ITS_LAST_PYTHON and not needing_2:
        lower = [str(pin.specifier) for pin in pins if not allows(pin.specifier, LAST_NUMPY_1)]
        wanted = "numpy" + (",".join(lower) or f"=={LAST_NUMPY_1}")
        install = (
            conda_command(machine, wanted) if is_condas else pip_command(machine, "install", wanted)
        )
        yield untried(
            machine, "go back to NumPy 1, which also serves what was built for 2", install
        )
    newer = f"{owner.name}>{owner.version.partition('+')[0]}"
    if owner.manager == "conda":
        upgrade = conda_command(machine, newer)
    else:
        upgrade = pip_command(machine, "install", newer, keeping=[f"numpy=={numpy.version}"])
    caution = f"NumPy stays, since it is pinned by {join_words(needing_2)}" if needing_2 else None
    yield untried(machine, f"move to a newer {owner.name}", upgrade, caution=caution)


RULE = Rule("which NumPy the packages were built for", diagnose)
