"""`ldscope check` as text."""

from __future__ import annotations

from ldscope.api.results import CheckAnswer, LibraryInfo
from ldscope.render import parts
from ldscope.render.page import Page, Span, count


def draw_check(page: Page, answer: CheckAnswer) -> None:
    for process in answer.processes:
        parts.heading(page, process, with_python=not process.id)
        page.gap()
        _libraries(page, answer, [k for k in answer.libraries if k.process == process.id])
        parts.findings(page, [f for f in answer.findings if f.process == process.id])
    if answer.processes[0].targets or not answer.ok:
        parts.closing(page, answer)
    else:
        _without_framework(page, answer)


def _libraries(page: Page, answer: CheckAnswer, libraries: list[LibraryInfo]) -> None:
    def matters(library: LibraryInfo) -> bool:
        is_named = any(library.name in finding.libraries for finding in answer.findings)
        is_main = library.family and (
            library.required or library.expected or library.family == "cuda"
        )
        is_part = library.family == "cudnn" and "_" in library.name.partition("64")[0]
        is_faulty = library.required and library.verdict != "ok"
        return bool(page.verbose or is_named or is_faulty or (is_main and not is_part))

    shown = [library for library in libraries if matters(library)]
    rows = [_row(page, answer, library) for library in shown]
    page.table(rows, may_cut_last=not page.verbose)
    fine = sum(library.verdict == "ok" for library in libraries if library not in shown)
    absent = len(libraries) - len(shown) - fine
    if fine:
        more = f"{fine} more" if shown else count(fine, "library", "libraries")
        optional = f"; {absent} optional not there" if absent else ""
        page.line("  ", parts.VERDICTS["ok"], " " * 4, (f"{more}{optional} (-v lists them)", "dim"))


def _row(page: Page, answer: CheckAnswer, library: LibraryInfo) -> list[Span]:
    word, style = parts.verdict(library, answer)
    name = library.name.replace("\\", "/").rpartition("/")[2]
    version = "" if name.endswith(f".so.{library.version}") else library.version or ""
    row: list[Span] = [(word.ljust(4), style), name, version]
    path = library.load.path if library.load and library.load.path else library.path
    if library.verdict == "blocked" or not path:
        last = library.reason if path else "" if library.required else "optional"
    else:
        last = str(library.owner or "no package")
    row += [library.rule or "not found", (last or "", "dim")]
    return [*row, page.short(path or "")] if page.verbose else row


def _without_framework(page: Page, answer: CheckAnswer) -> None:
    page.gap()
    if answer.copies:
        page.line(("GPU libraries on this machine", "bold"))
        by_folder: dict[str, list[str]] = {}
        for copy in answer.copies:
            cut = max(copy.path.rfind("/"), copy.path.rfind("\\"))
            note = "broken" if copy.state == "broken" else copy.version
            name = copy.path[cut + 1 :] + (f" ({note})" if note else "")
            by_folder.setdefault(copy.path[:cut], []).append(name)
        for folder, names in by_folder.items():
            page.line("  ", page.short(folder))
            rows = [names[start : start + 2] for start in range(0, len(names), 2)]
            page.table([[(name, "dim") for name in (*row, "")[:2]] for row in rows], "    ")
    else:
        page.line("No CUDA or cuDNN library was found in the usual places.")
    page.gap()
    parts.caveats(page, answer)
    page.prose(
        "No framework that ldscope knows is installed for this Python. Activate the environment "
        "that has it, or name one: ldscope --python PATH"
    )
