import itertools

import jax
import jax.numpy as jnp
import pytest

from compiler_core.graph.index import Graph
from compiler_core.report import PassOutcome
from compiler_core.view import history, timeline
from tests.support import graphs, hlo


@pytest.fixture
def recorded(check):
    def record(source, **options):
        snapshots = {}
        report = check(source, keep_snapshot=snapshots.__setitem__, **options)
        return report, timeline.chains(enumerate(report.passes)), snapshots

    return record


@pytest.mark.parametrize("mode", ["grappler", "jit"])
def test_each_pass_on_a_graph_starts_from_what_the_last_one_left(recorded, mode):
    _, [chain], snapshots = recorded(graphs.rounding_trick, mode=mode)
    changed = [step for step in chain.steps if step.outcome.status == "changed"]
    assert changed
    for step in changed:
        before, after = (Graph.read(snapshots[d]) for d in (step.before, step.outcome.snapshot))
        sizes = step.outcome.nodes_before, step.outcome.nodes_after
        assert (len(before.members), len(after.members)) == sizes


def test_a_pipeline_starts_where_its_first_pass_does(recorded):
    _, [chain], _ = recorded(hlo.MISCOMPILED)
    pipeline = next(step for step in chain.steps if step.has_inner and step.outcome.snapshot)
    first = next(step for step in chain.rewrites if step.position > pipeline.position)
    assert pipeline.before == first.before != pipeline.outcome.snapshot
    entries = list(timeline.entries(chain, lambda step: True, fold=True))
    assert sum(len(getattr(entry, "steps", [entry])) for entry in entries) == len(chain.steps)
    assert not any(
        hasattr(a, "steps") and hasattr(b, "steps") for a, b in itertools.pairwise(entries)
    )


def test_an_instruction_knows_its_source_line_and_the_pass_that_removed_it(recorded):
    def model(x):
        with jax.named_scope("head"):
            return jax.jit(lambda inner: jnp.tanh(inner) * 2)(jnp.negative(jnp.negative(x)))

    report, [chain], snapshots = recorded(
        jax.jit(model).lower(jnp.ones(4)).as_text("hlo", debug_info=True)
    )
    upload = Graph.read(snapshots[report.graph.snapshot])
    number = next(n for n in upload.members if upload.nodes[n].op == "negate")
    negation = upload.nodes[number]
    assert negation.source == f"{__file__}:{model.__code__.co_firstlineno + 2}"
    assert upload.layer(number).endswith("/head")
    found = history.of(negation.name, history.by_origin(negation.name), chain, snapshots.get)
    assert found.was_there_first
    assert (found.events[-1].what, found.events[-1].step.outcome.name) == ("removed", "algsimp")
    [inlined] = [node.name for node in upload.nodes if node.op == "tanh"]
    found = history.of(inlined, history.by_origin(inlined), chain, snapshots.get)
    assert "removed" not in [event.what for event in found.events]


def test_grappler_on_the_same_item_again_is_another_chain():
    names = ["model_pruner", "tfg_optimizer", "tfg_optimizer", "model_pruner"]
    passes = [PassOutcome(name=name, item="graph", iteration=0, status="changed") for name in names]
    assert [len(chain.steps) for chain in timeline.chains(enumerate(passes))] == [3, 1]
