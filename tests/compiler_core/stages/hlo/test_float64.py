"""A module against its rerun in float64, which shows a fault that the reference shares."""

import pytest

from compiler_core.sandbox import Job
from compiler_core.stages.differential import float64
from tests.support.hlo import MLP, module
from tests.support.reports import checks, rules

ON_A_SCALE = "x = f32[256] parameter(0); c = f32[] constant({}); cs = f32[256] broadcast(c), dimensions={{}};"
ILL_CONDITIONED = {
    "absorption": ON_A_SCALE.format("1e8")
    + "up = f32[256] add(x, cs); kept = f32[256] opt-barrier(up); y = f32[256] subtract(kept, cs)",
    "cancellation": ON_A_SCALE.format("1e6")
    + """far = f32[256] add(x, cs); t = f32[256] sqrt(far); o = f32[] constant(1000);
    os = f32[256] broadcast(o), dimensions={}; y = f32[256] subtract(os, t)""",
    "the sign of an edge filter on flat rows": """x = f32[64] parameter(0);
    taps = f32[3,3] constant({{1, 0, -1}, {2, 0, -2}, {1, 0, -1}}); k = f32[1,1,3,3] reshape(taps);
    rows = f32[1,1,64,64] broadcast(x), dimensions={2}; image = f32[1,1,64,64] opt-barrier(rows);
    d = f32[1,1,62,62] convolution(image, k), window={size=3x3}, dim_labels=bf01_oi01->bf01;
    y = f32[1,1,62,62] sign(d)""",
    "a Fourier transform and back": """x = f32[256] parameter(0);
    f = c64[129] fft(x), fft_type=RFFT, fft_length={256};
    back = f32[256] fft(f), fft_type=IRFFT, fft_length={256}; y = f32[256] subtract(back, x)""",
    "chaos": ON_A_SCALE.format("1e7") + "far = f32[256] multiply(x, cs); y = f32[256] sine(far)",
    "underflow": ON_A_SCALE.format("1e-30")
    + """a = f32[256] multiply(x, cs); b = f32[256] multiply(a, a); kept = f32[256] opt-barrier(b);
    d = f32[256] divide(kept, cs); y = f32[256] opt-barrier(d)""",
}


@pytest.mark.parametrize("body", ILL_CONDITIONED.values(), ids=ILL_CONDITIONED)
def test_a_module_that_is_far_from_float64_by_rounding_is_not_at_fault(check, monkeypatch, body):
    builds, real = [], Job.call

    def watched(job, task, arguments, *rest, **more):
        builds.append(arguments.get("build", {}))
        return real(job, task, arguments, *rest, **more)

    monkeypatch.setattr(Job, "call", watched)
    assert check(module(body)).verdict == "clean"
    assert any(build.get("narrowed") for build in builds)


@pytest.mark.parametrize("looks_like_noise", [False, True])
def test_a_fault_of_every_float32_run_is_found(check, monkeypatch, looks_like_noise):
    """It stands in for a wrong kernel. The known real one reads stray memory, so it need not repeat."""
    real = Job.call

    def with_a_wrong_tanh(job, task, arguments, *rest, **more):
        outcome = real(job, task, arguments, *rest, **more)
        if task == "read":
            # The float64 builds are made from this text, and the float32 ones from the StableHLO.
            text = outcome.folder / "portable.hlo"
            text.write_text(text.read_text().replace(" tanh(", " sine("))
        elif looks_like_noise and task == "run" and arguments["build"]["form"] != "widened":
            # Stray memory may be the same in the reference's repeat, and differ in the other runs.
            is_a_repeat = arguments["reference"] and not arguments["nudge_ulps"]
            for distance in (
                outcome.observed["distances"] if outcome.observed and not is_a_repeat else ()
            ):
                distance.update(error=1.0, finite_error=1.0)
        return outcome

    monkeypatch.setattr(Job, "call", with_a_wrong_tanh)
    report = check(MLP)
    assert (report.verdict, rules(report)) == ("fatal", ["wrong-in-float32"])
    assert [(row.status, row.note) for row in checks(report)] == [
        ("differs", "It differs from float64.")
    ]


def test_the_report_says_when_a_module_cannot_run_in_float64(check):
    bits = "x = f32[4] parameter(0); i = s32[4] bitcast-convert(x); y = f32[4] convert(i)"
    assert float64.NOT_RUN in check(module(bits)).modules[0].notes
    assert float64.NOT_RUN not in check(MLP).modules[0].notes
