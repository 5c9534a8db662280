"""Decide which node of one graph is which node of the other, in close to linear time.

Nodes that look the same from afar are paired first, and each pair then tells its neighbours apart.
What remains has exact twins, or lies next to a change and is paired by its neighbours' votes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from compiler_core.diff import twins
from compiler_core.diff.buckets import Buckets
from compiler_core.diff.colours import RADIUS, Colours
from compiler_core.diff.election import Election
from compiler_core.diff.pairs import Pair, Pairs
from compiler_core.graph.index import MAIN, Graph

Look = Callable[[Colours, int], int]


def by_name(old: Graph, new: Graph) -> Iterator[Pair]:
    shared = (name for name in old.functions if name in new.functions)
    owners = [(MAIN, MAIN), *((old.functions[name], new.functions[name]) for name in shared)]
    yield from owners
    for first, second in owners:
        others = new.names[second]
        yield from ((n, others[name]) for name, n in old.names[first].items() if name in others)


def by_structure(old: Colours, new: Colours, given: Iterable[Pair] = ()) -> dict[int, int]:
    pairs = Pairs(old, new, given)
    for buckets in _sorted_by(pairs, _looks(RADIUS, 2, 1)):
        buckets.pair_the_lone()
        if buckets.holds_only_twins():  # No looser look would tell them apart.
            break
    return _finished(pairs)


def by_votes(old: Colours, new: Colours, given: Iterable[Pair]) -> dict[int, int]:
    """Grows only from what is given, so that a look-alike somewhere else cannot mislead it."""
    return _finished(Pairs(old, new, given))


def _finished(pairs: Pairs) -> dict[int, int]:
    if all(pairs.free):
        buckets = Buckets(pairs, twins.classes(pairs))
        buckets.pair_the_lone()
        buckets.pair_twins()
    Election(pairs).hold()
    for buckets in _sorted_by(pairs, _looks(RADIUS, 2, 1)):
        buckets.pair_twins(Election(pairs))
    for buckets in _sorted_by(pairs, _looks(0)):
        buckets.pair_twins(Election(pairs), attached_only=True)
    # What hangs on the edit alone has no paired neighbour, but is the same in one direction.
    for buckets in _sorted_by(pairs, [lambda c, n: c.descent[n]]):
        buckets.pair_twins(Election(pairs))
    _join_loose_ends(pairs)
    Election(pairs, across_ops=True).hold()
    return pairs.partners


def _looks(*radii: int) -> Iterator[Look]:
    """From the strictest."""

    def within(radius: int) -> list[Look]:
        return [
            lambda c, n: hash((c.rings[radius][n], c.ancestry[n], c.descent[n])),
            lambda c, n: hash((c.rings[radius][n], c.ancestry[n])),
            lambda c, n: hash((c.rings[radius][n], c.descent[n])),
            lambda c, n: hash((c.rings[radius][n], c.typed[n])),
            lambda c, n: c.rings[radius][n],
        ]

    return (look for radius in radii for look in within(radius))


def _sorted_by(pairs: Pairs, looks: Iterable[Look]) -> Iterator[Buckets]:
    for look in looks:
        if all(pairs.free):
            sides = zip(pairs.sides, pairs.free, strict=True)
            yield Buckets(pairs, [{n: look(colours, n) for n in free} for colours, free in sides])


def _join_loose_ends(pairs: Pairs) -> None:
    """The last free node of its op may have no neighbour left to vouch for it."""
    by_op: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, colours in enumerate(pairs.sides):
        for number in pairs.free[side]:
            by_op[colours.essences[number].op][side].append(number)
    first, second = pairs.sides
    for olds, news in by_op.values():
        if len(olds) == len(news) == 1:
            is_alike = first.ancestry[olds[0]] == second.ancestry[news[0]]
            if is_alike or not (first.graph.users[olds[0]] and second.graph.users[news[0]]):
                pairs.join((olds[0], news[0]))
    Election(pairs).hold()
