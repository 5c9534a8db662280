"""Guesses what the user would fetch from a graph that has no signatures.

Not every sink is an output: savers, initialisers, unused gradients and nodes inside a branch have
no consumers either.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import tensorflow as tf

from ..graph import ops
from ..graph.dataflow import Dataflow, Node, Tensor, ancestors, in_order, with_functions

FUNCTION_RESULT = re.compile(r"Identity(_\d+)?")
GRADIENT_SCOPE = re.compile(r"(^|/)(gradients|gradient_tape)(_\d+)?/")
ASSERT_SCOPE = re.compile(r"(^|/)(assert_\w+|Assert(_\d+)?)/")
WATCHING = ops.names("NoOp Assert PrintV2 StringFormat CheckNumerics")
QUEUE_HOUSEKEEPING = re.compile(r"Queue(Enqueue|Close|Size)|IteratorToStringHandle|Reader")
INPUTS = ops.VARIABLES | ops.PLACEHOLDERS | {"PlaceholderWithDefault"}
READS = ops.COPIES | INPUTS | ops.INITIALIZED_CHECKS | {"ReadVariableOp"}


class Roots(NamedTuple):
    """The ends of one target: the tensors to fetch, the ops to run for their effects, and the inputs."""

    name: str
    outputs: dict[str, Tensor]
    steps: list[Node]
    inputs: dict[str, Tensor]


def guess(flow: Dataflow, initializers: set[Node], train_ops: list[Node]) -> list[Roots]:
    """Returns the likely targets: the graph's outputs, and each independent group of training steps."""
    nodes = list(flow.main.nodes.values())
    facts = _Facts(nodes, initializers)
    observers = _observers(nodes, facts)
    sinks = [
        node
        for node in nodes
        if node not in observers
        and node not in facts.housekeeping
        and observers.issuperset(node.followers)
    ]
    results = [node for node in sinks if FUNCTION_RESULT.fullmatch(node.name)]
    if results and all(node.op == "Identity" for node in results) and _was_traced(nodes):
        effects = [node for node in sinks if node in facts.writing and not fetchable(node)]
        return [_roots("function", results + effects)]
    steps = [node for node in sinks if node in facts.writing and not facts.depth.get(node)]
    steps = [node for node in steps if not GRADIENT_SCOPE.search(node.name)] or steps
    steps = _without_leftover_reads(list(dict.fromkeys(train_ops + steps)))
    values = [node for node in sinks if node not in facts.writing and fetchable(node)]
    for useful in (
        lambda node: node in facts.computing,
        lambda node: not facts.depth.get(node),
        lambda node: not GRADIENT_SCOPE.search(node.name),
        lambda node: node in facts.varying,
    ):
        kept = list(filter(useful, values))
        values = kept if steps else kept or values
    found = [_roots("outputs", values)] if values else []
    found += [_roots(group[0].name, group) for group in _independent_groups(steps)]
    # As a fallback, run the ops that exist only for their effect, such as Assert.
    ends = [node for node in nodes if not node.followers and node not in facts.housekeeping]
    return found or ([_roots("outputs", ends)] if ends else [])


def _observers(nodes: list[Node], facts: _Facts) -> set[Node]:
    """Returns the summaries, prints, assertions and groups that only observe other nodes.

    A node that only they consume still counts as an output.
    """
    found: set[Node] = set()
    for node in reversed(in_order(nodes)):
        watches = node.op in WATCHING or ops.is_summary(node.op) or ASSERT_SCOPE.search(node.name)
        is_step = node.op == "NoOp" and node in facts.writing and node not in facts.housekeeping
        if watches and not is_step and found.issuperset(node.followers):
            found.add(node)
    return found


def fetchable(node: Node) -> list[Tensor]:
    """Returns the node's outputs that can be fetched and compared."""
    ports = range(len(node.outputs()) if node.definition else 1)
    # The later outputs of these are scratch space, which differs between implementations.
    if node.op.startswith("FusedBatchNorm") or node.op in ops.MERGES:
        ports = range(1)
    tensors = [Tensor(node, port) for port in ports]
    return [tensor for tensor in tensors if tensor.dtype not in (tf.resource, tf.variant)]


class _Facts:
    """The properties that each node has or inherits from its predecessors."""

    def __init__(self, nodes: list[Node], initializers: set[Node]) -> None:
        self.housekeeping: set[Node] = set()
        self.writing: set[Node] = set()
        self.computing: set[Node] = set()
        self.varying: set[Node] = set()
        self.depth: dict[Node, int] = {}
        checkpointing: set[Node] = set()
        for node in in_order(nodes):
            before = node.predecessors
            inside = {inner.op for inner in with_functions([node])}
            if inside & ops.CHECKPOINT_OPS or checkpointing.intersection(before):
                checkpointing.add(node)
            if node in checkpointing or _is_housekeeping(node, initializers, self.housekeeping):
                self.housekeeping.add(node)
            writes = any(map(ops.writes_variable, inside)) and node not in self.housekeeping
            if writes or self.writing.intersection(before):
                self.writing.add(node)
            source = node.op in INPUTS or "GetNext" in node.op
            if source or (
                self.varying.intersection(before) and node.op not in ops.INITIALIZED_CHECKS
            ):
                self.varying.add(node)
            if (node.inputs and node.op not in READS) or self.computing.intersection(before):
                self.computing.add(node)
            self.depth[node] = _depth(node, max((self.depth.get(p, 0) for p in before), default=0))


def _is_housekeeping(node: Node, initializers: set[Node], housekeeping: set[Node]) -> bool:
    """True if the node only initialises state or manages a queue, a reader or an iterator."""
    if (
        node in initializers
        or node.op in ops.RESOURCE_INITIALIZERS
        or QUEUE_HOUSEKEEPING.match(node.op)
    ):
        return True
    groups_housekeeping = node.op == "NoOp" and housekeeping.issuperset(node.predecessors)
    return groups_housekeeping or "/Initializer/" in node.name


def _depth(node: Node, inherited: int) -> int:
    """Returns how many v1 branches and loops enclose the node.

    Fetching from inside one is an error.
    """
    sources = {tensor.node.op for tensor in node.inputs}
    if node.op in ops.ENTERS or (node.op in ops.SWITCHES and "LoopCond" not in sources):
        return inherited + 1
    if node.op in ops.EXITS or (node.op in ops.MERGES and not sources & ops.BACK_EDGES):
        return max(0, inherited - 1)
    return inherited


def _was_traced(nodes: list[Node]) -> bool:
    """True if the graph was traced from a tf.function.

    Such a graph ends every result in an Identity, so its other sinks are unused values.
    """
    return any("_user_specified_name" in node.proto.attr for node in nodes)


def _without_leftover_reads(steps: list[Node]) -> list[Node]:
    """Drops the reads that follow an assignment which another step already runs.

    Each assignment leaves a read of its result in the graph, even when it is part of a larger step.
    """
    covered = set(ancestors(step for step in steps if step.op != "ReadVariableOp"))
    return [s for s in steps if s.op != "ReadVariableOp" or not covered.issuperset(s.controls)]


def _roots(name: str, nodes: list[Node]) -> Roots:
    outputs = {
        tensor.name if tensor.port else node.name: tensor
        for node in nodes
        for tensor in fetchable(node)
    }
    return Roots(name, outputs, [node for node in nodes if not fetchable(node)], {})


def _independent_groups(steps: list[Node]) -> list[list[Node]]:
    """Groups the steps that can run together.

    Steps stay apart if one writes a variable that another accesses, since they would race.
    """
    groups: list[tuple[list[Node], set[Node], set[Node]]] = []
    for step in steps:
        needed = ancestors([step])
        touched = {node for node in needed if node.op in ops.VARIABLES}
        written = {
            source
            for node in needed
            if ops.writes_variable(node.op) or node.functions
            for source in ancestors(tensor.node for tensor in node.inputs[:1])
            if source in touched
        } or touched
        for members, group_touched, group_written in groups:
            if not (written & group_touched or touched & group_written):
                members.append(step)
                group_touched.update(touched)
                group_written.update(written)
                break
        else:
            groups.append(([step], touched, written))
    return [members for members, _, _ in groups]
