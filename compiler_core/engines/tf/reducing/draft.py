"""An editable GraphDef that is being reduced."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

import tensorflow as tf

from ... import candidates
from ...reduce_protocol import GRAPH
from ..graph import editing, ops
from ..graph.dataflow import ARGUMENT, Dataflow, Node, Scope, Tensor, ancestors, function_names
from ..session import as_function

SOURCES = ops.PLACEHOLDERS | ops.VARIABLES | {"Const"}


class Draft:
    """A graph under reduction, with the values of its inputs and variables.

    `ends` names the nodes that must stay, which at first are those that nothing depends on.
    """

    def __init__(self, graph_def: Any, values: dict[str, Any]) -> None:
        self.graph_def, self.values = graph_def, values
        self.flow = Dataflow(graph_def)
        self.ends = {node.name for node in self.flow.main.nodes.values() if not node.followers}
        self.is_function = any(as_function.MARK in node.attr for node in graph_def.node)

    @classmethod
    def load(cls, folder: Path) -> Draft:
        graph_def = tf.compat.v1.GraphDef.FromString((folder / GRAPH).read_bytes())
        return cls(graph_def, candidates.load_values(folder))

    def nodes(self, labels: Iterable[str]) -> list[Node]:
        known = {node.label: node for node in self.flow.all_nodes()}
        return [known[label] for label in labels if label in known]

    def reindex(self) -> None:
        self.flow = self.flow.reindexed()

    def unused_name(self, scope: Scope, wanted: str) -> str:
        taken = {proto.name for proto in scope.protos} | set(scope.nodes)
        while wanted in taken:
            wanted += "_"
        return wanted

    def redirect(self, old: Tensor, reference: str) -> None:
        editing.redirect_tensor(old, reference)

    def sweep(self) -> None:
        """Removes the nodes, functions and values that no end depends on, inside functions too."""
        self.reindex()
        main = self.flow.main
        ends = [n for name, n in main.nodes.items() if name in self.ends and n.op not in SOURCES]
        _keep(main, ancestors(ends))
        for scope in self.flow.functions.values():
            effects = [scope.nodes[name] for name in scope.function.control_ret.values()]
            _keep(
                scope, ancestors([*(result.node for result in scope.results if result), *effects])
            )
        self._drop_uncalled_functions()
        self.reindex()
        held = {n.name for n in self.flow.main.nodes.values() if n.op in SOURCES - {"Const"}}
        self.values = {name: value for name, value in self.values.items() if name in held}

    def _drop_uncalled_functions(self) -> None:
        library = {f.signature.name: f for f in self.graph_def.library.function}
        called: set[str] = set()
        pending = list(self.graph_def.node)
        while pending:
            proto = pending.pop()
            for name in {proto.op, *function_names(proto)} & (library.keys() - called):
                called.add(name)
                pending += library[name].node_def
        _delete(self.graph_def.library.function, lambda f: f.signature.name not in called)
        self.graph_def.library.ClearField("gradient")


def _keep(scope: Scope, nodes: list[Node]) -> None:
    names = {node.name for node in nodes} | {
        n.name for n in scope.nodes.values() if n.op == ARGUMENT
    }
    _delete(scope.protos, lambda proto: proto.name not in names)
    for proto in scope.protos:
        proto.attr.pop("_class", None)  # A colocation constraint may name a removed node.


def _delete(protos: Any, is_unwanted: Any) -> None:
    for position in reversed(range(len(protos))):
        if is_unwanted(protos[position]):
            del protos[position]
