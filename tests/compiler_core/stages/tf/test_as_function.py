"""A traced function or a SavedModel is optimised as a function, and any other graph as a Session's."""

import json
import re
import subprocess
import sys

import pytest
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from compiler_core.options import Options
from compiler_core.reduce import reduce
from tests.support.graphs import fed, weights, write_traced
from tests.support.reports import assert_verified, rules

SPEC = tf.TensorSpec([4])


def reshaping_loop(x):
    """Grappler gives this an empty result, but only if it trusts the shape of x."""
    return tf.while_loop(
        lambda i, v: i < 5,
        lambda i, v: (i + 1, v + tf.reshape(v, [-1, 1])),
        (0, tf.reshape(x, [-1, 1])),
    )[1]


def uses_its_shape(x):
    rows = tf.reshape(x, [tf.size(x, tf.int64) // 2, -1]) * 1.0
    return tf.nn.relu(tf.nn.bias_add(rows @ weights(2, 3), weights(3))) + tf.zeros([2, 3])


def with_a_call_and_a_branch(x):
    inner = tf.function(lambda y: tf.exp(y) * 2.0 * 3.0)
    return tf.cond(x[0] > 0, lambda: inner(x), lambda: -x) + tf.ones_like(x)


def edges(nodes):
    """Returns each computing node's op and inputs. The numbers that TensorFlow appends are left out."""

    def plain(name):
        return re.sub(r"/_\d+|:0$", "", name)

    ends = {name: op for name, op, _ in nodes if op in ("_Arg", "_Retval")}
    return sorted(
        (plain(name), op, sorted(ends.get(source) or plain(source) for source in sources))
        for name, op, sources in nodes
        if name not in ends
    )


def optimised_by_tensorflow(function):
    context.enable_graph_collection()
    try:
        tf.function(function)(tf.ones(SPEC.shape))
        graph = context.export_run_metadata().function_graphs[-1].post_optimization_graph
    finally:
        context.disable_graph_collection()
    return [(node.name, node.op, [name.lstrip("^") for name in node.input]) for node in graph.node]


@pytest.mark.parametrize("function", [reshaping_loop, uses_its_shape, with_a_call_and_a_branch])
def test_the_optimised_graph_is_that_of_calling_the_function(check, tmp_path, function):
    kept = {}
    path = write_traced(function, tmp_path / "traced.pb", SPEC)
    report = check(path, mode="grappler", keep_snapshot=kept.__setitem__)
    last = [each for each in report.passes if each.item == "graph" and each.snapshot][-1]
    nodes = json.loads(kept[last.snapshot])["nodes"]
    ours = [(node["name"], node["op"], node["inputs"] + node["controls"]) for node in nodes]
    assert edges(ours) == edges(optimised_by_tensorflow(function))


def write_saved_model(folder):
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    module.call = tf.function(lambda x: reshaping_loop(x * module.scale), input_signature=[SPEC])
    tf.saved_model.save(module, str(folder / "saved"), signatures=module.call)
    return folder / "saved"


@pytest.mark.parametrize("mode", ["grappler", "auto-cluster"])
@pytest.mark.parametrize(
    "write", [lambda folder: write_traced(reshaping_loop, folder / "f.pb", SPEC), write_saved_model]
)
def test_a_fault_that_a_session_hides_is_found(check, tmp_path, write, mode):
    assert tf.function(reshaping_loop)(tf.ones([4])).shape == [0]
    report = check(write(tmp_path), mode=mode)
    assert rules(report) == ["wrong-result"]
    assert "Its shape is [0], not [4, 1]" in report.root_cause.message


def test_a_function_is_clustered_as_in_eager_mode(check, tmp_path):
    def partly_compilable(x):
        return tf.unique(tf.sin(tf.tanh(x * 2 + 1) * 3 - x))[0]

    report = check(
        write_traced(partly_compilable, tmp_path / "f.pb", SPEC),
    )
    assert_verified(report)
    (cluster,) = report.clusters
    assert {"Tanh", "Sin"} <= set(cluster.nodes)
    assert not [node for node in report.unclustered if "graphtriage" in node.node]


def test_a_graph_of_tensorflow_1_keeps_its_session(check):
    assert_verified(check(lambda: reshaping_loop(fed([4])), mode="grappler"))


def test_a_frozen_function_keeps_its_session(check, tmp_path):
    scale = tf.Variable(2.0)
    traced = tf.function(lambda x: reshaping_loop(x * scale)).get_concrete_function(SPEC)
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False).graph
    (tmp_path / "frozen.pb").write_bytes(frozen.as_graph_def().SerializeToString())
    assert_verified(check(tmp_path / "frozen.pb", mode="grappler"))


def test_a_function_that_no_input_fits_still_has_its_passes(check, tmp_path):
    path = write_traced(
        lambda x: tf.gather(tf.tanh(x) * 2, tf.size(x) + tf.argmax(x, 0, tf.int32)),
        tmp_path / "f.pb",
        SPEC,
    )
    report = check(path, mode="grappler")
    assert rules(report) == ["inputs-do-not-fit"]
    assert "constant_folding" in {each.name for each in report.passes}


@pytest.mark.long
def test_the_reduced_graph_and_its_script_are_still_a_function(engine, tmp_path):
    path = write_traced(lambda x: reshaping_loop(tf.tanh(x)), tmp_path / "f.pb", SPEC)
    reduced = reduce(path, Options(mode="grappler", timeout=40), engine=engine)
    assert rules(reduced.report) == ["wrong-result"]
    for name, content in reduced.bundle.items():
        (tmp_path / name).write_bytes(content)
    ran = subprocess.run(
        [sys.executable, tmp_path / "reproduce.py"], capture_output=True, text=True, check=False
    )
    assert "REPRODUCED: the results differ" in ran.stdout
