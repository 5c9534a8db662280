"""One line for each file."""

import json
from collections.abc import Sequence
from itertools import zip_longest

import msgspec

from compiler_core.export.result import Gates, Refusal, Result
from compiler_core.report import Severity


def render(results: Sequence[Result], threshold: Severity, gates: Gates = ()) -> str:
    lines = (
        _fields(result) | ({"gate": msgspec.to_builtins(gate)} if gate else {})
        for result, gate in zip_longest(results, gates)
    )
    # Escaped to ASCII: some readers split lines at U+2028, and a file name need not be valid UTF-8.
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def _fields(result: Result) -> dict[str, object]:
    if isinstance(result, Refusal):
        return {"input": {"name": result.name}, "error": result.error}
    return dict(msgspec.to_builtins(result))
