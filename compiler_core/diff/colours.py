"""Hashes of a node's surroundings, which no name or order affects.

They only propose pairs. A collision can cost a worse pairing, but never hides a difference.
"""

import random
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

import msgspec

from compiler_core.diff.essence import Essence
from compiler_core.graph.index import MAIN, Graph

RADIUS = 4
_encode = msgspec.json.Encoder(order="deterministic").encode

# The neighbour, and a number for the part that the edge plays.
Link = tuple[int, int]


class Palette:
    """A random number for each thing, the same for both graphs and in every process."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._numbers: dict[Hashable, int] = defaultdict(self.fresh)

    def fresh(self) -> int:
        return self._random.getrandbits(60)

    def __getitem__(self, thing: Hashable) -> int:
        return self._numbers[thing]


class Colours:
    def __init__(self, graph: Graph, essences: list[Essence], palette: Palette) -> None:
        self.graph, self.essences, self.palette = graph, essences, palette
        self.labels = [palette[_encode((e.op, e.attrs))] for e in essences]
        self.before: list[list[Link]] = [[] for _ in essences]
        self.after: list[list[Link]] = [[] for _ in essences]
        for user, edges in enumerate(graph.edges):
            for source, slot, port in edges:
                # In a function a port is named for its op, which may be the very thing that changed.
                self._link(source, user, palette[slot, port.rpartition(":")[2] or "0"])
        for number in graph.members:
            if graph.owners[number] != MAIN and not graph.users[number]:
                self._link(number, graph.owners[number], palette["unused"])

    def _link(self, source: int, user: int, role: int) -> None:
        self.before[user].append((source, role))
        self.after[source].append((user, role * role >> 60))

    def links(self, number: int) -> list[Link]:
        return self.before[number] + self.after[number]

    def company(self, number: int) -> int:
        """Its neighbours' labels without its own."""
        return sum(role * self.labels[other] for other, role in self.links(number))

    @cached_property
    def typed(self) -> list[int]:
        ports = ([edge.port for edge in edges] for edges in self.graph.edges)
        return [
            self.palette[label, _encode((essence.types, own))]
            for label, essence, own in zip(self.labels, self.essences, ports, strict=True)
        ]

    @cached_property
    def exact(self) -> list[int]:
        return [
            self.palette[typed, essence.weights, self.graph.position(number)]
            for number, (typed, essence) in enumerate(zip(self.typed, self.essences, strict=True))
        ]

    @cached_property
    def rings(self) -> list[list[int]]:
        """For each radius, all that lies within it (Weisfeiler and Leman's refinement)."""
        rings = [self.labels]
        edges = [
            (user, source, role) for user, own in enumerate(self.before) for source, role in own
        ]
        for _ in range(RADIUS):
            inner = rings[-1]
            taken, given = [0] * len(inner), [0] * len(inner)
            for user, source, role in edges:
                taken[user] += role * inner[source]
                given[source] += role * inner[user]
            rings.append(list(map(hash, zip(inner, taken, given, strict=True))))
        return rings

    @cached_property
    def ancestry(self) -> list[int]:
        return self._chained(self.before, self.after)

    @cached_property
    def descent(self) -> list[int]:
        return self._chained(self.after, self.before)

    def _chained(self, earlier: list[list[Link]], later: list[list[Link]]) -> list[int]:
        """All that lies in one direction. What waits on a cycle keeps only its own colour."""
        colours, waiting = list(self.exact), [len(links) for links in earlier]
        ready = [number for number, count in enumerate(waiting) if not count]
        for number in ready:
            total = sum(role * colours[other] for other, role in earlier[number])
            colours[number] = hash((colours[number], total))
            for other, _ in later[number]:
                waiting[other] -= 1
                if not waiting[other]:
                    ready.append(other)
        return colours
