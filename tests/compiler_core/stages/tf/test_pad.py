import numpy as np
import pytest
import tensorflow as tf

from compiler_core.report import Mode
from tests.support.graphs import fed, healthy, needs_onednn, weights, write_traced
from tests.support.reports import assert_verified, rules, stage


def test_other_batch_sizes_run_and_their_recompiles_are_only_information(check):
    report = check(healthy)
    runs = report.targets[0].other_runs
    assert [(run.batch, run.status, run.recompiles) for run in runs] == [
        (1, "match", 1),
        (5, "match", 1),
    ]
    assert "x [?, 4]" in stage(report, "pad").reason
    assert report.verdict == "clean"


def test_a_batch_size_that_fails_unoptimised_too_is_listed_but_not_blamed(check):
    report = check(lambda: tf.squeeze(fed([None, 1, 4])) @ weights(4, 2))
    assert_verified(report)
    [one, five] = report.targets[0].other_runs
    assert (one.status, five.status) == ("not run", "match")
    assert "Fails unoptimised too" in one.reason


def test_attempts_that_are_thrown_away_do_not_move_the_baselines_random_ops(check):
    def build():
        x = fed([None, 1, 4])
        return tf.squeeze(x + tf.cast(tf.random.poisson([4], 5.0), tf.float32)) @ weights(4, 2)

    assert [run.status for run in check(build).targets[0].other_runs] == ["not run", "match"]


@needs_onednn
def test_a_fault_that_shows_only_at_another_batch_size_is_found(check):
    def build():
        x = fed([None, 4])
        return tf.maximum(x * 3, x)[4:]

    report = check(build)
    assert (report.verdict, report.root_cause.pass_name) == ("fatal", "remapper")
    assert "at batch size 5" in report.root_cause.message
    assert stage(report, "pad").status == "failed"


@pytest.mark.parametrize(("rank_is_set", "found"), [(False, ["ragged-unknown-rank"]), (True, [])])
@pytest.mark.parametrize("reader", ["first_batch", "every_batch", "until_large", "reduced"])
def test_a_ragged_element_of_unknown_rank_is_a_hazard(check, tmp_path, reader, rank_is_set, found):
    def decode(number):
        values = tf.io.parse_tensor(tf.io.serialize_tensor(tf.range(number + 1)), tf.int64)
        if rank_is_set:
            values.set_shape([None])
        return values

    def batches():
        return tf.data.Dataset.range(5).map(decode).map(ragged).batch(2)

    def first_batch():
        return tf.reduce_sum(next(iter(batches())).flat_values)

    def every_batch():
        total = tf.constant(0, tf.int64)
        for batch in batches():
            total += tf.reduce_sum(batch.flat_values)
        return total

    def until_large():
        total = tf.constant(0, tf.int64)
        for batch in batches():
            total += tf.reduce_sum(batch.flat_values)
            if total > 3:
                break
        return total

    def reduced():
        start = tf.constant(0, tf.int64)
        return batches().reduce(start, lambda total, b: total + tf.reduce_sum(b.flat_values))

    def ragged(values):
        return tf.RaggedTensor.from_row_starts(values, [0], validate=False)

    readers = {f.__name__: f for f in (first_batch, every_batch, until_large, reduced)}
    report = check(write_traced(readers[reader], tmp_path / "ragged.pb"))
    assert rules(report) == found
    assert stage(report, "execute").status == "ok"


def test_every_open_dimension_is_varied_and_its_compile_is_reported(check, tmp_path):
    specs = [tf.TensorSpec([2, None], name=name) for name in ("x", "mask")]
    path = write_traced(lambda x, mask: tf.tanh(x) * mask + 1, tmp_path / "g.pb", *specs)
    np.savez(tmp_path / "in.npz", x=np.ones((2, 4), "float32"), mask=np.ones((2, 4), "float32"))
    report = check(path, mode=Mode.JIT, inputs=tmp_path / "in.npz")
    [other] = report.targets[0].other_runs
    assert other.label == "dimension 1 of x and dimension 1 of mask at 7"
    assert (other.status, other.recompiles) == ("match", 1)
    assert rules(report) == ["compiles-for-each-size"]
    assert "pad_to_bucket" in report.findings[0].advice
    assert check(path, mode=Mode.GRAPPLER).verdict == "clean"


def test_a_dimension_that_must_stay_even_is_doubled(check):
    report = check(lambda: tf.reshape(tf.tanh(fed([1, None])), [-1, 2]), input_shapes={"x": [1, 4]})
    assert "Also ran at size 8 in dimension 1 of x" in stage(report, "pad").reason


def test_a_batch_size_at_which_every_value_is_nan_is_not_called_a_match(check):
    def standardised():
        x = fed([None, 4])
        return (x - tf.reduce_mean(x, 0)) / tf.math.reduce_std(x, 0)

    runs = check(standardised).targets[0].other_runs
    assert [(run.batch, run.status) for run in runs] == [(1, "shape-only"), (5, "match")]
