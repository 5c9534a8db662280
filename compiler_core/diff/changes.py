"""The types that describe the differences between two graphs."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from compiler_core.diff import node_signature
from compiler_core.graph.index import MAIN, Graph


class Kind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    REWIRED = "rewired"  # Only its edges changed.
    FOLLOWS = "follows"  # Only its shape or dtype changed, after one of its inputs did.
    WEIGHTS = "weights"


STRUCTURAL = (Kind.ADDED, Kind.REMOVED, Kind.CHANGED, Kind.REWIRED)


class Change(NamedTuple):
    """One node that differs, by its number in each graph. The number is None where the node is absent."""

    kind: Kind
    old: int | None
    new: int | None
    # What differs: "op", "position", "function", "weights", attributes' names and edges' slots.
    parts: frozenset[int | str] = frozenset()


@dataclass
class GraphDiff:
    """The changes between two graphs. `partners` maps each paired old node to its new node."""

    old: Graph
    new: Graph
    partners: dict[int, int]
    # Structural changes, then FOLLOWS, then WEIGHTS, each in topological order.
    changes: list[Change]

    def count(self, *kinds: Kind) -> int:
        return sum(change.kind in kinds for change in self.changes)

    def place_of(self, change: Change) -> tuple[Graph, int]:
        """Returns the graph and number of the change's node: the new graph, unless it was removed."""
        return (self.old, change.old or MAIN) if change.new is None else (self.new, change.new)

    def swapped_inputs_and_outputs(self) -> list[str]:
        """Returns the names of the inputs and outputs that have traded places with each other.

        A GraphDef's inputs and outputs have no order, so the diff sees a swap only as two renames.
        """
        old, new = self.old, self.new
        ends = {
            old.nodes[a].name: new.nodes[b].name
            for a, b in self.partners.items()
            if a != MAIN and old.owners[a] == MAIN and not old.is_hlo
            if old.nodes[a].op == "Placeholder" or not old.users[a]
            if old.nodes[a].attrs.get("dtype") != "resource"
            and not node_signature.is_left_by_freezing(old, a)
            if old.nodes[a].op != "Const"
        }
        return sorted(was for was, now in ends.items() if was != now and ends.get(now) == was)
