"""Make a module return intermediate values after its own results."""

from __future__ import annotations

from functools import reduce
from typing import Sequence

from ..analysis.intermediates import NestedValue
from ..ir.module import Module
from .inlining import inline


def with_values_as_results(module: Module, sites: Sequence[NestedValue]) -> Module:
    paths = [tuple(call.name for call in site.calls) for site in sites]
    builder, root, copies = inline(module, paths)
    values = [
        reduce(builder.element, site.path, copies[calls, site.instruction.name])
        for site, calls in zip(sites, paths)
    ]
    results = builder.tuple([*builder.leaves(root), *values])
    return module.with_entry(builder.finish(module.entry_name, results))
