"""`ldscope tree` as text."""

from __future__ import annotations

from ldscope.api.results import Edge, TreeAnswer
from ldscope.render import parts
from ldscope.render.page import Page, Span

BRANCHES = {True: ("├─ ", "└─ ", "│  "), False: ("|- ", "`- ", "|  ")}


def draw_tree(page: Page, answer: TreeAnswer) -> None:
    children: dict[tuple[int, int | None], list[int]] = {}
    for index, edge in enumerate(answer.edges):
        is_gpu = answer.libraries[edge.library].family is not None
        if page.verbose or not edge.reused or is_gpu or edge.parent is None:
            children.setdefault((edge.process, edge.parent), []).append(index)
    fork, corner, trunk = BRANCHES[page.unicode]
    for process in answer.processes:
        parts.heading(page, process, with_python=not process.id)
        page.gap()
        pending = [(index, "", "") for index in reversed(children.get((process.id, None), []))]
        while pending:
            index, lead, below = pending.pop()
            page.line((lead, "dim"), *_label(page, answer, answer.edges[index]))
            for position, child in enumerate(reversed(children.get((process.id, index), []))):
                marks = (fork, trunk) if position else (corner, "   ")
                pending.append((child, below + marks[0], below + marks[1]))
        parts.findings(page, [f for f in answer.findings if f.process == process.id])
    parts.closing(page, answer)
    if not page.verbose:
        page.prose("-v also shows each request for a library that is already loaded.", style="dim")


def _label(page: Page, answer: TreeAnswer, edge: Edge) -> list[Span]:
    library = answer.libraries[edge.library]
    style = {"fault": "bold red", "blocked": "red", "absent": "dim"}.get(library.verdict, "")
    is_path = edge.rule == "path" and edge.path
    spans: list[Span] = [
        (
            page.short(edge.path or "") if is_path else edge.name,
            style or "bold" * bool(library.family),
        )
    ]
    notes = (
        [] if is_path else ["already loaded" if edge.rule == "loaded" else edge.rule or "not found"]
    )
    notes += ["opened"] * (not edge.linked and not is_path) + ["optional"] * (not library.required)
    if edge.path and library.reason:
        notes.append(library.reason)
    spans.append((f"  [{', '.join(notes)}]" if notes else "", style or "cyan"))
    if edge.path and not edge.reused and not is_path:
        spans.append(
            ("  " + " ".join(filter(None, [page.short(edge.path), library.version])), "dim")
        )
    return spans
