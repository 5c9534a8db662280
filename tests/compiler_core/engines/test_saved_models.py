import json
import shutil
from pathlib import Path

import keras
import pytest
import tensorflow as tf

from compiler_core.errors import RefusedInput
from tests.support.graphs import fed, v1, weights
from tests.support.reports import assert_verified, rules


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    (folder / "words.txt").write_text("the\nquick\nfox\nruns\n")
    model = tf.Module()
    model.rows = tf.Variable(weights(4, 3))
    model.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(folder / "words.txt"), tf.string, -2, tf.int64, -1), -1
    )
    model.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    model.counts.insert(["the", "quick", "fox", "runs"], tf.range(4, dtype=tf.int64))
    words, numbers = (
        [tf.TensorSpec([None], tf.string, "words")],
        [tf.TensorSpec([None, 4], name="x")],
    )
    signatures = {
        "embed": tf.function(
            lambda w: tf.gather(model.rows, model.table.lookup(w)), input_signature=words
        ),
        "count": tf.function(
            lambda w: tf.gather(model.rows, model.counts.lookup(w)), input_signature=words
        ),
        "project": tf.function(lambda x: x @ model.rows, input_signature=numbers),
        "project_again": tf.function(lambda x: x @ model.rows, input_signature=numbers),
    }
    tf.saved_model.save(model, folder / "model", signatures)
    (folder / "words.txt").unlink()
    return folder / "model"


@pytest.mark.parametrize("packing", ["folder", "file", "zip", "gztar"])
def test_a_saved_model_runs_every_signature_with_its_weights_tables_and_assets(
    check, saved_model, packing, tmp_path
):
    path = {"folder": saved_model, "file": saved_model / "saved_model.pb"}.get(packing)
    path = path or tmp_path / shutil.make_archive(
        tmp_path / "m", packing, saved_model.parent, "model"
    )
    report = check(path)
    assert_verified(report)
    assert report.input.kind == "savedmodel"
    assert [target.name for target in report.targets] == ["count", "embed", "project"]
    assert "Signature 'project_again' computes the same as 'project'." in report.notes
    assert report.variables == {"checkpoint": 1}


def test_one_signature_can_be_chosen(check, saved_model):
    assert [target.name for target in check(saved_model, signature="project").targets] == [
        "project"
    ]
    with pytest.raises(RefusedInput, match=r"no signature 'nope'\. It has: count, embed, project"):
        check(saved_model, signature="nope")


def test_a_damaged_checkpoint_is_reported_and_the_graph_still_checked(check, saved_model, tmp_path):
    copy = shutil.copytree(saved_model, tmp_path / "copy")
    next(copy.glob("variables/*.data-*")).write_bytes(b"")
    report = check(copy, signature="project")
    assert (report.verdict, rules(report)) == ("inconclusive", ["checkpoint-not-restored"])
    assert (report.variables, report.stages[-1].status) == ({"generated": 1}, "ok")


def save_checkpoints(folder, **saver_options):
    with tf.Graph().as_default(), v1.Session() as session:
        kernel = v1.Variable(weights(4, 2), use_resource=False)
        tf.identity(tf.tanh(fed([None, 4]) @ kernel), "y")
        session.run(kernel.initializer)
        saver = v1.train.Saver(**saver_options)
        for step in (9, 10):
            saver.save(session, str(folder / "model"), global_step=step)
    return folder


@pytest.mark.parametrize(
    "saver_options", [{}, {"write_version": 1}, {"write_version": 1, "sharded": True}]
)
def test_a_meta_graph_takes_the_latest_checkpoint_beside_it(check, tmp_path, saver_options):
    save_checkpoints(tmp_path, **saver_options)
    for report in (check(tmp_path), check(tmp_path / "model-10.meta")):
        assert_verified(report)
        assert report.variables == {"checkpoint": 1}
    assert "The model is 'model-10.meta'." in check(tmp_path).notes


def test_a_meta_graph_alone_runs_on_its_own_initialisers_whatever_its_devices(check, tmp_path):
    with tf.Graph().as_default(), tf.device("/job:worker/device:GPU:3"):
        tf.identity(fed([None, 4]) @ v1.Variable(weights(4, 2)), "y")
        v1.train.export_meta_graph(str(tmp_path / "alone"))
    report = check(tmp_path / "alone")
    assert_verified(report)
    assert (report.input.kind, report.variables) == ("metagraph", {"initialiser": 1})


@pytest.mark.parametrize("unpacked", [False, True])
def test_a_keras_archive_runs_with_its_weights(check, tmp_path, unpacked):
    keras.Sequential([keras.Input([None, 3]), keras.layers.GRU(4)]).save(tmp_path / "model.keras")
    path = (tmp_path / "model.keras").rename(tmp_path / "no-suffix")
    if unpacked:
        shutil.unpack_archive(path, path := tmp_path / "folder", "zip")
    report = check(path)
    assert_verified(report)
    assert (report.input.kind, list(report.variables)) == ("keras", ["checkpoint"])


def test_an_archive_of_keras_2_is_not_blamed_for_custom_layers(check, tmp_path):
    config = {"module": "tf_keras.src.engine.functional", "class_name": "Functional", "config": {}}
    (folder := tmp_path / "old").mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "metadata.json").write_text('{"keras_version": "2.15.0"}')
    (folder / "model.weights.h5").write_bytes(b"weights")
    for path in (folder, Path(shutil.make_archive(folder, "zip", folder))):
        report = check(path)
        assert rules(report) == ["keras-2-archive"]
        assert "Keras 2 (version 2.15.0)" in report.findings[0].message


def test_code_in_a_keras_archive_is_not_run(check, tmp_path):
    keras.Sequential([keras.Input([3]), keras.layers.Lambda(lambda x: x * 2)]).save(
        tmp_path / "m.keras"
    )
    report = check(tmp_path / "m.keras")
    assert (report.verdict, rules(report)) == ("inconclusive", ["keras-not-loaded"])
    assert "Lambda" in report.findings[0].message


@pytest.mark.parametrize(
    ("returned", "found"), [(["key", "y"], []), (["key"], ["outputs-not-run"])]
)
def test_a_signature_may_return_one_of_its_inputs(check, tmp_path, returned, found):
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {"key": fed([None], tf.string, "key")}
        if "y" in returned:
            inputs["x"] = fed([None, 4])
        outputs = {name: inputs[name] if name == "key" else inputs["x"] * 2 for name in returned}
        v1.saved_model.simple_save(session, str(tmp_path / "model"), inputs, outputs)
    assert rules(check(tmp_path / "model")) == found


def test_one_function_exported_at_two_shapes_is_run_at_both(check, tmp_path):
    function = tf.function(lambda x: tf.tanh(x) * 2)
    shapes = {"narrow": [1, 8], "narrow_again": [1, 8], "wide": [3, 64]}
    signatures = {
        name: function.get_concrete_function(tf.TensorSpec(shape, name="x"))
        for name, shape in shapes.items()
    }
    tf.saved_model.save(tf.Module(), tmp_path / "model", signatures)
    report = check(tmp_path / "model")
    assert {t.name: t.fed[0].shape for t in report.targets} == {"narrow": [1, 8], "wide": [3, 64]}
