"""The graph and HLO cases on a real CUDA device: `pytest -m gpu`, with the gpu extra installed."""

import pytest
import tensorflow as tf

from compiler_core import known_cases
from compiler_core.report import Mode
from compiler_core.sandbox import gpus
from tests.support import graphs, hlo
from tests.support.reports import assert_verified, checks, stage

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not gpus.present(), reason="there is no CUDA device: nvidia-smi lists none"),
]


def convolutions():
    x = graphs.fed([None, 16, 16, 8])
    for _ in range(3):
        x = tf.nn.relu(tf.nn.conv2d(x, graphs.weights(3, 3, 8, 8) / 5, 1, "SAME") + 0.1)
    return tf.reduce_mean(x, [1, 2]) @ graphs.weights(8, 4)


@pytest.mark.parametrize("case", known_cases.CASES)
def test_the_known_cases_pass(engine, case):
    assert known_cases.problem(engine, case, "gpu") == ""


@pytest.mark.parametrize("mode", Mode)
def test_a_healthy_graph_goes_through_every_stage_and_agrees_with_the_cpu(check, mode):
    report = check(convolutions, device="gpu", mode=mode)
    assert_verified(report)
    assert report.toolchain["gpu"]
    assert "against the CPU" in {found.kind for found in checks(report)}
    assert stage(report, "pad").status == "ok"
    assert bool(report.clusters) == (mode is not Mode.GRAPPLER)


def test_nodes_are_placed_on_the_device_and_the_layout_pass_runs(check):
    kept = {}
    report = check(convolutions, device="gpu", mode=Mode.GRAPPLER, keep_snapshot=kept.__setitem__)
    assert any(p.name == "layout" and p.status != "skipped" for p in report.passes)
    assert any(b"GPU:0" in snapshot for snapshot in kept.values())


def test_a_graph_that_a_pass_gets_wrong_names_the_pass(check):
    report = check(graphs.rounding_trick, device="gpu", mode=Mode.GRAPPLER)
    assert (report.verdict, report.root_cause.pass_name) == ("fatal", "constant_folding")


def test_a_healthy_module_agrees_with_the_cpu(check):
    report = check(hlo.MLP, device="gpu")
    assert_verified(report)
    assert [found.kind for found in checks(report)] == ["output", "against the CPU"]


def test_a_module_that_a_pass_gets_wrong_is_fatal(check):
    assert check(hlo.MISCOMPILED, device="gpu").verdict == "fatal"


def test_a_bounded_module_is_run_at_several_sizes(check):
    body = """x = f32[8] parameter(0); n = s32[] parameter(1);
        some = f32[<=8] set-dimension-size(x, n), dimensions={0}; zero = f32[] constant(0);
        y = f32[] reduce(some, zero), dimensions={0}, to_apply=sum"""
    report = check(hlo.module(body), device="gpu")
    assert stage(report, "pad").status == "ok"
    assert len(report.modules[0].size_runs) > 1
