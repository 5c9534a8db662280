import pytest

from compiler_core.errors import RefusedInput
from compiler_core.stages.hlo import load
from tests.support.hlo import IS_OLD_JAX, MLP, module, proto
from tests.support.reports import assert_verified, rules, stage


def test_a_syntax_error_shows_its_line_and_column_in_the_upload(check):
    text = "A log line\nand another\n" + MLP.replace("tanh(", "tanhh(")
    report = check(text)
    number, line = next((n, line) for n, line in enumerate(text.splitlines(), 1) if "tanhh" in line)
    cause = report.root_cause
    assert (cause.rule, cause.lines, cause.column) == (
        "hlo-syntax-error",
        [number],
        line.index("tanhh") + 1,
    )
    assert cause.message.splitlines()[1:] == [line, " " * line.index("tanhh") + "^"]
    assert stage(report, "compile").status == "failed"


def test_text_that_is_cut_off_is_called_that(check):
    assert rules(check(MLP[:-30])) == ["hlo-cut-off"]


def test_a_proto_that_is_cut_off_is_refused(check, tmp_path):
    (tmp_path / "cut").write_bytes(proto(MLP)[:300])
    with pytest.raises(RefusedInput, match="XLA module is cut off"):
        check(tmp_path / "cut")


def test_a_syntax_error_in_stablehlo_has_a_line_too(check):
    report = check(
        "module {\n  func.func @main(%x: tensor<f32>) -> tensor<f32> {\n    return %y : tensor<f32>\n  }\n}\n"
    )
    assert (report.root_cause.rule, report.root_cause.lines) == ("hlo-syntax-error", [3])


@pytest.mark.parametrize(
    "last",
    [
        "y = f32[3] add(x, x)",
        "y = s32[4] negate(x)",
        "y = f32[4] reverse(x), dimensions={3}",
        "y = f32[4] get-tuple-element(x), index=0",
    ],
)
def test_an_invalid_module_names_the_instruction_and_no_pass(check, last):
    cause = check(module(f"x = f32[4] parameter(0); {last}")).root_cause
    assert (cause.rule, cause.nodes, cause.pass_name) == ("hlo-invalid", ["y"], None)


def test_a_header_that_the_route_would_drop_is_still_checked(check):
    header = ", entry_computation_layout={(f32[5]{0})->f32[4]{0}}"
    assert rules(check(module("x = f32[4] parameter(0); y = f32[4] sine(x)", header=header))) == [
        "hlo-invalid"
    ]


@pytest.mark.parametrize(
    "body",
    [
        "x = f32[4] parameter(0); z = f32[4] parameter(2); y = f32[4] add(x, z)",
        f"x = {'(' * 100_000}f32[]{')' * 100_000} parameter(0)",
    ],
    ids=["parameter gap", "deep tuple"],
)
def test_a_module_that_kills_the_parser_is_a_finding_and_the_next_works(check, body):
    report = check(module(body) + MLP)
    assert rules(report) == ["hlo-parser-crash"]
    assert [found.verdict for found in report.modules] == ["fatal", "clean"]
    assert_verified(check(MLP))


def test_a_module_that_hangs_the_parser_is_stopped(check, monkeypatch):
    monkeypatch.setattr(load, "PARSE_SECONDS", 3)
    report = check(module("x = (f32[2], f32[2]) parameter(0); y = get-tuple-element(x), index=5"))
    assert report.verdict == "fatal"


def test_a_loop_that_never_ends_keeps_its_passes_and_spares_other_modules(check):
    helpers = """
    always { p = s32[] parameter(0)  z = s32[] constant(0)  ROOT c = pred[] compare(p, z), direction=GE }
    again { q = s32[] parameter(0)  ROOT n = s32[] popcnt(q) }"""
    endless = module(
        "x = s32[] parameter(0); y = s32[] while(x), condition=always, body=again", helpers
    )
    report = check(endless + MLP + "\n" * 500, timeout=18)
    assert rules(report) == ["time-limit"]
    assert [found.verdict for found in report.modules] == ["inconclusive", "clean"]
    assert {p.module for p in report.passes} == {"m", "mlp"}


@pytest.mark.skipif(not IS_OLD_JAX, reason="The later jaxlib parses all that TensorFlow does.")
def test_syntax_that_only_another_xla_knows_is_not_called_an_error(check):
    text = module(
        "x = f32[2] parameter(0); y = pred[2] compare(x, x), direction=GT, order=/* spaced */TOTAL"
    )
    assert rules(check(text)) == ["module-not-decoded"]
