"""What running the graph both ways showed."""

from compiler_core.evidence import Event
from compiler_core.report import Severity
from compiler_core.rules.rule import Rule

_REPORT_IT = "The graph is right without optimisation, so this is worth reporting to TensorFlow."

RULES = (
    Rule(
        id="wrong-result",
        severity=Severity.FATAL,
        title="Optimisation changes the result",
        meaning="On the same inputs, the optimised graph is further from the unoptimised one than "
        "rounding or randomness explains. TensorFlow logs nothing about it.",
        advice=_REPORT_IT,
        on=(Event.WRONG_RESULT,),
        example="Output 'y' differs from the baseline by 0.6 (tolerance 5e-05).",
    ),
    Rule(
        id="optimised-crash",
        severity=Severity.FATAL,
        title="The optimised graph crashes the process",
        meaning="The same inputs run to the end with every optimisation off.",
        advice=_REPORT_IT,
        on=(Event.OPTIMISED_CRASH,),
        example="The baseline ran, but the optimised run ended its process with SIGSEGV.",
    ),
    Rule(
        id="optimised-error",
        severity=Severity.FATAL,
        title="The graph runs unoptimised, but fails in this mode",
        meaning="The node that the message names may only be where an earlier rewrite shows.",
        advice=_REPORT_IT,
        on=(Event.OPTIMISED_ERROR,),
        example="INVALID_ARGUMENT: ScanOp: Expected scan axis in the range [-2, 2), but got 2",
    ),
    Rule(
        id="graph-error",
        severity=Severity.FATAL,
        title="The graph fails even with every optimisation off",
        meaning="Nothing that Graphtriage made up reaches the node that fails. No pass is to blame.",
        advice="Fix the op that the message names, or the inputs that you gave.",
        on=(Event.BASELINE_ERROR,),
        pattern=r"(?m)^INVALID_ARGUMENT",
        example="INVALID_ARGUMENT: indices[0] = 9 is not in [0, 4)",
    ),
    Rule(
        id="baseline-error",
        severity=Severity.UNKNOWN,
        title="The graph did not run here, even with every optimisation off",
        meaning="It seems to need something that your program sets up before it runs the graph.",
        advice="Export a SavedModel, which carries its own set-up, or feed the tensor that comes "
        "after the node that fails (--input NAME=SHAPE).",
        on=(Event.BASELINE_ERROR, Event.SETUP_ERROR),
        example="FAILED_PRECONDITION: Table not initialized.",
    ),
    Rule(
        id="unordered-variable",
        severity=Severity.UNKNOWN,
        title="Results differ, but the graph allows more than one",
        meaning="A variable may be read before or after it is written, and optimisation can change "
        "which. That hides whether a pass is at fault.",
        advice="Order the read and the write with tf.control_dependencies, or fetch them in separate runs.",
        on=(Event.DIFFERENCE_IN_A_RACE,),
        example="'y' differs, but the graph does not order the uses of variable 'w'.",
    ),
    Rule(
        id="unexplained-difference",
        severity=Severity.UNKNOWN,
        title="Results differ, and an innocent cause could not be ruled out",
        meaning="It may be a fault, or it may be randomness, rounding or undefined arithmetic.",
        advice="Give real inputs (--inputs F.npz), feed the output of a random op in its place "
        "(--input NAME=SHAPE), or allow more time (--timeout SECONDS).",
        on=(Event.DIFFERENCE_UNSETTLED,),
        example="'y' differs from the baseline. It depends on RandomShuffle, which need not repeat exactly.",
    ),
    Rule(
        id="devices-differ",
        severity=Severity.UNKNOWN,
        title="The GPU and the CPU give different results",
        meaning="TF32 was off, and switching optimisation off did not help. It may be a "
        "fault in a kernel, or an op that the two define differently, such as a cast that overflows.",
        advice="Give real inputs (--inputs F.npz). If it stays, fetch earlier tensors "
        "(--output NAME) to find the op where it starts.",
        on=(Event.DEVICES_DIFFER,),
        example="On the GPU, 'y' is not what it is on the CPU.",
    ),
    Rule(
        id="rounding-sensitive",
        severity=Severity.BENIGN,
        title="Some results are very sensitive to rounding",
        meaning="Moving the inputs and weights by a few units in the last place moves the baseline "
        "as far as optimisation does. That is the graph's conditioning, not a miscompile.",
        advice="Nothing needs to change. Real weights and inputs may allow a sharper comparison.",
        on=(Event.DIFFERENCE_IN_THE_NOISE,),
        example="Over the tolerance, but within what rounding alone does to the baseline: 'y'.",
    ),
)
