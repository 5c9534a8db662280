"""Rules for modules with bounded dynamic dimensions, such as the first of f32[<=20,2].

XLA pads such a dimension to its bound, and tracks the real size separately.
"""

from compiler_core import phrases
from compiler_core.evidence import Event
from compiler_core.report import Severity
from compiler_core.rules.rule import Rule

_AVOID_IT = (
    "This is a bug in the XLA version that this report names, so try a later version. Or compile once "
    "for each size, or pad to the bound yourself and mask."
)

# The catalogue ranks these wrong results above the run-time failures of RUN_RULES.
RESULT_RULES = (
    Rule(
        id="padding-leak",
        severity=Severity.FATAL,
        title="A result depends on the padding",
        meaning="Two runs that differ only beyond the real size gave different results. In real use that "
        "memory is uninitialised.",
        advice="Keep indices, slices and windows below the real size: clamp them with "
        "get-dimension-size, or mask the operand before the op that reads past it.",
        on=(Event.PADDING_LEAK,),
        example="Result g depends on what lies in the padding.",
    ),
    Rule(
        id="wrong-result-size",
        severity=Severity.FATAL,
        title="A bounded result has the wrong size",
        meaning="The same module, built with static shapes for this size, returns a different shape.",
        advice=_AVOID_IT,
        on=(Event.WRONG_RESULT_SIZE,),
        example="Result g comes back with the wrong size.",
    ),
    Rule(
        id="wrong-bounded-result",
        severity=Severity.FATAL,
        title="A result is wrong at a size below the bound",
        meaning="The same module, built with static shapes for this size, returns different values.",
        advice="A reduce fills the padding with its initial value, so that must be the identity, such as "
        f"0 for a sum. If it is: {phrases.lower_first(_AVOID_IT)}",
        on=(Event.BOUNDED_RESULT_DIFFERS,),
        example="Result g differs from that of a static build.",
    ),
)

RUN_RULES = (
    Rule(
        id="bounded-run-failed",
        severity=Severity.FATAL,
        title="The module fails at a size within its bounds",
        meaning="The same module, built with static shapes for this size, runs.",
        advice=_AVOID_IT,
        on=(Event.BOUNDED_RUN_FAILED,),
        example="The module fails at a size within its bounds.",
    ),
    Rule(
        id="dynamic-parameter",
        severity=Severity.FATAL,
        title="The runtime rejects a bounded parameter",
        meaning="A bounded buffer holds its data padded to the bound, followed by four bytes for the "
        "size of each dimension. This runtime cannot take one as an argument, whatever the module does "
        "with it.",
        advice="Make the parameter static at its bound, pass the size as an s32 scalar, and combine them "
        "inside the module with set-dimension-size. In a framework, keep the op that produces the "
        "bounded tensor, such as nonzero, in the same compiled step as its uses. Or pad to the bound and "
        "pass a mask.",
        on=(Event.BOUNDED_PARAMETER_REJECTED,),
        example="Parameter x is f32[<=20,2]: 160 bytes of data at its bound, and 8 for the sizes.",
        logged=r"expected parameter \d+ of size \d+ (?:\S*<=\S* )?but got buffer with incompatible"
        r"|Custom call target PadToStatic is not implemented",
        logged_example="expected parameter 4 of size 160 but got buffer with incompatible size 168",
    ),
    Rule(
        id="sourceless-dimension",
        severity=Severity.HAZARD,
        title="Nothing sets the run-time size of a bounded dimension",
        meaning="Here XLA uses its bound as its size. Where it is combined with a dimension whose real "
        "size is smaller, dynamic_padder can fail on the module as written, as PyTorch/XLA and "
        "TensorFlow compile it.",
        advice="Give the instruction a static shape, or set its size with set-dimension-size.",
        on=(Event.SOURCELESS_DIMENSION,),
        example="Nothing gives a size to the bounded dimension of broadcast.2 (f32[<=8]).",
    ),
)
