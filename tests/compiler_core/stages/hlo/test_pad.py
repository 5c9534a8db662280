import numpy as np
import pytest

from compiler_core.errors import EngineUnavailable
from tests.support.hlo import IS_OLD_JAX, module
from tests.support.reports import assert_verified, rules, stage

SUMMED = module(
    """x = f32[<=20,2] parameter(0); zero = f32[] constant(0);
    s = f32[2] reduce(x, zero), dimensions={0}, to_apply=sum"""
)
# As PyTorch/XLA writes a ReLU.
SOURCELESS = module(
    """x = f32[<=8] parameter(0); zero = f32[] constant(0);
    zeros = f32[<=8] broadcast(zero), dimensions={}; relu = f32[<=8] maximum(x, zeros)"""
)
LOOP = """
more { p = (s32[], f32[<=8]) parameter(0)  i = s32[] get-tuple-element(p), index=0
  n = s32[] constant(3)  ROOT l = pred[] compare(i, n), direction=LT }
twice { q = (s32[], f32[<=8]) parameter(0)  j = s32[] get-tuple-element(q), index=0
  v = f32[<=8] get-tuple-element(q), index=1  o = s32[] constant(1)  k = s32[] add(j, o)
  d = f32[<=8] add(v, v)  ROOT u = (s32[], f32[<=8]) tuple(k, d) }"""

PLUS = "plus { a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = s32[] add(a, b) }"
COUNTED = """x = f32[8] parameter(0); z = f32[] constant(0); zs = f32[8] broadcast(z), dimensions={};
    p = pred[8] compare(x, zs), direction=GT; ones = s32[8] convert(p); none = s32[] constant(0);
    n = s32[] reduce(ones, none), dimensions={0}, to_apply=plus;
    y = f32[<=8] set-dimension-size(x, n), dimensions={0}"""
GATHERED = """g = f32[3] gather(y, i), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0},
    index_vector_dim=1, slice_sizes={1}"""


def size_runs(report):
    return {run.label: (run.status, run.shapes) for run in report.modules[0].size_runs}


def test_a_bounded_parameter_is_explained_and_its_results_are_checked(check):
    report = check(SUMMED)
    assert (report.verdict, rules(report)) == ("fatal", ["dynamic-parameter"])
    for words in ("f32[<=20,2]", "160 bytes", "168 in all", "right at all 4 sizes"):
        assert words in report.root_cause.message
    assert "set-dimension-size" in report.root_cause.advice
    assert size_runs(report) == {f"x dim 0 = {n}": ("match", [[2]]) for n in (20, 10, 1, 0)}
    [found] = report.modules
    assert [(v.name, v.data_bytes, v.metadata_bytes) for v in found.bounded] == [("x", 160, 8)]
    assert any("PadToStatic" in line for line in found.padder_inserted)
    assert {
        p.route for p in report.passes if (p.name, p.status) == ("dynamic_padder", "changed")
    } == {
        "stablehlo",
        "as-written",
    }


def test_the_workaround_in_the_advice_is_clean(check):
    report = check(
        SUMMED.replace(
            "x = f32[<=20,2] parameter(0)",
            "p = f32[20,2] parameter(0)\n n = s32[] parameter(1)\n"
            "x = f32[<=20,2] set-dimension-size(p, n), dimensions={0}",
        )
    )
    assert_verified(report)
    assert list(size_runs(report)) == ["n = 20", "n = 10", "n = 1", "n = 0"]


def test_independent_dimensions_vary_alone_and_tied_ones_together(check):
    report = check(
        module(
            """t = (f32[<=6,<=4], f32[<=4,<=5]) parameter(0); x = f32[<=6,<=4] get-tuple-element(t), index=0;
            y = f32[<=4,<=5] get-tuple-element(t), index=1;
            d = f32[<=6,<=5] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}"""
        )
    )
    runs = size_runs(report)
    assert {status for status, _ in runs.values()} == {"match"}
    assert runs["t{0} dim 0 = 1, t{0} dim 1 = 4, t{1} dim 1 = 5"][1] == [[1, 5]]
    assert runs["t{0} dim 0 = 6, t{0} dim 1 = 0, t{1} dim 1 = 5"][1] == [[6, 5]]


@pytest.mark.parametrize(
    ("rest", "helpers", "halved"),
    [
        ("y = f32[<=16] concatenate(x, x), dimensions={0}", "", [8]),
        ("z = f32[] constant(0); y = f32[<=11] pad(x, z), padding=1_2", "", [7]),
        ("y = f32[<=4,2] reshape(x)", "", [2, 2]),
        ("y = f32[<=6] slice(x), slice={[2:8]}", "", [2]),
        ("y = f32[<=8] reverse(x), dimensions={0}", "", [4]),
        ("b = f32[<=8,<=8] dot(x, x); y = f32[<=8,<=8] reshape(b)", "", [4, 4]),
        (
            "u = f32[2] parameter(1); i = s32[] parameter(2); y = f32[<=8] dynamic-update-slice(x, u, i)",
            "",
            [4],
        ),
        (
            """i = s32[3] parameter(1); y = f32[3] gather(x, i), offset_dims={}, collapsed_slice_dims={0},
            start_index_map={0}, index_vector_dim=1, slice_sizes={1}""",
            "",
            [3],
        ),
        (
            """z = s32[] constant(0); t = (s32[], f32[<=8]) tuple(z, x);
            w = (s32[], f32[<=8]) while(t), condition=more, body=twice;
            y = f32[<=8] get-tuple-element(w), index=1""",
            LOOP,
            [4],
        ),
    ],
)
def test_a_sound_module_matches_its_static_build_below_the_bound(check, rest, helpers, halved):
    report = check(module(f"x = f32[<=8] parameter(0); {rest}", helpers))
    assert rules(report) == ["dynamic-parameter"]
    assert size_runs(report)["x dim 0 = 4"] == ("match", [halved])


def test_a_size_that_comes_from_the_data_is_varied_through_the_data(check):
    report = check(module(COUNTED, PLUS))
    assert_verified(report)
    assert {shapes[0][0] for _, shapes in size_runs(report).values()} >= {0, 1, 4, 8}


def test_a_size_of_ours_that_exceeds_the_bound_is_not_blamed_on_the_module(check):
    report = check(
        module(
            """x = f32[8] parameter(0); n = s32[] parameter(1); k = s32[] add(n, n);
            y = f32[<=8] set-dimension-size(x, k), dimensions={0}"""
        )
    )
    assert_verified(report)
    assert [status for status, _ in size_runs(report).values()] == ["not run", *["match"] * 3]


def test_reading_past_the_size_is_a_padding_leak(check):
    report = check(
        module(
            """x = f32[<=8] parameter(0); i = s32[1] constant({6}); y = f32[1] gather(x, i), offset_dims={},
            collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1}"""
        )
    )
    assert rules(report) == ["padding-leak", "dynamic-parameter"]
    assert (report.root_cause.nodes, report.root_cause.basis) == (["y"], "verified")
    assert [status for status, _ in size_runs(report).values()] == [
        "match",
        "leak",
        "leak",
        "not run",
    ]
    assert "wrong at 2 of 3 sizes" in report.findings[1].message


def test_a_padded_window_has_the_wrong_size_only_on_the_older_xla(check):
    report = check(
        module(
            """x = f32[<=8] parameter(0); z = f32[] constant(0);
            y = f32[<=8] reduce-window(x, z), window={size=3 pad=1_1}, to_apply=sum"""
        )
    )
    assert rules(report) == ["wrong-result-size"] * IS_OLD_JAX + ["dynamic-parameter"]
    assert report.root_cause.pass_name == ("dynamic_padder" if IS_OLD_JAX else None)


def test_padding_that_is_summed_with_the_initial_value_is_a_wrong_result(check):
    assert rules(check(SUMMED.replace("constant(0)", "constant(1)")))[0] == "wrong-bounded-result"


def test_an_op_that_the_padder_lacks_is_one_finding_for_both_routes(check):
    report = check(
        module("x = c64[<=8] parameter(0); y = c64[<=8] fft(x), fft_type=FFT, fft_length={8}")
    )
    [finding] = report.findings
    assert (finding.rule, finding.pass_name, finding.nodes, finding.op) == (
        "padder-failed",
        "dynamic_padder",
        ["y"],
        "fft",
    )
    assert [(p.route, p.severity) for p in report.passes if p.status == "failed"] == [
        ("stablehlo", "fatal"),
        ("as-written", "fatal"),
    ]
    assert stage(report, "pad").status == "skipped"


def test_a_padder_failure_that_the_route_hides_is_found_as_written(check):
    report = check(SOURCELESS)
    assert rules(report) == ["padder-needs-size", "dynamic-parameter"]
    assert report.root_cause.nodes == ["relu", "zeros"]
    assert [p.route for p in report.passes if p.status == "failed"] == ["as-written"]
    assert any("hide a fault: zeros" in change for change in report.modules[0].route_changes)


def test_without_tensorflow_the_report_says_so_and_flags_the_hazard(check, engine, monkeypatch):
    def missing():
        raise EngineUnavailable

    monkeypatch.setattr(engine, "versions", missing)
    report = check(SOURCELESS)
    assert rules(report) == ["dynamic-parameter", "sourceless-dimension"]
    assert report.modules[0].as_written.startswith("Not run")


def test_padding_that_the_module_makes_itself_is_poisoned_too(check):
    report = check(
        module(
            """p = f32[8] parameter(0); n = s32[] parameter(1); i = s32[] constant(5);
            x = f32[<=8] set-dimension-size(p, n), dimensions={0};
            y = f32[1] dynamic-slice(x, i), dynamic_slice_sizes={1}"""
        )
    )
    assert rules(report) == ["padding-leak"]


def test_an_index_of_ours_beyond_a_computed_size_is_no_leak(check):
    assert_verified(check(module(f"{COUNTED}; i = s32[3] parameter(1); {GATHERED}", PLUS)))


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"i": [5, 6, 7]}, []),
        ({"n": 2}, []),
        ({"i": [5, 6, 7], "n": 2, "x": [1] * 8}, ["padding-leak"]),
    ],
)
def test_an_index_beyond_a_size_is_a_leak_only_if_both_are_the_owners(
    check, tmp_path, given, found
):
    np.savez(tmp_path / "in.npz", **given)
    body = f"""x = f32[8] parameter(0); n = s32[] parameter(1); i = s32[3] parameter(2);
        y = f32[<=8] set-dimension-size(x, n), dimensions={{0}}; {GATHERED}"""
    assert rules(check(module(body), inputs=tmp_path / "in.npz")) == found


@pytest.mark.parametrize(
    ("last", "found"),
    [
        ("y = f32[<=8] negate(x)", []),
        (
            "i = s32[] constant(5); y = f32[1] dynamic-slice(x, i), dynamic_slice_sizes={1}",
            ["sizes-not-run"],
        ),
    ],
    ids=["sound", "reads its padding"],
)
def test_without_a_static_build_the_padding_is_still_poisoned(check, last, found):
    helpers = """same { v = f32[<=8] parameter(0)  ROOT w = f32[<=8] negate(v) }
    two { u = f32[<=8] parameter(0)  k = s32[] constant(2)  whole = f32[8] iota(), iota_dimension=0
      ROOT t = f32[<=8] set-dimension-size(whole, k), dimensions={0} }"""
    shape = "f32[1]" if found else "f32[<=8]"
    body = f"""p = f32[8] parameter(0); n = s32[] parameter(1); which = pred[] parameter(2);
        x = f32[<=8] set-dimension-size(p, n), dimensions={{0}};
        c = f32[<=8] conditional(which, x, x), true_computation=same, false_computation=two;
        {last}; both = (f32[<=8], {shape}) tuple(c, y)"""
    report = check(module(body, helpers))
    assert rules(report) == found
    assert size_runs(report)["n = 4"][0] == ("not tested" if found else "no leak")


def test_padding_that_was_never_poisoned_is_not_said_to_be_sound(check):
    helpers = """cut { v = f32[8] parameter(0)  head = f32[1] slice(v), slice={[0:1]}
      one = f32[] reshape(head)  signed = s32[] convert(one)  k = s32[] abs(signed)
      ROOT t = f32[<=8] set-dimension-size(v, k), dimensions={0} }"""
    body = """x = f32[8] parameter(0); which = s32[] constant(0);
        c = f32[<=8] conditional(which, x), branch_computations={cut}"""
    report = check(module(body, helpers))
    assert (report.verdict, rules(report)) == ("inconclusive", ["sizes-not-run"])
    assert "could not be checked" in stage(report, "pad").reason


def test_a_bound_that_does_not_fit_in_memory_is_not_the_modules_fault(check):
    report = check(
        module(
            """p = f32[2000000] parameter(0); n = s32[] constant(2);
            x = f32[<=2000000] set-dimension-size(p, n), dimensions={0};
            y = f32[<=2000000,<=2000000] dot(x, x)"""
        )
    )
    assert rules(report) == ["module-too-large"]


def test_a_coarse_result_does_not_excuse_a_wrong_one_beside_it(check):
    body = """x = f32[<=20,2] parameter(0); start = f32[] constant(1e-3); low = bf16[<=20,2] convert(x);
        s = f32[2] reduce(x, start), dimensions={0}, to_apply=sum;
        both = (bf16[<=20,2], f32[2]) tuple(low, s)"""
    assert rules(check(module(body)))[0] == "wrong-bounded-result"


def test_a_size_at_which_every_value_is_nan_is_not_called_a_match(check):
    report = check(
        module(
            """x = f32[8] parameter(0); n = s32[] parameter(1);
            y = f32[<=8] set-dimension-size(x, n), dimensions={0}; zero = f32[] constant(0);
            s = f32[] reduce(y, zero), dimensions={0}, to_apply=sum; count = f32[] convert(n);
            mean = f32[] divide(s, count)"""
        )
    )
    statuses = {label: status for label, (status, _) in size_runs(report).items()}
    assert statuses == {"n = 8": "match", "n = 4": "match", "n = 1": "match", "n = 0": "no leak"}
    assert report.verdict == "clean"
    assert "at 1 of them the values could not be compared" in stage(report, "pad").reason
