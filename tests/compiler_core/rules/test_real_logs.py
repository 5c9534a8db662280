"""The rules judge what the installed TensorFlow, Keras and JAX really print."""

import os
import subprocess
import sys

import pytest

from tests.support.reports import rules

# Importing an engine takes seconds, so one process runs all its programs, each in a forked child.
RUN_EACH = """
import gc, os, runpy, sys, traceback
exec(sys.argv[1])
gc.freeze()  # Or each child collects the whole engine as it exits.
for program in sys.argv[2:]:
    if not os.fork():
        log = os.open(program + ".log", os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1), os.dup2(log, 2)
        runpy.run_path(program, init_globals=globals())
        sys.exit()
    os.wait()
"""
IMPORTS = {
    "TensorFlow": "sys.modules['jax'] = None; import numpy as np, tensorflow as tf, keras",
    "JAX": "import numpy as np, jax, jax.numpy as jnp; from jax.experimental import pallas as pl",
}
# Each program, with its verdict, a rule that it must meet, and words of that finding's advice.
PROGRAMS = {
    "TensorFlow": {
        "needs_constant": (
            (
                "def size(x):\n    return tf.range(tf.cast(tf.random.uniform([], 1, x[0]), tf.int32))\n"
                "tf.function(size, jit_compile=True)(tf.ones(3) * 9)"
            ),
            ("fatal", "xla-needs-constant", "outside the compiled function"),
        ),
        "no_xla_kernel": (
            "tf.function(tf.strings.as_string, jit_compile=True)(tf.ones(3))",
            ("fatal", "xla-unsupported-op", "jit_compile=False"),
        ),
        "out_of_memory": (
            "tf.ones([1 << 24, 1 << 24])",
            ("fatal", "device-out-of-memory", "host's memory"),
        ),
        "check_numerics": (
            "tf.debugging.check_numerics(tf.math.log(-tf.ones(3)), 'loss')",
            ("fatal", "not-finite", "enable_check_numerics"),
        ),
        "variable_made_again": (
            "tf.function(lambda x: tf.Variable(1.0) * x)(tf.ones(3))",
            ("fatal", "variable-made-again", "outside the function"),
        ),
        "python_branch": (
            "tf.function(lambda x: bool(x[0]), autograph=False)(tf.ones(3))",
            ("fatal", "traced-value-needed", "tf.cond"),
        ),
        "keras_tensor": (
            "tf.reduce_sum(keras.Input([3]))",
            ("fatal", "uncaught-exception", "keras.ops"),
        ),
        "legacy_optimizer": (
            "tf.keras.optimizers.legacy.Adam()",
            ("fatal", "uncaught-exception", "tf_keras"),
        ),
        "session": ("tf.Session()", ("fatal", "uncaught-exception", "compat.v1")),
        "index": ("tf.gather(tf.ones(3), [7])", ("fatal", "op-failed", "largest index")),
        "shapes": (
            "tf.ones(3) + tf.ones(4)",
            ("fatal", "op-failed", "Compare the shapes"),
        ),
        "image": (
            "tf.io.decode_image(b'not a picture')",
            ("fatal", "op-failed", "Iterate over the dataset"),
        ),
        "tflite": (
            (
                "f = tf.function(tf.linalg.det).get_concrete_function(tf.TensorSpec([3, 3]))\n"
                "tf.lite.TFLiteConverter.from_concrete_functions([f]).convert()"
            ),
            ("fatal", "uncaught-exception", "SELECT_TF_OPS"),
        ),
        "retracing": (
            "f = tf.function(lambda x: x + 1)\nfor n in range(7): f(n)",
            ("degraded", "retracing", "reduce_retracing"),
        ),
        "assertion": (
            (
                "def f(x):\n    tf.debugging.assert_positive(x)\n    return x + 1\n"
                "tf.function(f, jit_compile=True)(tf.ones(3))"
            ),
            ("benign", "xla-drops-asserts", "without jit_compile"),
        ),
        "healthy_fit": (
            (
                "model = keras.Sequential([keras.layers.Dense(1, input_shape=[3])])\n"
                "model.compile('sgd', 'mse', jit_compile=True)\n"
                "model.fit(np.ones([8, 3]), np.ones(8), epochs=2)"
            ),
            ("benign", "keras-style-notice", "Follow the message"),
        ),
    },
    "JAX": {
        "tracer": ("jax.jit(lambda x: bool(x))(1.0)", ("fatal", "traced-value-needed", "lax.cond")),
        "debug_nans": (
            "jax.config.update('jax_debug_nans', True)\njnp.log(-jnp.ones(3))",
            ("fatal", "not-finite", "jnp.where"),
        ),
        "memory": (
            "jnp.ones([1 << 24, 1 << 24]).block_until_ready()",
            ("fatal", "device-out-of-memory", "jax.checkpoint"),
        ),
        "donated": (
            "x = jnp.ones(3)\njax.jit(lambda x: x + 1, donate_argnums=0)(x)\nprint(x + 1)",
            ("fatal", "buffer-mismatch", "donating"),
        ),
        "carry": (
            "jax.lax.scan(lambda c, _: (jnp.tile(c, 2), None), jnp.ones(3), length=2)",
            ("fatal", "branch-shapes-differ", "same shape"),
        ),
        "flag": (
            "os.environ['XLA_FLAGS'] = '--xla_no_such_flag'\njnp.ones(3)",
            ("fatal", "unknown-xla-flag", "Remove the flag"),
        ),
        "backend": (
            "jax.config.update('jax_platforms', 'tpu')\njnp.ones(3)",
            ("fatal", "no-backend", "Install libtpu"),
        ),
        "pallas": (
            "def copy(x, y): y[...] = x[...]\npl.pallas_call(copy, jnp.ones(8))(jnp.ones(8))",
            ("fatal", "uncaught-exception", "interpret=True"),
        ),
        "mesh": ("jax.make_mesh((3, 5), ('a', 'b'))", ("fatal", "uncaught-exception", "mesh")),
        "removed": ("jax.random.KeyArray", ("fatal", "uncaught-exception", "changelog")),
        "reverse_while": (
            "jax.grad(lambda x: jax.lax.while_loop(lambda y: y < 9, lambda y: y * x, x))(2.0)",
            ("fatal", "uncaught-exception", "lax.scan"),
        ),
        "constants": (
            (
                "jax.config.update('jax_captured_constants_warn_bytes', 8)\n"
                "big = np.arange(99.0)\njax.jit(lambda x: x * big)(1.0)"
            ),
            ("degraded", "constants-captured", "as arguments"),
        ),
        "donation": (
            "jax.jit(jnp.sum, donate_argnums=0)(jnp.ones(3))",
            ("benign", "donation-unused", "Donate only"),
        ),
        "float64": ("jnp.ones(3, 'float64')", ("benign", "float64-truncated", "jax_enable_x64")),
    },
}
NAMED = [(library, name) for library, programs in PROGRAMS.items() for name in programs]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("programs")
    variables = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "CUDA_VISIBLE_DEVICES": "-1"}
    for library, programs in PROGRAMS.items():
        for name, (code, _) in programs.items():
            (made / f"{name}.py").write_text(code)
        files = [made / f"{name}.py" for name in programs]
        command = [sys.executable, "-u", "-c", RUN_EACH, IMPORTS[library], *files]
        subprocess.run(command, env=variables, check=True, capture_output=True, timeout=600)
    return made


@pytest.mark.parametrize(("library", "name"), NAMED)
def test_a_real_log_meets_its_rule_with_advice_for_its_framework(check, folder, library, name):
    verdict, rule, advised = PROGRAMS[library][name][1]
    log = folder / f"{name}.py.log"
    report = check(log)
    assert report.verdict == verdict, log.read_text()
    assert {"JAX": "TensorFlow", "TensorFlow": "JAX"}[library] not in report.log.environment
    finding = report.root_cause or report.findings[rules(report).index(rule)]
    assert (finding.rule, advised in finding.advice) == (rule, True), log.read_text()
    foreign = {"JAX": ("tf.", "TF_GPU", "TF_FORCE"), "TensorFlow": ("jax", "JAX")}[library]
    assert [word for word in foreign if word in finding.advice] == []


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("needs_constant", "needs_constant.py:2"),
        ("tracer", "tracer.py:1"),
        ("donated", "donated.py:3"),
    ],
)
def test_a_real_traceback_gives_the_users_line(check, folder, name, source):
    assert check(folder / f"{name}.py.log").root_cause.source == source
