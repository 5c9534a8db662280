"""Fill a report's `compiles`, and report the functions that were compiled too often."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from compiler_core import phrases
from compiler_core.compiles import buckets, changes
from compiler_core.compiles.changes import Change, Kind
from compiler_core.compiles.records import Compile, History, Origin
from compiler_core.evidence import Event, Evidence
from compiler_core.logs.tally import MAX_LINES
from compiler_core.report import EAGER_OPS, Basis, Buckets, Compiles, Logged, Padding, Report
from compiler_core.rules import in_context, recompile_advice
from compiler_core.rules.messages import Judged

MAX_ROWS, MAX_FINDINGS, MAX_CAUSES, MAX_PADDING_TESTS = 500, 200, 6, 5
TOO_MANY_TO_TEST = f"Padding is tested on only {MAX_PADDING_TESTS} functions of an upload."
PaddingTest = Callable[[Sequence[Compile], Sequence[Change]], tuple[Padding, str]]


def check(report: Report, histories: Sequence[History], test_padding: PaddingTest) -> list[Judged]:
    """Adds a row for each function of each process, the costliest first, and returns the evidence."""
    functions = sorted(_functions(histories), key=lambda f: (-_seconds(f[1]), -len(f[1])))
    names_processes = len({history.process for history, _ in functions}) > 1
    judged: list[Judged] = []
    tested: dict[tuple[str, str], tuple[Padding, str]] = {}  # Ranks run the same function.
    for history, compiles in functions:
        found = changes.of(compiles)
        row = _row(compiles, found, history.process * names_processes)
        report.compiles.append(row)
        if not row.is_excessive or len(judged) == MAX_FINDINGS:
            continue
        causes = ([change for change in found if change.is_excessive] or found)[:MAX_CAUSES]
        sizes = [change for change in causes if change.kind is Kind.SIZE]
        if sizes and compiles[0].is_for_xla:
            _propose_buckets(row, compiles, sizes)
            key = row.function, compiles[0].definition or row.source
            if key not in tested and len(tested) < MAX_PADDING_TESTS:
                tested[key] = test_padding(compiles, sizes)
            row.padding, row.padding_note = tested.get(key, (Padding.NOT_TESTED, TOO_MANY_TO_TEST))
        judged += in_context.ruled(_evidence(row, history, compiles, causes))
    report.compiles.sort(key=lambda row: not row.is_excessive)
    if len(report.compiles) > MAX_ROWS:
        report.notes.append(
            f"The compiles of only {MAX_ROWS} of {len(report.compiles):,} functions are listed."
        )
    del report.compiles[MAX_ROWS:]
    if count := sum(history.eager_count for history in _most_telling(histories)):
        seconds = sum(history.eager_seconds for history in _most_telling(histories))
        report.compiles.append(Compiles(EAGER_OPS, count, seconds))
    return judged


def without_their_warnings(logged: list[Judged], histories: Sequence[History]) -> list[Judged]:
    """Drops TensorFlow's warning about retracing if a capture counted the traces themselves.

    The warning also fires for the steps of different models, as in cross-validation.
    """
    captured = (each for h in histories if h.origin is Origin.CAPTURE for each in h.compiles)
    is_counted = any(each.is_of_tensorflow for each in captured)
    return [judged for judged in logged if not (is_counted and judged[0].id == "retracing")]


def _most_telling(histories: Sequence[History]) -> list[History]:
    origins = {history.origin for history in histories}
    return [
        history
        for history in histories
        if history.origin is next(filter(origins.__contains__, Origin))
    ]


def _functions(histories: Sequence[History]) -> Iterator[tuple[History, list[Compile]]]:
    """Yields each function's compiles. Of a capture, a log and a dump of one run, only one counts."""
    known: set[str] = set()
    for origin in Origin:
        own = [
            (h, compiles) for h in histories if h.origin is origin for compiles in h.by_function()
        ]
        yield from (function for function in own if function[1][0].function not in known)
        known |= {compiles[0].function for _, compiles in own}


def _seconds(compiles: Sequence[Compile]) -> float:
    return sum(each.seconds for each in compiles)


def _row(compiles: list[Compile], found: list[Change], process: str) -> Compiles:
    sources = [each.source for each in compiles if each.source]
    return Compiles(
        compiles[0].function,
        len(compiles),
        _seconds(compiles),
        source=max(sources[:1000], key=sources[:1000].count, default=compiles[0].definition),
        causes=[change.sentence() for change in found[:MAX_CAUSES]],
        process=process,
        is_excessive=changes.are_too_many(compiles, found),
        is_partly_seen=compiles[0].is_partly_seen,
    )


def _propose_buckets(row: Compiles, compiles: list[Compile], sizes: list[Change]) -> None:
    chosen: dict[tuple[str, int | None], list[int]] = {}
    for change in sizes:
        lengths = sorted(change.values)
        own = buckets.choose(lengths, len(sizes))
        row.buckets.append(Buckets(change.subject, lengths, own, buckets.waste(lengths, own)))
        chosen |= dict.fromkeys(change.arguments, own)

    def padded(name: str, axis: int, size: int) -> int:
        own = chosen.get((name, axis))
        return buckets.padded(size, own) if own and size <= own[-1] else size

    signatures = {
        tuple(
            replace(a, shape=tuple(padded(a.name, *pair) for pair in enumerate(a.shape or ())))
            for a in each.arguments
        )
        for each in compiles
        if each.arguments is not None
    }
    row.count_with_buckets = len(signatures)


def _evidence(
    row: Compiles, history: History, compiles: list[Compile], causes: list[Change]
) -> Evidence:
    cost = f", in {phrases.duration(row.seconds)}" if row.seconds else ""
    headline = f"The function {row.function} was compiled {row.count:,} times{cost}"
    where = f" ({row.process})" if row.process else ""
    # Numbers and values vary between runs, and so does the suffix of a second Keras model's name.
    identity = [re.sub(r"_\d+\b", "", row.function), *sorted({str(c.kind) for c in causes[:1]})]
    evidence = Evidence(
        Event.RECOMPILED,
        "\n".join([f"{headline}{where}.", *row.causes]),
        Basis.RULE if history.origin is Origin.LOG else Basis.OBSERVED,
        headline=headline,
        gist=" ".join(identity),
        identity=identity,
        source=row.source,
        workaround=recompile_advice.of(row, causes, compiles[0].is_of_tensorflow, history.origin),
    )
    if history.origin is Origin.LOG:
        evidence.lines = [each.line for each in compiles[:MAX_LINES]]
        evidence.logged = Logged(log=history.log)
    return evidence
