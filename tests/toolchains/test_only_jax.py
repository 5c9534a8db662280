from importlib.metadata import version
from pathlib import Path

import pytest

from compiler_core.errors import RefusedInput
from compiler_core.pipeline import diagnose

pytestmark = pytest.mark.toolchains

WINDOW = Path(__file__).with_name("bounded_window.hlo")
SOURCELESS = """
HloModule m
ENTRY e {
  x = f32[<=4] parameter(0)
  one = f32[] constant(1)
  ones = f32[<=4] broadcast(one), dimensions={}
  ROOT y = f32[<=4] add(x, ones)
}
"""


@pytest.mark.skipif(version("jax") != "0.10.2", reason="only Python 3.11 installs jax 0.10.2")
def test_a_bounded_window_has_the_wrong_size_on_the_older_jax(check):
    assert "wrong-result-size" in {finding.rule for finding in check(WINDOW).findings}


def test_the_newer_jax_gets_the_size_right(only_jax):
    report = diagnose(WINDOW, engine=only_jax)
    assert report.toolchain["jax"] == "0.12.1"
    assert "wrong-result-size" not in {finding.rule for finding in report.findings}
    assert {stage.name: stage.status for stage in report.stages}["pad"] == "ok"


def test_the_route_through_tensorflow_is_skipped_with_its_reason(only_jax, tmp_path):
    (tmp_path / "m.hlo").write_text(SOURCELESS)
    report = diagnose(tmp_path / "m.hlo", engine=only_jax)
    assert report.modules[0].as_written == "Not run: this toolchain has no TensorFlow."
    assert "tensorflow" not in report.toolchain


def test_a_graph_is_refused(only_jax):
    with pytest.raises(RefusedInput, match="cannot check a TensorFlow graph: it lacks tensorflow"):
        diagnose(WINDOW.with_name("lazy_variables.pbtxt"), engine=only_jax)
