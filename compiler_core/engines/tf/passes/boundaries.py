"""Finds the edges at which auto-clustering stopped, and words TensorFlow's reason for each."""

from __future__ import annotations

from collections import deque
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ...protocol import Boundary

MAX_BOUNDARIES, MAX_STEPS = 200, 2000
_PLAIN_WORDS = {
    "mismatching deadness": "they do not always run together, as one is in a branch or a loop that the "
    "other is not in",
    "resource variable semantics": "a variable is written on the first side and read on the second, "
    "and a cluster does all its reads before its writes",
    "incompatible devices": "they are placed on different devices",
    "cross device dependency": "the merged cluster would have to wait for another device",
    "mismatching XLA scopes": "they are in different jit_scope blocks",
    "would create a cycle": "the second also depends on the first through other nodes, so one cluster "
    "cannot hold both",
    "max cluster size": "the merged cluster would be over --tf_xla_max_cluster_size",
}
_CYCLE = _PLAIN_WORDS["would create a cycle"]


class RefusedMerge(NamedTuple):
    """A merge that the log says was refused. Each node stands for the group that it was then in."""

    first: str
    second: str
    reason: str


def in_plain_words(reason: str) -> str:
    """Returns the reason with TensorFlow's own term after it, which is what people search for."""
    known = (f"{words} ({term})" for term, words in _PLAIN_WORDS.items() if term in reason)
    return next(known, reason.rstrip(".")[:200])


def of(
    graph_def: Any, members: Mapping[str, str], refusals: Sequence[RefusedMerge]
) -> list[Boundary]:
    """`members` gives the cluster of each node that is in one."""
    users: dict[str, list[str]] = {}
    for node in graph_def.node:
        for reference in node.input:
            users.setdefault(reference.lstrip("^").partition(":")[0], []).append(node.name)
    refused = {
        (members.get(r.first, r.first), members.get(r.second, r.second)): r for r in refusals
    }
    ops = {node.name: node.op for node in graph_def.node}
    found: dict[tuple[str, str], Boundary] = {}
    for before, nodes in by_cluster(members).items():
        # A constant hangs on a control edge, and is seldom what the reason is about.
        ways = _ways_out(nodes, members, users)
        for path in sorted(ways, key=lambda way: (len(way), ops[way[-1]] == "Const")):
            after = members[path[-1]]
            if after != before and (before, after) not in found:
                refusal = refused.get((before, after))
                why = in_plain_words(refusal.reason) if refusal else _CYCLE
                if between := dict.fromkeys(ops[name] for name in path[1:-1]):
                    why = f"they are connected only through ops that run outside XLA: {', '.join(between)}"
                found[before, after] = _boundary(path, members, why)
    for (first, second), refusal in refused.items():
        if first != second and (refusal.first in members or refusal.second in members):
            path = [refusal.first, refusal.second]
            why = in_plain_words(refusal.reason)
            found.setdefault((first, second), _boundary(path, members, why))
    return list(found.values())[:MAX_BOUNDARIES]


def by_cluster(members: Mapping[str, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for name, cluster in members.items():
        grouped.setdefault(cluster, []).append(name)
    return grouped


def _ways_out(
    nodes: list[str], members: Mapping[str, str], users: Mapping[str, list[str]]
) -> Iterator[list[str]]:
    """Yields the paths from a cluster's nodes to those of the next clusters."""
    seen, pending = set(nodes), deque([name] for name in nodes)
    while pending and len(seen) < len(nodes) + MAX_STEPS:
        path = pending.popleft()
        for user in users.get(path[-1], ()):
            if user not in seen:
                seen.add(user)
                if user in members:
                    yield [*path, user]
                else:
                    pending.append([*path, user])


def _boundary(path: list[str], members: Mapping[str, str], reason: str) -> Boundary:
    return Boundary(
        before=members.get(path[0], ""),
        after=members.get(path[-1], ""),
        from_node=path[0],
        to_node=path[-1],
        reason=reason,
        through=path[1:-1][:10],
    )
