"""The types of a report, which is the result of checking one upload. Start at `Report`.

The JSON form is a contract: add fields, never change them. Three terms recur:

A snapshot is a graph, a module or a piece of a log, stored outside the report as JSON. A field with
`snapshot` in its name holds the SHA-256 of that JSON, or is empty if there is none.

The reference is the unoptimised run that the optimised results are compared with.

A field named `module` holds a `Module.name`. It is empty if the upload is a single graph.
"""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct, field
from msgspec.structs import replace

if sys.version_info >= (3, 11):
    from enum import StrEnum
else:
    from backports.strenum import StrEnum

SCHEMA = 1
STAGE_NAMES = ("compile", "cluster", "pad", "execute")
EAGER_OPS = "(eager JAX ops)"  # The `Compiles.function` under which those are counted together.
AGAINST_THE_CPU = "against the CPU"  # A kind of `OutputCheck`.
# Rule ids that code outside the rules asks for.
DOES_NOT_FIT_GPU, GPU_COMPILE_FAILED = "does-not-fit-gpu", "gpu-compile-failed"
NOT_COMPILED_FOR_GPU = "not-compiled-for-gpu"
OVER_BUDGET, BUDGET_NOT_CHECKED = "over-budget", "budget-not-checked"
SLOWER_WITH_XLA = "slower-with-xla"
FAILURES_TO_READ = (
    *("frozen-ref-variable", "invalid-graph"),
    *("hlo-cut-off", "hlo-syntax-error", "hlo-parser-crash"),
)


class Severity(StrEnum):
    """How serious a finding is. The members are in ascending order."""

    BENIGN = "benign"  # Noise. Results are unaffected.
    HAZARD = "hazard"  # It works here, but would fail in a setting that the finding names.
    UNKNOWN = "unknown"  # Something could not be checked.
    DEGRADED = "degraded"  # The results are right, but speed or a device was lost.
    FATAL = "fatal"  # It fails, or its results are wrong.

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


def can_be_reduced(rule: str, severity: str) -> bool:
    """True for a fatal finding, and for a hazard that lies in what particular ops compute."""
    return (
        severity == Severity.FATAL and rule not in (DOES_NOT_FIT_GPU, *FAILURES_TO_READ)
    ) or rule in (
        "check-dropped",
        "differs-on-edge-values",
        "differs-on-special-values",
        "nan-hidden",
        "non-finite-result",
    )


class Verdict(StrEnum):
    """The worst severity among the findings: `clean` if none, and `inconclusive` for `unknown`."""

    CLEAN = "clean"
    BENIGN = "benign"
    HAZARD = "hazard"
    INCONCLUSIVE = "inconclusive"
    DEGRADED = "degraded"
    FATAL = "fatal"

    @classmethod
    def of(cls, severities: Iterable[Severity]) -> Verdict:
        worst = max(severities, key=lambda severity: severity.rank, default=None)
        if worst is None:
            return cls.CLEAN
        return cls.INCONCLUSIVE if worst is Severity.UNKNOWN else cls(worst.value)

    @property
    def is_harmless(self) -> bool:
        return self in (Verdict.CLEAN, Verdict.BENIGN)


class Basis(StrEnum):
    """How a finding was established."""

    VERIFIED = "verified"  # Executions were compared.
    OBSERVED = "observed"  # An engine reported it in this run.
    RULE = "rule"  # It was inferred from the graph's structure or from a log message.


class Mode(StrEnum):
    """How the user runs the graph, and so which optimisations are checked."""

    GRAPPLER = "grappler"  # Grappler, with XLA only where the graph asks for it.
    AUTO_CLUSTER = "auto-cluster"  # Grappler, then XLA on the parts that it can compile.
    JIT = "jit"  # XLA on the whole graph, as with jit_compile=True.


class StageStatus(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"


class PassStatus(StrEnum):
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    FAILED = "failed"
    UNKNOWN = "unknown"  # The pass logged nothing, and replaying it was inconclusive.


class Route(StrEnum):
    """How the passes of an uploaded XLA module or log were observed."""

    STABLEHLO = "stablehlo"  # They ran here in jaxlib, which takes the module as StableHLO.
    AS_WRITTEN = "as-written"  # They ran here on the unconverted HLO, in TensorFlow's XLA.
    RECORDED = "recorded"  # They ran on the user's machine, and were read from the dump.
    LOG = "log"  # They ran on the user's machine, and the log shows that they failed.


class Role(StrEnum):
    """What a file of the upload was used as."""

    MODEL = "model"
    LOG = "log"
    INPUTS = "inputs"
    IGNORED = "ignored"


class Outcome(StrEnum):
    """How a logged run, or one of its processes, ended."""

    FINISHED = "finished"
    FAILED = "failed"
    KILLED = "killed"  # It was stopped from outside.
    CUT_OFF = "cut-off"  # The log does not show its end.


class Input(Struct):
    """The uploaded file or folder as a whole."""

    name: str
    kind: str  # A format such as "graphdef", "capture" or "log", or "models" for several.
    sha256: str
    size: int = 0  # In bytes.
    is_folder: bool = False


class File(Struct):
    """One file of an upload, and what was done with it."""

    path: str
    role: Role
    reason: str = ""
    matters: bool = False  # True if it was ignored but could have changed the verdict.


class Stage(Struct):
    """The outcome of one of the stages in STAGE_NAMES."""

    name: str
    status: StageStatus
    reason: str = ""  # What the stage found, or why it was skipped.
    seconds: float = 0.0
    module: str = ""


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_CHECKED = "not-checked"  # Also if it was undecided, or reached only part of the upload.


class Check(Struct):
    """One question that a run can answer, such as whether optimisation keeps the results."""

    # "results", "non-finite", "edge-values" or "special-values". Also "speed" for a graph, "devices" on
    # a GPU, "virtual-gpu" with one, and "recompiles" where compiles were recorded.
    name: str
    status: CheckStatus
    reason: str = ""  # What was shown and on which values, or why nothing was.

    @property
    def label(self) -> str:
        """Returns the status in plain words."""
        return self.status.replace("-", " ")


class Cluster(Struct):
    """An XLA cluster of a TensorFlow graph, or a fusion of an XLA module."""

    name: str
    nodes: list[str]
    module: str = ""
    kind: str = ""  # Only for a fusion: its fusion kind.
    shape: str = ""  # Only for a fusion: the shape of its result.
    snapshot: str = ""  # Only from auto-clustering: the graph as it was clustered.


class Unclustered(Struct):
    """A TensorFlow node that is in no XLA cluster, with the reason."""

    node: str
    op: str
    reason: str
    module: str = ""
    snapshot: str = ""  # As in `Cluster`.


class Boundary(Struct):
    """Why auto-clustering did not merge two clusters, or a cluster and a node that XLA could compile."""

    before: str  # A cluster's name, or empty for a node outside every cluster.
    after: str
    from_node: str
    to_node: str
    reason: str
    through: list[str] = []  # The unclustered nodes on the way from one to the other.
    module: str = ""


class PassOutcome(Struct, kw_only=True):
    """One execution of a Grappler or XLA pass."""

    stage: str = "compile"
    engine: str = "grappler"  # "grappler" or "xla".
    name: str
    item: str  # What the pass ran on: the main graph, a function, or an XLA module.
    iteration: int  # Tells apart the repeated executions of a pass on one item.
    status: PassStatus
    severity: Severity | None = None  # The severity of the finding about this pass, if any.
    message: str = ""
    nodes_before: int = 0
    nodes_after: int = 0
    seconds: float = 0.0
    target: str = ""  # The `Target.name` that the graph was being optimised for.
    device: str = "cpu"
    # True for a failure that TensorFlow did not log, and that was found by replaying the pass.
    recovered: bool = False
    snapshot: str = ""  # The graph after the pass.
    snapshot_before: str = ""
    module: str = ""
    pipeline: str = ""  # The XLA pipelines that it ran in, outermost first.
    depth: int = 0  # How many other passes it is nested in.
    route: str = ""  # A value of `Route`. Set only for an uploaded XLA module or log.


class FollowOn(Struct):
    """A log message that is only a consequence of the finding that lists it."""

    rule: str
    title: str
    message: str
    line: int
    count: int
    log: str = ""  # The name of its log. Set only if it was linked to its cause across logs.


class Logged(Struct, kw_only=True):
    """The details of a finding that appears in an uploaded log."""

    log: str = ""  # The name of the log that `Finding.lines` refers to.
    also_in: list[str] = []  # The other logs that have the same message.
    marks: list[int] = []  # The numbers that tag the finding's lines in the stored log.
    ranks: list[str] = []  # The processes of a distributed job that printed the message.
    layers: list[str] = []  # The Keras layers that it names, or else its first node's scope.
    frame: str = ""  # The innermost traceback frame in the user's own code.
    follow_ons: list[FollowOn] = []
    cell: int = 0  # If the log is a notebook, the `Cell.number` of the first of its lines.
    # The remaining fields are set only if a model was uploaded with the log:
    reproduced: bool | None = None  # True if running the model here gave the same message.
    # The fingerprints that the message has on its own. They are set if it was merged into a finding
    # from running the model, which has different ones.
    fingerprint: str = ""
    fingerprint_v2: str = ""
    graph_nodes: dict[str, str] = {}  # Maps node names in the log to their names in the graph.


class FirstNode(Struct):
    """The node at which the two runs first differ, or which first makes a non-finite value."""

    name: str
    op: str
    function: str = ""  # The TensorFlow function that it is in, if any.
    layer: str = ""  # Its name scope, with those of the calls that lead to it.


class NodeError(Struct):
    """How far one intermediate value of the optimised run is from the reference."""

    name: str
    op: str
    depth: int  # The number of ops on the longest path from an input.
    error: float | None  # As in `OutputCheck`. None for another shape, or other non-finite values.
    differs: bool


class Finding(Struct, kw_only=True):
    """One problem or notice: what happened, how serious it is, and what to do about it."""

    rule: str  # The id of the catalogue's rule that matched.
    severity: Severity
    basis: Basis
    root_cause: bool = False  # True for the first finding of a fatal or degraded report.
    title: str
    message: str  # What happened in this run. The title and meaning come from the rule.
    meaning: str = ""
    advice: str
    pass_name: str | None = field(name="pass", default=None)  # The pass at fault, if known.
    op: str = ""
    nodes: list[str] = []
    lines: list[int] = []  # Line numbers in the uploaded text, counted from 1.
    count: int = 1  # How many times it occurred.
    symptom: str = ""  # The version 1 hash of rule, pass, op and `masked_message`.
    fingerprint: str = ""  # The version 1 hash of `symptom` and `scope`.
    masked_message: str = ""  # The message's key line, with names, shapes and numbers masked.
    scope: str = ""  # The name scope of the node at fault, without numeric suffixes.
    module: str = ""
    column: int = 0  # For a syntax error, its column in the first of `lines`.
    logged: Logged | None = None  # Set if the finding appears in an uploaded log.
    # Identifies the finding across runs, as a hash of rule, pass, op and `identity`. It is empty in
    # a report from before version 2.
    fingerprint_v2: str = ""
    identity: list[str] = []  # What tells this failure from others of its rule.
    file: str = ""  # For a finding about a file that was not checked, the file's path.
    first_node: FirstNode | None = None
    source: str = ""  # The innermost line of the user's code behind it, as "train.py:18".
    error_by_depth: list[NodeError] = []  # For a wrong result, the worst value at each depth.
    # For a finding on edge values or special values, the SHA-256 of an .npz file with inputs that show
    # it. That file is stored as a snapshot is.
    trigger: str = ""
    source_text: str = ""  # The text of the line at `source`, if it is known.

    @property
    def is_reducible(self) -> bool:
        """True if it can be reduced, and happened in this run, and not only in the user's log."""
        happened_here = not self.logged or bool(self.logged.reproduced)
        # A logged NaN takes the first node of the finding that traced it, which is the one to reduce.
        is_only_traced = self.logged and self.first_node and not self.logged.fingerprint
        return happened_here and not is_only_traced and can_be_reduced(self.rule, self.severity)


def fingerprints(finding: Finding) -> set[str]:
    """Returns the finding's version 1 fingerprint, and that of any log message merged into it."""
    return {finding.fingerprint, finding.logged.fingerprint if finding.logged else ""} - {""}


def advice_parts(advice: str) -> list[tuple[bool, str]]:
    """Splits advice into (is_code, text) paragraphs. Code is indented four spaces, as in Markdown."""
    return [(part.startswith("    "), textwrap.dedent(part)) for part in advice.split("\n\n")]


class Graph(Struct):
    """A summary of the uploaded graph. For XLA modules, it counts instructions and computations."""

    nodes: int = 0
    functions: int = 0
    signatures: list[str] = []
    snapshot: str = ""
    weights: list[str] = []  # A digest of each variable that was restored from the checkpoint.


class Fed(Struct):
    """One input that was fed to a target."""

    name: str
    dtype: str
    shape: list[int]  # The shape that was fed.
    declared_shape: list[int | None] | None  # None stands for an unknown rank or dimension.
    origin: str  # "generated", or from the user: "given shape" or "given values".
    values: str  # Describes how the values were generated. Empty if the user gave them.


class OutputStatus(StrEnum):
    MATCH = "match"
    DIFFERS = "differs"
    SHAPE_ONLY = "shape-only"  # Only the shape and dtype could be verified.


class OutputCheck(Struct, kw_only=True):
    """The comparison of one optimised result with the reference."""

    name: str
    kind: str  # "output", "variable", "logits" or "against the CPU".
    dtype: str
    shape: list[int]
    status: OutputStatus
    error: float | None  # The relative L2 error, or for exact types the share of unequal elements.
    tolerance: float  # The largest error that counts as a match.
    note: str = ""
    not_finite: int = 0  # How many values are NaN or infinite in the reference.


class OtherRun(Struct, kw_only=True):
    """An extra execution of a target: at another size, or with its boolean inputs flipped."""

    label: str
    batch: int | None
    status: str  # "match", "shape-only", "differs", "failed" or "not run".
    reason: str = ""
    recompiles: int = 0  # How many XLA compilations this execution triggered.
    compile_seconds: float = 0.0


class ProbeStatus(StrEnum):
    """The result of comparing the runs on one probe. The members are in ascending order of concern."""

    MATCH = "match"
    REJECTED = "rejected"  # The unoptimised program raises an error on these values.
    NOT_RUN = "not run"
    UNDECIDED = "undecided"
    DIFFERS = "differs"

    @property
    def rank(self) -> int:
        return list(ProbeStatus).index(self)


class ProbeCheck(Struct):
    """The comparison of the two runs on one kind of edge values or special values."""

    values: str  # Such as "zeros", "ties" or "NaN".
    is_special: bool
    status: ProbeStatus
    note: str = ""
    trigger: str = ""  # As in `Finding`.


class Target(Struct, kw_only=True):
    """One way of running the graph: a signature, a set of outputs, or a training step."""

    name: str
    fed: list[Fed] = []
    fetched: list[str] = []  # The names of the outputs and ops that were run.
    outputs: list[OutputCheck] = []
    other_runs: list[OtherRun] = []
    probes: list[ProbeCheck] = []
    baseline_seconds: float | None = None  # The time of one warm step in the reference.
    optimised_seconds: float | None = None  # The time of one warm step when optimised.
    xla_compile_seconds: float = 0.0  # At the first batch size.
    module: str = ""  # Set only for a TensorFlow graph that is one of several models.


class Buffer(Struct):
    """One of the largest buffers of an optimised XLA module."""

    name: str
    op: str
    shape: str
    bytes: int
    origin: str  # The framework's name for the value, or else its name in the upload.
    source: str = ""  # As in `Finding`.


class BufferGroup(Struct):
    """The buffers of one shape that are live at a module's peak."""

    shape: str
    count: int
    bytes: int  # Of them all.
    origin: str  # The commonest `Buffer.origin` among them.
    source: str = ""


class Memory(Struct, kw_only=True):
    """The memory that an optimised XLA module needs."""

    peak_bytes: int
    # True if the figures come from XLA's buffer assignment. Otherwise the peak is estimated from
    # which values are live at the same time.
    assigned: bool
    argument_bytes: int = 0
    output_bytes: int = 0
    temp_bytes: int = 0
    largest: list[Buffer] = []
    # The rest is always estimated. Each of at most 200 values is the most in its stretch.
    over_schedule: list[int] = []
    at_peak: list[Buffer] = []  # The largest of the buffers that are live there.
    by_shape: list[BufferGroup] = []  # All of those, by shape, up to the 40 largest groups.


class Cost(Struct, kw_only=True):
    """The size of one graph or module, and what compiling it takes."""

    ops: dict[str, int] = {}  # How many nodes or instructions the upload has of each op.
    # The CPU time of a few compiles, each in a new process. They are made only for a budget on compile
    # time, or to confirm a slow compile.
    compile_samples: list[float] = []
    # Only for a graph, from the clusters that XLA compiled at the first batch size:
    cluster_memory: Memory | None = None  # Of the cluster that needs the most.
    cluster_flops: float | None = None
    module: str = ""


class ModeResult(Struct, kw_only=True):
    """The verdict and the speed of a graph in one mode. A figure that was not measured is 0."""

    mode: Mode
    verdict: Verdict
    summary: str  # The verdict in words.
    step_seconds: float = 0.0  # The median of the rounds. A step runs each target once.
    step_range: tuple[float, float] = (0.0, 0.0)  # Their lower and upper quartile.
    rounds: int = 0
    compile_seconds: float = 0.0  # The first step less a warm one.
    peak_bytes: int = 0  # Of a process that runs only this mode, TensorFlow included.
    is_recommended: bool = False
    pays_off_after: int | None = None  # In steps. Set if it is faster than without XLA.
    note: str = ""  # How its speed compares with that without XLA, or why it was not timed.
    module: str = ""


@dataclass
class BudgetCheck:
    """One budget, held against the baseline. It is a dataclass, since the gate's API schema has it too."""

    name: str  # One of `options.BUDGETS`.
    percent: float  # By how much the measure may grow.
    status: CheckStatus
    reason: str
    baseline: float | None = None
    value: float | None = None


class GpuCompile(Struct, kw_only=True):
    """The compile of an XLA module, or of a graph's cluster, for a virtual GPU."""

    card: str
    card_bytes: int
    item: str  # The module or the cluster.
    devices: int = 1
    memory: Memory | None = None  # Of one card. None if the passes did not finish.
    fusions: dict[str, int] = {}  # By kind.
    library_calls: dict[str, int] = {}  # By "cuBLAS", "cuDNN" and "Triton".
    failure: str = ""
    module: str = ""


class Collective(Struct):
    """The collectives of one kind that one source line leads to, in the optimised module."""

    op: str  # Such as "all-reduce".
    count: int  # One in a loop's body counts once.
    bytes: int  # Of their results, on one device.
    source: str = ""  # As in `Finding`.
    source_text: str = ""
    module: str = ""


class BoundedValue(Struct):
    """A value of an XLA module that has a bounded dynamic dimension, such as f32[<=8]."""

    name: str
    role: str  # "parameter", "computed" or "result".
    shape: str
    data_bytes: int  # Its size when padded to its bounds.
    metadata_bytes: int  # The extra space that stores its actual dimension sizes.


class SizeRun(Struct, kw_only=True):
    """One execution of a module with bounded dynamic dimensions, at one choice of actual sizes.

    Where possible, it is compared with a static build: the module rewritten for exactly those
    sizes. A leak means that the contents of the padding changed a result.
    """

    label: str
    # "match", "no leak", "leak", "wrong size", "differs", "failed", "not tested" or "not run".
    status: str
    shapes: list[list[int]] = []  # The shape of each result.
    static_shapes: list[list[int]] = []  # The same for the static build, if there is one.
    note: str = ""


class Module(Struct, kw_only=True):
    """One XLA module of an upload, or one TensorFlow graph of an upload with several models.

    Its stages, passes, clusters and findings have its name in their `module` field.
    """

    name: str
    file: str = ""  # Its path within the uploaded folder or archive.
    line: int = 0  # The line at which it starts, if it was found in a text.
    form: str = ""  # Its format, such as "hlo", "hlo-proto", "stablehlo" or "graphdef".
    verdict: Verdict = Verdict.INCONCLUSIVE
    instructions: int = 0
    computations: int = 0
    snapshot: str = ""
    optimised_snapshot: str = ""
    route_changes: list[str] = []  # What the StableHLO round trip changed in the module.
    as_written: str = ""  # The outcome of running XLA's passes on it without the round trip.
    devices: int = 1  # How many it was compiled for. `memory` and `flops` are those of one.
    memory: Memory | None = None
    flops: float | None = None
    bounded: list[BoundedValue] = []
    padder_inserted: list[str] = []  # The instructions that XLA's dynamic padder added.
    size_runs: list[SizeRun] = []
    recorded_snapshot: str = ""  # The optimised module from the user's dump.
    recorded_memory_report: str = ""  # The text of the memory report in the user's dump.
    notes: list[str] = []
    # Only for a TensorFlow graph. They mean the same as the fields of `Report`:
    graph: Graph | None = None
    mode: Mode | None = None
    variables: dict[str, int] = {}

    @property
    def snapshots(self) -> set[str]:
        return {self.snapshot, self.optimised_snapshot, self.recorded_snapshot} - {""}


class Buckets(Struct):
    """The sizes to pad one dimension to, in place of the lengths that it was compiled for."""

    dimension: str  # Such as "dimension 1 of x".
    lengths: list[int]  # Each once, ascending.
    sizes: list[int]
    waste: float  # The share of padding in the padded arrays, if each length is as frequent.


class Padding(StrEnum):
    """What padding a function's inputs with zeros does to its results."""

    CHANGES_RESULTS = "changes-results"
    KEEPS_RESULTS = "keeps-results"
    NOT_TESTED = "not-tested"


class Compiles(Struct):
    """How often one process of the user's program compiled one function, and why."""

    function: str
    count: int
    seconds: float = 0.0  # 0 if the upload does not say.
    source: str = ""  # As in `Finding`.
    causes: list[str] = []  # A sentence for each thing that changed between compiles.
    source_text: str = ""
    process: str = ""  # Set if several processes compiled.
    is_excessive: bool = False  # True if it has a `recompiles` finding.
    is_partly_seen: bool = False  # An iterator or auto-clustering hides some of its compiles.
    # Only if sizes are the cause of that finding:
    buckets: list[Buckets] = []
    count_with_buckets: int = 0
    padding: Padding | None = None
    padding_note: str = ""


class LogPiece(Struct):
    """A range of a log's lines, stored as one snapshot."""

    first_line: int
    last_line: int
    snapshot: str


class Cell(Struct):
    """A cell of an uploaded notebook that has output."""

    number: int  # Its position among all of the notebook's cells, counted from 1.
    first_line: int  # Where its output starts in the log that was made of the notebook.


class Log(Struct, kw_only=True):
    """One uploaded log."""

    name: str = ""  # Empty if the log is the whole upload.
    is_in_upload: bool = False  # True if `name` is a path within the uploaded folder or archive.
    lines: int = 0  # How many lines were read.
    gpu: str = ""  # "used", "lost" or "absent", if the log says.
    versions: dict[str, str] = {}  # The library versions that the log mentions.
    environment: list[str] = []  # The framework, device and system that its advice is chosen for.
    seconds: float = 0.0  # How long it took to read.
    pieces: list[LogPiece] = []
    outcome: Outcome | None = None  # None in a report from before outcomes were decided.
    ranks: dict[str, Outcome] = {}  # How each process of a distributed job ended.
    unrecognised: int = 0  # How many warnings and errors no rule knows.
    cells: list[Cell] = []  # Only for a notebook, in the order in which they were run.


class Report(Struct, kw_only=True):
    """The result of checking one upload. The verdict holds for one mode, device and toolchain."""

    schema: int = SCHEMA
    input: Input
    mode: Mode
    device: str = "cpu"
    toolchain: dict[str, str] = {}  # The toolchain's name, and its engines' versions.
    verdict: Verdict
    summary: str  # The verdict in words.
    checks: list[Check] = []  # Empty in a report from before they were listed.
    stages: list[Stage] = []
    clusters: list[Cluster] = []
    unclustered: list[Unclustered] = []
    boundaries: list[Boundary] = []
    passes: list[PassOutcome] = []
    findings: list[Finding] = []  # The most severe first.
    graph: Graph = field(default_factory=Graph)
    targets: list[Target] = []
    modules: list[Module] = []  # Empty if the upload's only model is a TensorFlow graph.
    files: list[File] = []
    compiles: list[Compiles] = []  # From a capture, a dump folder or JAX's compile log.
    collectives: list[Collective] = []
    gpu_compiles: list[GpuCompile] = []
    costs: list[Cost] = []
    modes: list[ModeResult] = []  # Only with --compare-modes.
    budgets: list[BudgetCheck] = []  # Only on a server, for a run with budgets.
    log: Log | None = None  # If there are several logs, the one with the worst finding.
    other_logs: list[Log] = []
    # How many variables got their value from each source, such as "checkpoint" or "generated".
    variables: dict[str, int] = {}
    notes: list[str] = []
    warnings: list[str] = []
    seconds: float = 0.0
    peak_bytes: int = 0  # The most memory that any engine call used.

    # ruff: noqa: PLC0415 - the exports import this module

    def __str__(self) -> str:
        from compiler_core.export import brief

        return brief.as_text(self)

    def __repr__(self) -> str:
        return f"<Report of {self.input.name!r}: {self.verdict}. {self.summary}>"

    def _repr_html_(self) -> str:
        from compiler_core.export import brief

        return brief.as_html(self)

    def assert_ok(
        self, fail_on: Severity | str = "fatal", allow_inconclusive: bool = False
    ) -> None:
        """Raises AssertionError, with the text report, where `graphtriage check` would not exit with 0."""
        from compiler_core.export import result, text

        __tracebackhide__ = True  # pytest then points at the caller.
        threshold = Severity(fail_on)
        if result.failing(self, threshold) or (self.has_gaps and not allow_inconclusive):
            raise AssertionError(text.render([self], threshold).rstrip())

    @property
    def is_of_a_log(self) -> bool:
        """True if the upload is only logs, and false for a model that came with its log."""
        return self.input.kind == "log"

    @property
    def has_only_xla_modules(self) -> bool:
        """True if there are XLA modules, and no TensorFlow graph beside them."""
        return bool(self.modules) and not any(module.graph for module in self.modules)

    @property
    def logs(self) -> list[Log]:
        return [self.log, *self.other_logs] if self.log else []

    @property
    def module_noun(self) -> str:
        """Returns the word for an entry of `modules`: "model" or "module"."""
        return "model" if any(module.graph for module in self.modules) else "module"

    @property
    def rests_on_rules_alone(self) -> bool:
        """True for a log with no XLA module in it, so that nothing was executed."""
        return self.is_of_a_log and not self.modules

    @property
    def compile_seconds(self) -> float | None:
        """Returns the total compile time, or None if none was measured.

        It adds Grappler's passes on the real device and XLA's compilations at the first batch size.
        """
        grappler = (
            p.seconds for p in self.passes if (p.engine, p.device) == ("grappler", self.device)
        )
        return sum(grappler) + sum(target.xla_compile_seconds for target in self.targets) or None

    @property
    def clustered_graphs(self) -> list[str]:
        """Returns the snapshots of the graphs that auto-clustering ran on."""
        found = [*(c.snapshot for c in self.clusters), *(n.snapshot for n in self.unclustered)]
        return list(dict.fromkeys(filter(None, found)))

    @property
    def has_gaps(self) -> bool:
        """True if part of the upload was not checked, even if a worse finding decided the verdict."""
        severities = (finding.severity for finding in self.findings if not finding.logged)
        return self.verdict is Verdict.INCONCLUSIVE or Severity.UNKNOWN in severities

    @property
    def had_real_inputs(self) -> bool:
        return any(fed.origin == "given values" for target in self.targets for fed in target.fed)

    @property
    def root_cause(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.root_cause), None)

    def of_graph(self, name: str) -> Report:
        """Returns the report narrowed to one of several TensorFlow graphs.

        For a name that is not a graph's, it returns the report unchanged.
        """
        module = next((each for each in self.modules if each.name == name), None)
        if not (module and module.graph):
            return self
        return replace(
            self,
            input=replace(self.input, kind=module.form),
            mode=module.mode or self.mode,
            graph=module.graph,
            variables=module.variables,
            modules=[],
            targets=[target for target in self.targets if target.module == name],
            unclustered=[node for node in self.unclustered if node.module == name],
            clusters=[cluster for cluster in self.clusters if cluster.module == name],
            boundaries=[row for row in self.boundaries if row.module == name],
            modes=[row for row in self.modes if row.module == name],
        )
