"""The load graph."""

from __future__ import annotations

from typing import Any

from ldscope.api.describe import common_fields
from ldscope.api.options import Options, open_inquiry
from ldscope.api.results import Edge, TreeAnswer
from ldscope.loaders.process import Module


def tree(*targets: object, **options: Any) -> TreeAnswer:
    """Every request that the process makes of the loader, with the rule that answers it."""
    with open_inquiry(targets, Options(**options)) as inquiry:
        investigation = inquiry.investigation
        inquiry.confirm()
        libraries = [library for case in investigation.cases for library in case.libraries]
        index = {library: position for position, library in enumerate(libraries)}
        edges: list[Edge] = []
        for number, case in enumerate(investigation.cases):
            loaded_by: dict[Module | None, int] = {}
            for opening in case.process.openings:
                for lookup in filter(case.by_lookup.__contains__, opening.lookups):
                    library = case.by_lookup[lookup]
                    if lookup.module and not lookup.is_reuse:
                        loaded_by[lookup.module] = len(edges)
                    is_import = not lookup.linked and lookup.requester in case.process.start.modules
                    edges.append(
                        Edge(
                            number,
                            None
                            if is_import and opening is not case.process.start
                            else loaded_by.get(lookup.requester),
                            lookup.name,
                            library.path,
                            lookup.rule,
                            lookup.linked,
                            lookup.is_reuse,
                            index[library],
                        )
                    )
        return TreeAnswer(**common_fields(inquiry, investigation.findings()), edges=edges)
