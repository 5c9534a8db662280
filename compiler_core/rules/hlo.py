"""An uploaded module that XLA refuses, or gets wrong."""

from compiler_core.evidence import Event
from compiler_core.report import DOES_NOT_FIT_GPU, GPU_COMPILE_FAILED, Severity
from compiler_core.rules.logged.shared_tips import WITHOUT_XLA
from compiler_core.rules.rule import Rule
from compiler_core.rules.tips import Tip

_REPORT_IT = "The module is valid, so this is worth reporting to OpenXLA, with the module."

COMPILE_RULES = (
    Rule(
        id="hlo-cut-off",
        severity=Severity.FATAL,
        title="The module's text is truncated",
        meaning="A computation is opened and never closed. Loggers and terminals truncate long text, so "
        "the program that printed it may be fine.",
        advice="Let XLA write the module to a file, and upload that:\n\n"
        '    os.environ["XLA_FLAGS"] = "--xla_dump_to=dump"',
        on=(Event.HLO_SYNTAX_ERROR,),
        pattern=r"the text ends before the module does",
        example="Line 9, column 1: the text ends before the module does (expects instruction name)",
    ),
    Rule(
        id="hlo-syntax-error",
        severity=Severity.FATAL,
        title="XLA cannot parse the module",
        meaning="The text was edited or damaged, or it uses syntax that this version of XLA lacks.",
        advice="Fix the error at the marked position, or dump the module again.",
        on=(Event.HLO_SYNTAX_ERROR,),
        example="Line 7, column 19: expects opcode but sees: addd",
    ),
    Rule(
        id="hlo-parser-crash",
        severity=Severity.FATAL,
        title="The module crashes or hangs XLA's parser",
        meaning="The parser enforces some rules with assertions instead of error messages: parameters "
        "are numbered from 0 without gaps, a reshape keeps the number of elements, a tuple index is in "
        "range.",
        advice="Check those three, and whatever the message names.",
        on=(Event.HLO_PARSER_DIED,),
        example="XLA's parser ended its process with SIGABRT.",
    ),
    Rule(
        id="hlo-invalid",
        severity=Severity.FATAL,
        title="The module is not valid HLO",
        meaning="A shape or an attribute does not match its operands. If the message says that it failed "
        "after pipeline-start, the module was invalid before any pass ran. Any other name there is the "
        "pass that broke it.",
        advice="Fix the instruction that the message names. If a framework generated it, report the bug "
        "to that framework.",
        tips=(
            *WITHOUT_XLA,
            Tip(
                "A pass broke it, so this is a bug in XLA. Try a newer version, or switch off the pass "
                "that the message names with --xla_disable_hlo_passes in XLA_FLAGS.",
                if_says=r"Failed after",
                unless_says="Failed after pipeline-start",
            ),
        ),
        on=(Event.HLO_INVALID,),
        example="Expected instruction to have shape equal to f32[2], actual shape is f32[3]",
        logged=r"Expected instruction to have shape equal to|during context \[hlo verifier\]"
        r"|Seen floating point types of different precisions",
        logged_example="Internal: Expected instruction to have shape equal to s64[4], actual is s64[<=4]",
    ),
    Rule(
        id="padder-needs-size",
        severity=Severity.FATAL,
        title="dynamic_padder found a bounded dimension that has no run-time size",
        meaning="A shape can declare a bound, but only a parameter or set-dimension-size supplies the "
        "size. The StableHLO round trip makes such a shape static, so JAX does not show this failure.",
        advice="Give the instruction a static shape. If it must be bounded, take its size from the "
        "operand that it is combined with, with get-dimension-size and set-dimension-size.",
        on=(Event.HLO_PASS_FAILED, Event.HLO_COMPILER_DIED),
        pattern=r"Nothing gives a size to the bounded dimension",
        example="XLA's dynamic_padder pass fails at add.3.\n"
        "Nothing gives a size to the bounded dimension of broadcast.2 (f32[<=8]).",
    ),
    Rule(
        id="padder-failed",
        severity=Severity.FATAL,
        title="dynamic_padder cannot propagate a bounded dimension through an op",
        meaning="XLA compiles a bounded shape at its bound and masks the padding op by op. It has no "
        "padding rule for this use of this op.",
        advice="Pad the operand to its bound yourself before the op, and mask the result after it. Or "
        "compile once for each size.",
        on=(Event.HLO_PASS_FAILED,),
        pattern=r"^XLA's dynamic_padder pass fails",
        example="XLA's dynamic_padder pass fails at fft.1.",
        logged=r"Asked to propagate a dynamic dimension|Dynamic input unexpectedly found",
        logged_example="UNIMPLEMENTED: Asked to propagate a dynamic dimension from hlo c to hlo %fft",
    ),
    Rule(
        id="xla-pass-failed",
        severity=Severity.FATAL,
        title="An XLA pass fails on the module",
        meaning="Unlike Grappler, XLA does not continue after a failed pass, so nothing is compiled.",
        advice="If the message says that something is not supported, replace the instruction that it "
        "names. Otherwise report it to OpenXLA, with the module.",
        on=(Event.HLO_PASS_FAILED,),
        example="XLA's rng-expander pass fails at rng.1.",
    ),
    Rule(
        id="xla-compiler-crash",
        severity=Severity.FATAL,
        title="The module crashes XLA's compiler",
        meaning="A compiler should reject what it cannot handle. This crash ends the whole process.",
        advice=_REPORT_IT,
        on=(Event.HLO_COMPILER_DIED,),
        example="XLA crashes in its algsimp pass.",
    ),
    Rule(
        id="xla-no-code",
        severity=Severity.FATAL,
        title="XLA cannot generate code for the module on this device",
        meaning="Every pass succeeded, but the backend does not implement an op, or not for this type.",
        advice="Use another type for the op that the message names, or check the module on the device "
        "that it was written for (--device gpu).",
        on=(Event.HLO_CODE_NOT_MADE,),
        example="UNIMPLEMENTED: unsupported operand type C64 in op cbrt",
    ),
    Rule(
        id=GPU_COMPILE_FAILED,
        severity=Severity.FATAL,
        title="XLA cannot compile the program for this GPU",
        meaning="It compiles for the CPU. The GPU backend runs different passes, and its libraries "
        "support fewer types and shapes.",
        advice="Give the op that the message names another type or shape, or keep it on the CPU. If the "
        "message does not say that something is unsupported, report it to OpenXLA.",
        on=(Event.FAILS_ON_THE_GPU,),
        example="XLA's compile for the H100 fails in cudnn-vectorize-convolutions.",
    ),
    Rule(
        id=DOES_NOT_FIT_GPU,
        severity=Severity.FATAL,
        title="The program does not fit in this GPU's memory",
        meaning="XLA assigns every buffer when it compiles, and these add up to more memory than the GPU "
        "has.",
        advice="Use a smaller batch or sequence, or shard it over more GPUs. Recompute activations with "
        "jax.checkpoint or tf.recompute_grad. For attention, use a kernel that does not materialise all "
        'attention scores, such as jax.nn.dot_product_attention with implementation="cudnn".',
        tips=(
            Tip(
                "Shard the weights and the optimiser's state over more GPUs, or keep them in a "
                "lower-precision type. Donate the arguments that the step replaces, so that they are not "
                "held twice.",
                if_says="Most of it is arguments",
            ),
        ),
        on=(Event.DOES_NOT_FIT_THE_GPU,),
        example="It needs 257 GiB of memory, and the H100 has 80 GiB. Most of it is temporaries.",
    ),
)

RUN_RULES = (
    Rule(
        id="xla-wrong-result",
        severity=Severity.FATAL,
        title="XLA's optimisation changes the result",
        meaning="On the same inputs, the optimised and unoptimised results differ by more than rounding "
        "explains. XLA logs nothing about it.",
        advice=_REPORT_IT,
        on=(Event.HLO_WRONG_RESULT,),
        example="Result y differs from the unoptimised run by 0.6 (tolerance 5e-05).",
    ),
    Rule(
        id="xla-optimised-error",
        severity=Severity.FATAL,
        title="The module runs unoptimised, but fails when optimised",
        meaning="The same inputs run to completion with the optional passes off.",
        advice=_REPORT_IT,
        on=(Event.HLO_OPTIMISED_RUN_FAILED,),
        example="The optimised run ended its process with SIGSEGV.",
    ),
)
