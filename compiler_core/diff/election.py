"""Each pair votes for the free nodes that hang on it in the same way. The clearest case wins first."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from compiler_core.diff.pairs import Pair, Pairs

# Among more than this, a neighbour's vote says nothing.
MAX_CANDIDATE_PAIRS = 100
# Added to the share of its neighbours that voted for a pair.
SAME_OP, SAME_SIDE, SAME_RING = 0.3, 0.3, 0.1


class Election:
    def __init__(self, pairs: Pairs, across_ops: bool = False) -> None:
        self._pairs, self._across_ops = pairs, across_ops
        self._votes: Counter[Pair] = Counter()
        self._ranking: list[tuple[float, Pair]] = []

    def hold(self) -> None:
        pairs, partners = self._pairs, self._pairs.partners
        waiting = pairs.free[0] if pairs.free[1] else ()
        voters = {n for old in waiting for n, _ in pairs.sides[0].links(old) if n in partners}
        for pair in self.winners((voter, partners[voter]) for voter in voters):
            pairs.join(pair)

    def winners(self, voters: Iterable[Pair]) -> Iterator[Pair]:
        """The caller joins each before it asks for the next."""
        olds, news = self._pairs.free
        for voter in voters:
            self._vote(voter)
        while self._ranking:
            _, pair = heapq.heappop(self._ranking)
            if pair[0] in olds and pair[1] in news:
                yield pair
                self._vote(pair)

    def _vote(self, voter: Pair) -> None:
        by_role: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, colours in enumerate(self._pairs.sides):
            for other, role in colours.links(voter[side]):
                if other in self._pairs.free[side]:
                    by_role[role][side].append(other)
        for olds, news in by_role.values():
            if len(olds) * len(news) <= MAX_CANDIDATE_PAIRS:
                for pair in ((old, new) for old in olds for new in news):
                    self._votes[pair] += 1
                    if merit := self._merit(*pair):
                        heapq.heappush(self._ranking, (-merit, pair))

    def _merit(self, old: int, new: int) -> float:
        first, second = self._pairs.sides
        degrees = (len(c.before[n]) + len(c.after[n]) for c, n in ((first, old), (second, new)))
        share = self._votes[old, new] / max(degrees)
        if first.essences[old].op != second.essences[new].op:
            is_plain = old in first.graph.members and new in second.graph.members
            if not (self._across_ops and is_plain):
                return 0
            return share if share >= 0.5 or first.company(old) == second.company(new) else 0
        sides = zip((first.ancestry, first.descent), (second.ancestry, second.descent), strict=True)
        rings = zip((first.exact, *first.rings), (second.exact, *second.rings), strict=True)
        return (
            share
            + SAME_OP
            + SAME_SIDE * sum(a[old] == b[new] for a, b in sides)
            + SAME_RING * sum(a[old] == b[new] for a, b in rings)
        )
