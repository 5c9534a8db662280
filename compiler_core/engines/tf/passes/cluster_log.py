"""Reads which nodes auto-clustering put together, and why it left out each of the others."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, NamedTuple

from ...protocol import Boundary, ClusterMembers, Site
from ..graph import ops, own_nodes
from ..session import as_function
from . import boundaries, dumps
from .grappler_log import Record, records
from .recording import MARK

PLUMBING = ("_Arg", "_Retval", "_Send", "_Recv")
TOO_SMALL = "its group of compilable nodes is too small to be worth a cluster (inferred)"
TAKEN_OUT = "taken back out of its cluster, to avoid a recompilation or a copy (inferred)"

_UNCOMPILABLE = re.compile(r"Found uncompilable node (\S+) \(op (\w+)\): (.*)")
_REJECTED = re.compile(r"(?:Rejecting|Not clustering|Isolating) (?:node )?(\S+?):? (.*)")
_NOT_MERGED = re.compile(r"Could not contract <(\S+) .*?> -> <(\S+) .*?> because (.*)")
_ASSIGNED = re.compile(r"Assigning node (\S+) to cluster (\S+)")


@dataclass
class _Marking:
    """One run of the clustering pass: on the main graph, or on a function when it is first called."""

    members: dict[str, str] = field(default_factory=dict)
    ops: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    not_merged: dict[str, str] = field(default_factory=dict)
    refusals: list[boundaries.RefusedMerge] = field(default_factory=list)
    dump: str = ""


class Clustering(NamedTuple):
    clusters: list[ClusterMembers]
    outside: list[Site]
    boundaries: list[Boundary]
    renamed: dict[str, str]  # Maps TensorFlow's cluster names to ours.
    graphs: dict[str, str]  # For each cluster and each node outside, the graph that it is in.


def clustering(folder: Path, keep: Callable[[Any], str] = lambda graph_def: "") -> Clustering:
    """`keep` stores a GraphDef as a snapshot, and returns its digest."""
    graphs: dict[str, str] = {}
    between: dict[tuple[str, str], Boundary] = {}
    clusters: dict[tuple[str, ...], str] = {}
    renamed: dict[str, str] = {}
    outside: dict[str, Site] = {}
    for marking in _markings(folder):
        members, kinds = marking.members, marking.ops
        graph_def = dumps.read(folder, marking.dump) if marking.dump else None
        if graph_def:
            # Later passes decluster some nodes, so the graph just before encapsulation is the
            # authority.
            kinds = {node.name: node.op for node in graph_def.node}
            marked = [node for node in graph_def.node if "_XlaCluster" in node.attr]
            members = {node.name: node.attr["_XlaCluster"].s.decode() for node in marked}
        for cluster, names in boundaries.by_cluster(members).items():
            renamed[cluster] = clusters.setdefault(tuple(sorted(names)), f"cluster_{len(clusters)}")
        ours = {name: renamed[cluster] for name, cluster in members.items()}
        for boundary in boundaries.of(graph_def, ours, marking.refusals) if graph_def else ():
            between.setdefault((boundary["from_node"], boundary["to_node"]), boundary)
        is_only_our_call = any(name.startswith(as_function.PREFIX) for name in kinds)
        for name, op in kinds.items():
            if name not in members and op not in PLUMBING and not is_only_our_call:
                outside.setdefault(name, Site(node=name, op=op, detail=_reason(marking, name, op)))
        # Each other batch size clusters the same graph again.
        added = [name for name in (*clusters.values(), *outside) if name not in graphs]
        if graph_def and added:
            own_nodes.hide(graph_def)
            graphs.update(dict.fromkeys(added, keep(graph_def)))
    named = [ClusterMembers(name=name, nodes=list(nodes)) for nodes, name in clusters.items()]
    return Clustering(named, list(outside.values()), list(between.values()), renamed, graphs)


def has_every_graph(folder: Path) -> bool:
    """True if each run of the clustering pass has a graph dump.

    Without one, the only unclustered nodes that are known are those that XLA cannot compile.
    """
    return all(marking.dump for marking in _markings(folder))


def _reason(marking: _Marking, name: str, op: str) -> str:
    if name in marking.members:
        return TAKEN_OUT
    reason = marking.reasons.get(name, "")
    if op in ops.V1_CONTROL_FLOW:
        return "it is part of a branch or loop that runs as Switch and Merge nodes"
    if reason.startswith("No registered"):
        by_type = "attributes didn't match" in reason
        return f"XLA has no kernel for {op}" + (" with these types" if by_type else "")
    if not reason and name in marking.not_merged:
        return f"cannot join its neighbours because {marking.not_merged[name]}"
    return reason.partition("\n")[0][:300] or TOO_SMALL


def _of_the_targets(logged: Iterable[Record]) -> Iterator[Record]:
    """Leaves out what was logged while our own nodes set and read variables."""
    is_our_own = False
    for record in logged:
        if record.source == MARK:
            is_our_own = record.text == own_nodes.OWN_RUN
        elif not is_our_own:
            yield record


def _markings(folder: Path) -> list[_Marking]:
    found: list[_Marking] = []
    current: dict[str, _Marking] = {}
    for thread, source, text in _of_the_targets(records(folder)):
        if text.startswith("Starting fuel"):
            found.append(_Marking())
            current[thread] = found[-1]
        marking = current.get(thread)
        if marking is None:
            continue
        if source == "dump_graph.cc":
            dump = dumps.WRITTEN.search(f"] {text}")
            if dump and dump[1].startswith("encapsulate_subgraphs_before"):
                marking.dump = dump[1]
                del current[thread]
        elif match := _UNCOMPILABLE.match(text):
            marking.ops[match[1]] = match[2]
            marking.reasons.setdefault(match[1], text[match.start(3) :])
        elif match := _ASSIGNED.match(text):
            marking.members[match[1]] = match[2]
        elif match := _NOT_MERGED.match(text):
            reason = re.split(r" via \[|: ", match[3])[0]
            marking.refusals.append(boundaries.RefusedMerge(match[1], match[2], reason))
            for name in (match[1], match[2]):
                marking.not_merged[name] = boundaries.in_plain_words(reason)
        elif match := _REJECTED.match(text):
            marking.reasons.setdefault(match[1], re.sub(r"^because ", "", match[2]))
    return found
