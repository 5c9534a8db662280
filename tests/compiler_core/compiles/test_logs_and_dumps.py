"""The compiles in the logs and dumps that the real engines write."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from compiler_core.compiles import jax_names
from compiler_core.compiles.changes import Change, Kind
from compiler_core.compiles.records import Origin
from compiler_core.report import EAGER_OPS, Compiles
from compiler_core.rules import recompile_advice
from tests.support.capture import JAX_LENGTHS, rows
from tests.support.reports import rules

PROGRAM = f"""{JAX_LENGTHS}
import functools

@functools.partial(jax.jit, static_argnames="rate")
def scaled(x, rate):
    return jnp.tanh(x) * rate

for n in range(7):
    scaled(np.ones(3, "float32"), rate=n + 0.5)
    jnp.ones(n + 1) * 2
"""
COMPILES, MISSES = {"JAX_LOG_COMPILES": "1"}, {"JAX_EXPLAIN_CACHE_MISSES": "1"}


def output_of(source, folder, variables):
    (folder / "train.py").write_text(source)
    command, environment = [sys.executable, "train.py"], os.environ | variables
    return subprocess.check_output(
        command, cwd=folder, env=environment, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.parametrize(
    ("variables", "argument", "static"),
    [
        (COMPILES | MISSES, "x", "rate had 7 values"),
        (MISSES, "x", "rate had 7 values"),
        (COMPILES, "argument 1", "7 times for the same shapes"),
    ],
    ids=["both", "misses", "compiles"],
)
def test_either_log_gives_the_counts_and_what_it_knows(
    check, tmp_path, variables, argument, static
):
    report = check(output_of(PROGRAM, tmp_path, variables))
    assert rules(report) == ["recompiles", "recompiles", "jax-compile-log"]
    step, scaled = rows(report)["step"], rows(report)["scaled"]
    assert (step.count, scaled.count) == (8, 7)
    assert step.causes == [
        f"The shape changed: dimension 0 of {argument} had 8 sizes, from 5 to 12."
    ]
    assert static in scaled.causes[0]
    assert set(rows(report)) <= {"step", "scaled", EAGER_OPS}
    assert step.source.endswith("train.py:8") == (variables != COMPILES)


def test_a_line_with_hundreds_of_parameters_is_read_to_its_end(check, tmp_path):
    source = JAX_LENGTHS.replace("x @ w", "x @ jnp.hstack(w)").replace(
        "jnp.ones((4, 3)) / 4", "[W] * 300"
    )
    log = output_of(f"import numpy; W = numpy.ones((4, 3))\n{source}", tmp_path, COMPILES)
    assert "dimension 0 of argument 300 had 8 sizes" in check(log).root_cause.message


def test_ranks_and_second_handlers_do_not_multiply_the_counts(check, tmp_path):
    log = output_of(JAX_LENGTHS.replace("range(5, 13)", "[5]"), tmp_path, COMPILES)
    lines = log.splitlines(keepends=True)
    marked = "".join(f"[rank{rank}]: {line}" for line in lines for rank in range(8))
    for text, processes in ((marked, 8), (log * 8, 1), ("".join(2 * line for line in lines), 1)):
        report = check(text)
        assert report.verdict == "benign"
        assert [row.count for row in report.compiles if row.function == "step"] == [1] * processes


def test_different_lambdas_are_not_taken_for_one(check, tmp_path):
    calls = "".join(f"jax.jit(lambda x: x + {n})(1.0)\n" for n in range(7))
    assert check(output_of(f"import jax\n{calls}", tmp_path, COMPILES)).verdict == "benign"


def test_cache_misses_that_are_word_for_word_the_same_are_each_counted(check, tmp_path):
    source = "import jax\nfor i in range(30): jax.jit(lambda v: v * 2 + i)(1.0)"
    assert rows(check(output_of(source, tmp_path, MISSES)))["<lambda>"].count == 30


def test_a_name_from_an_upload_cannot_add_code_to_the_advice():
    name = "x\n\n    import os\n\n"
    change = Change(Kind.DTYPE, ["a", "b"], [(name, None)])
    advice = recompile_advice.of(Compiles("f", 2), [change], False, Origin.LOG)
    assert advice == "Cast x import os to a fixed dtype before the call."


def test_a_dump_gives_counts_causes_lines_and_the_effect_of_padding(check, tmp_path):
    output_of(PROGRAM, tmp_path, {"XLA_FLAGS": "--xla_dump_to=dump"})
    report = check(tmp_path / "dump")
    step, scaled = rows(report)["step"], rows(report)["scaled"]
    assert set(rows(report)) == {"step", "scaled", EAGER_OPS}
    assert (step.count, step.padding, scaled.count) == (8, "changes-results", 7)
    assert step.source.endswith("train.py:5")
    assert "static value or a captured constant changed" in scaled.causes[0]


def test_tensorflows_dump_counts_the_shapes_of_one_trace(check, tmp_path):
    source = """
import tensorflow as tf
@tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
def step(x):
    return tf.tanh(x) * 2
for n in range(5, 12):
    step(tf.ones(n))
"""
    output_of(source, tmp_path, {"XLA_FLAGS": "--xla_dump_to=dump"})
    step = rows(check(tmp_path / "dump"))["step"]
    assert (step.count, step.is_excessive, step.padding) == (7, True, "keeps-results")


def test_every_op_that_jax_compiles_on_its_own_is_known_by_name():
    script = Path(__file__).parents[2] / "support" / "jax_names.py"
    names = subprocess.check_output([sys.executable, script], text=True).split()
    assert {name for name in names if not jax_names.is_eager(name)} <= jax_names.NOT_ONLY_JAXS
