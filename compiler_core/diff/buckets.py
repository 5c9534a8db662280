"""Pair the free nodes that have the same look and the same paired neighbours."""

from collections import defaultdict

from compiler_core.diff.election import Election
from compiler_core.diff.pairs import Pair, Pairs


class Buckets:
    def __init__(self, pairs: Pairs, looks: list[dict[int, int]]) -> None:
        self._pairs, self._looks = pairs, looks
        self._keys: tuple[dict[int, int], dict[int, int]] = {}, {}
        self._buckets: tuple[dict[int, set[int]], ...] = defaultdict(set), defaultdict(set)
        self._stirred: set[int] = set()
        for side, free in enumerate(pairs.free):
            for number in free:
                self._place(side, number)

    def pair_the_lone(self) -> None:
        """Each new pair moves its neighbours to other buckets, where they may be alone in turn."""
        olds, news = self._buckets
        while self._stirred:
            lone = [k for k in self._stirred if len(olds.get(k, ())) == len(news.get(k, ())) == 1]
            self._stirred = set()
            self._join([(min(olds[key]), min(news[key])) for key in lone])

    def holds_only_twins(self) -> bool:
        return any(all(len(bucket) > 1 for bucket in side.values()) for side in self._buckets)

    def pair_twins(self, election: Election | None = None, attached_only: bool = False) -> None:
        """Any twin will do, but one choice decides many others, so each is followed through."""
        (olds, news), keys = self._buckets, self._keys[0]
        for old in sorted(keys, key=lambda number: len(olds[keys[number]])):
            is_eligible = old in keys and (self._pairs.contexts[0][old] or not attached_only)
            if not (is_eligible and (twins := news.get(keys[old]))):
                continue
            chosen = old, twins.pop()
            self._join([chosen])
            if election is None:
                self.pair_the_lone()
            for pair in election.winners([chosen]) if election else ():
                self._join([pair])

    def _join(self, pairs: list[Pair]) -> None:
        touched = set()
        for pair in pairs:
            self._lift(0, pair[0])
            self._lift(1, pair[1])
            touched.update(self._pairs.join(pair))
        for side, number in touched:
            if number in self._keys[side]:
                self._lift(side, number)
                self._place(side, number)

    def _place(self, side: int, number: int) -> None:
        key = self._looks[side][number] + self._pairs.contexts[side][number]
        self._keys[side][number] = key
        self._buckets[side][key].add(number)
        self._stirred.add(key)

    def _lift(self, side: int, number: int) -> None:
        key = self._keys[side].pop(number)
        self._buckets[side][key].discard(number)
        if self._buckets[side][key]:
            self._stirred.add(key)
        else:
            del self._buckets[side][key]
