"""The graphs are written by the default TensorFlow, and checked by 2.4."""

from pathlib import Path

import pytest

from compiler_core.errors import RefusedInput
from compiler_core.report import Mode

pytestmark = pytest.mark.toolchains

NODE = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: %s } } %s }\n'


@pytest.fixture
def engine(old_tensorflow):
    return old_tensorflow


@pytest.fixture
def graphs():
    from tests.support import graphs  # noqa: PLC0415 - importing it takes seconds

    return graphs


def rules_of(report):
    return [finding.rule for finding in report.findings]


@pytest.mark.parametrize("mode", Mode)
def test_a_healthy_graph_is_clean_and_confined(check, graphs, mode):
    report = check(graphs.healthy, mode=mode)
    assert (report.verdict, report.warnings) == ("clean", [])
    assert bool(report.clusters) == (mode is not Mode.GRAPPLER)
    assert (report.toolchain["tensorflow"], report.toolchain["onednn"]) == ("2.4.4", "absent")


def test_passes_are_listed_and_what_is_missing_is_said(check, graphs):
    report = check(graphs.healthy)
    assert [p.iteration for p in report.passes if p.name == "constant_folding"] == [0, 1]
    assert {p.status for p in report.passes} <= {"changed", "unknown"}
    assert any("no graph is kept after a pass" in note for note in report.notes)
    assert [run.recompiles for run in report.targets[0].other_runs] == [1, 1]


def test_a_node_outside_the_clusters_has_its_reason(check, graphs):
    report = check(lambda: graphs.tf.as_string(graphs.healthy()))
    reasons = {node.op: node.reason for node in report.unclustered}
    assert reasons["AsString"] == "XLA has no kernel for AsString"


def test_a_large_graph_does_not_claim_a_count_of_nodes_outside(check, graphs):
    report = check(lambda: graphs.tf.tanh(graphs.fed([600, 600]) * graphs.weights(600, 600)) + 1)
    assert report.verdict == "clean"
    assert "those outside could not be counted" in report.stages[1].reason


def test_a_crash_keeps_its_last_words(check, graphs):
    def aborts():
        with graphs.tf.control_dependencies([graphs.tf.raw_ops.Abort(error_msg="on purpose")]):
            return graphs.healthy()

    report = check(aborts)
    assert rules_of(report) == ["baseline-crash"]
    assert "on purpose" in report.findings[0].message


def test_the_pass_at_fault_is_found(check, graphs):
    cause = check(graphs.rounding_trick).root_cause
    assert (cause.rule, cause.pass_name) == ("wrong-result", "constant_folding")


def test_what_blocks_forced_xla_is_named(check, graphs):
    report = check(lambda: graphs.tf.as_string(graphs.healthy()), mode=Mode.JIT)
    assert (report.root_cause.rule, report.root_cause.op) == ("xla-unsupported-op", "AsString")


def test_a_virtual_gpu_gets_its_passes(check, graphs):
    report = check(graphs.healthy, virtual_gpu="6.1")
    assert report.verdict == "clean"
    assert "virtual GPU 6.1" in {outcome.device for outcome in report.passes}


@pytest.mark.parametrize("versions", ["", "versions { producer: 2000 }"])
@pytest.mark.parametrize(
    "node", [NODE % ("DT_FLOAT", "experimental_type { }"), NODE % ("DT_FLOAT8_E5M2", "")]
)
def test_newer_text_is_inconclusive(check, node, versions):
    report = check(node + versions)
    assert (report.verdict, rules_of(report)) == ("inconclusive", ["graph-too-new"])


def test_an_unknown_field_in_a_graph_of_its_own_age_is_a_mistake(check):
    with pytest.raises(RefusedInput, match="line 1"):
        check(NODE % ("DT_FLOAT", 'inptu: "a"') + "versions { producer: 561 }")


def test_a_newer_attribute_or_data_type_is_inconclusive(check, graphs):
    tf = graphs.tf

    def product():
        return tf.matmul(graphs.fed([2, 2]), tf.eye(2), grad_a=True)

    def product_in_a_function():
        return tf.function(lambda x: tf.matmul(x, x, grad_a=True))(graphs.fed([2, 2]))

    def narrow():
        return tf.cast(tf.cast(graphs.fed([2]), tf.dtypes.experimental.float8_e5m2), tf.float32)

    for build in (product, product_in_a_function, narrow):
        assert rules_of(check(build)) == ["graph-too-new"]


def test_a_newer_op_is_inconclusive(check, graphs):
    report = check(lambda: graphs.tf.random.stateless_uniform([4], graphs.fed([2], "int32")))
    assert (report.verdict, set(rules_of(report))) == ("inconclusive", {"missing-op"})


def test_a_module_is_refused(check):
    with pytest.raises(RefusedInput, match="cannot check an XLA module: it lacks jax and jaxlib"):
        check(Path(__file__).with_name("bounded_window.hlo"))
