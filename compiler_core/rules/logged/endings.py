"""Rules for how a process ended, where no rule knows the cause: failed checks, signals and exit statuses."""

from compiler_core.evidence import Event
from compiler_core.report import Severity
from compiler_core.rules.environment import Device, Framework
from compiler_core.rules.logged.shared_tips import FLEX_DELEGATE
from compiler_core.rules.rule import FAILING, PRINTED, Rule
from compiler_core.rules.tips import Tip

JOB_FAILED = "job-failed"  # The id of the rule for a launcher's report.
TIME_LIMIT, MEMORY_LIMIT = "time limit", "memory limit"
LOST_MACHINE, SIGNAL = "lost machine", "signal"
# Why a job ended is often said in another line than that it did.
FACTS = {
    TIME_LIMIT: r"DUE TO TIME LIMIT|TERM_RUNLIMIT|WORKER TIMEOUT|walltime \d+ exceeded",
    MEMORY_LIMIT: r"TERM_MEMLIMIT|[Ee]xceeded (?:job|step) memory limit",
    LOST_MACHINE: r"DUE TO (?:PREEMPTION|NODE FAILURE)|TERM_PREEMPT",
    SIGNAL: r"\bSIG[A-Z]{3,4} received|[Ss]egmentation fault|\(core dumped\)|^Aborted$|Abort trap"
    r"|Bus error",
}
_MORE_MEMORY = Tip(
    "The scheduler says that the job exceeded its memory limit. Ask for more memory, or use smaller "
    "buffers and batches.",
    needs=MEMORY_LIMIT,
)
_NATIVE_PROGRAM = (
    r"^make(?:\[\d+\])?: |lite/micro/|bazel-bin/|(?:fault|dumped\)) \./\w[\w/-]*(?: |$)"
)
_CRASH_HANDLER = (
    r"RAW: (?:Remote crash |(?:Skipping|Discarding|Dumping|Writing) core|Coroner client|Called via "
    r"|(?:Sending|Cannot send) fingerprint|Raising (?:signal )?\d+ |Signal \d+ raised at PC)"
)

RULES = (
    Rule(
        id="ret-check",
        severity=Severity.FATAL,
        title="An internal XLA check (RET_CHECK) failed",
        meaning="An assumption inside the compiler does not hold for this program. That is a bug in XLA, "
        "or in the framework that produced its input.",
        advice="Try a newer version. To narrow it down, dump the module and upload the folder:\n\n"
        '    os.environ["XLA_FLAGS"] = "--xla_dump_to=dump"',
        on=FAILING,
        pattern=r"RET_CHECK failure",
        example="INTERNAL: RET_CHECK failure (xla/service/cpu/ir_emitter.cc:1144) IsMonotonic(layout)",
        source="xla/status_macros.h",
        is_general=True,
    ),
    Rule(
        id="xla-numbered-error",
        severity=Severity.FATAL,
        title="XLA raised an error with an error code",
        meaning="The code names the kind of failure. Those below E0100 only repeat the status.",
        advice="Follow the link at the end of the message, or look the code up at "
        "openxla.org/xla/error_codes.",
        on=FAILING,
        pattern=r"\b[A-Z_]{6,}: E\d{4}: ",
        example="INVALID_ARGUMENT: E1200: CompileTimeHostOffloadOutputLocationMismatch: output 0",
        source="xla/error/error_codes.h",
        is_general=True,
    ),
    Rule(
        id="check-failed",
        severity=Severity.FATAL,
        title="An internal check failed, and aborted the process",
        meaning="The library reached a state that it does not handle. The message gives the condition.",
        advice="Look for an empty or oversized tensor where the message points, and try a newer "
        "version.",
        on=FAILING,
        pattern=r"Check failed: |Non-OK-status: |Attempting to fetch value instead of handling error",
        example="Check failed: work_element_count > 0 (0 vs. 0)",
        source="absl/log/check.h",
        is_general=True,
    ),
    Rule(
        id="crash-handler-notice",
        severity=Severity.BENIGN,
        title="The crash signal handler logged status messages",
        meaning="It runs after the signal that the log shows, and says nothing about the cause.",
        advice="Start from the signal, and from the messages before it.",
        on=PRINTED,
        pattern=_CRASH_HANDLER,
        example="RAW: Remote crash data gathering hook invoked.",
        needs=SIGNAL,
    ),
    Rule(
        id="time-limit-of-the-job",
        severity=Severity.FATAL,
        title="A scheduler or supervisor ended the job",
        meaning="It was cancelled, its time ran out, or its machine failed or was pre-empted. Nothing "
        "shows that the program itself failed.",
        advice="Save checkpoints, so that the job can resume.",
        tips=(
            Tip(
                "Ask for more time. If it made no progress, look for a slow compile or a waiting rank.",
                needs=TIME_LIMIT,
            ),
            _MORE_MEMORY,
            Tip(
                "Its machine failed or was pre-empted, so submit it again, or let the scheduler requeue it.",
                needs=LOST_MACHINE,
            ),
            Tip(
                "The log names no limit, so look up who ended the job in the scheduler's records (sacct, "
                "bhist or the pod's events). A launcher also ends every rank when one fails, so read the "
                "other ranks' logs.",
                unless_shown=(TIME_LIMIT, MEMORY_LIMIT, LOST_MACHINE),
            ),
        ),
        on=FAILING,
        pattern=r"CANCELLED AT .* DUE TO (?:TIME LIMIT|PREEMPTION|NODE FAILURE)|^Terminated$"
        r"|\*\*\* (?:JOB|STEP) \S+ ON \S+ CANCELLED AT |^TERM_(?:RUNLIMIT|OWNER|MEMLIMIT): "
        r"|SIGTERM received|WORKER TIMEOUT",
        example="*** JOB 1 ON node CANCELLED AT 2024-03-01T10:00:00 DUE TO TIME LIMIT ***",
        source="https://github.com/SchedMD/slurm/blob/002f280/src/slurmd/slurmstepd/req.c",
        is_symptom=True,
        follows_others=True,
        stands_alone=True,
    ),
    Rule(
        id="native-assertion",
        severity=Severity.FATAL,
        title="An assertion in native code failed",
        meaning="It ends the process. The message names the condition, and the library.",
        advice="Check that this library was built for the installed version of the framework.",
        on=FAILING,
        pattern=r"Assertion `.*' failed|failed assertion `|libc\+\+abi(?:\.dylib)?: terminating"
        r"|symbol lookup error: |FATAL Flags parsing error",
        example="python3: kernel.cc:12: void f(): Assertion `size > 0' failed.",
        is_general=True,
        stands_alone=True,
    ),
    Rule(
        id="native-exception",
        severity=Severity.FATAL,
        title="Native code threw an uncaught exception",
        meaning="Python cannot catch it, so it ends the process. On macOS it comes from Metal or another "
        "of Apple's frameworks, under the GPU plugin.",
        advice="Check that the device's plugin was built for the installed versions of the framework and "
        "the system. Running on the CPU shows whether the plugin is at fault.",
        on=(*FAILING, Event.LOG_INFO),
        pattern=r"Terminating app due to uncaught exception|^terminating (?:with|due to) uncaught "
        r"|^Unhandled exception\b|thread '[^']*' panicked at",
        example="*** Terminating app due to uncaught exception 'NSRangeException', reason: 'index 0'",
        source="https://github.com/apple/tensorflow_macos/issues/50",
        is_general=True,
        stands_alone=True,
    ),
    Rule(
        id="model-not-served",
        severity=Severity.FATAL,
        title="A model could not be loaded or run by its server or interpreter",
        meaning="The rest of the message, or the one before it, says why.",
        advice="Start from the reason in the message, or in the one before it.",
        tips=(
            Tip(
                "Check that the model is in a numbered folder under the base path, and that the server is "
                "at least as new as the TensorFlow that exported it.",
                if_says=r"servable|server",
            ),
            Tip(
                "Check the input shapes, and allocate the tensors again after any resize.",
                if_says=r"Node number",
                unless_says=r"Flex|Delegate",
            ),
            *FLEX_DELEGATE,
            Tip(
                "Run it without the delegate, to see whether the model itself works.",
                if_says=r"[Dd]elegate",
                unless_says=r"Flex",
            ),
        ),
        on=FAILING,
        pattern=r"Loading servable: .* failed|Failed to start server\. Error"
        r"|No versions of servable \S+ found under base path"
        r"|Node number \d+ \(\w+\) failed to (?:prepare|invoke)"
        r"|^AllocateTensors\(\) failed|^Failed starting model allocation|^Benchmarking failed",
        example="Node number 3 (RESHAPE) failed to prepare.",
        source="https://github.com/tensorflow/serving/issues/1250",
        is_symptom=True,
    ),
    Rule(
        id="process-killed",
        severity=Severity.FATAL,
        title="The process was killed from outside",
        meaning="Most often that is the kernel or a scheduler, because the machine's memory ran out.",
        advice="Look in dmesg or the job's events.",
        tips=(
            _MORE_MEMORY,
            Tip("The job reached its time limit, so ask for more time.", needs=TIME_LIMIT),
            Tip(
                "Use smaller buffers and batches, or ask for more memory.",
                unless_shown=(TIME_LIMIT, MEMORY_LIMIT),
            ),
        ),
        on=FAILING,
        pattern=r"^Killed(?:: 9)?$|line \d+: +\d+ Killed|\d+ Killed |\bSIGKILL\b|signal 9 \(Killed\)"
        r"|[Ee]xit ?(?:code|status):? ?(?:137|-9)\b"
        r"|(?:[\d\]%]|step|it/s)Killed$|^zsh: killed|due to signal 9|A worker died or was killed",
        example="Killed",
        source="https://github.com/tensorflow/tensorflow/issues/59383",
        is_symptom=True,
        stands_alone=True,
    ),
    Rule(
        id="process-crashed",
        severity=Severity.FATAL,
        title="The process crashed",
        meaning="Native code failed without saying why. An earlier message that TensorFlow recovered "
        "from is not the cause.",
        advice="Check that the framework is compatible with its plugins and libraries, and monitor "
        "memory use. For a native stack trace, run it under gdb or lldb.",
        tips=(
            Tip(
                "To see where a Python program stops:\n\n    faulthandler.enable()",
                unless_says=rf"{_NATIVE_PROGRAM}|Fatal Python error",
            ),
            Tip(
                "Install the CUDA and cuDNN versions that the framework was built for.",
                when=(Device.CUDA,),
                unless=(Framework.TFLITE,),
                is_assumed=False,
            ),
            Tip(
                "Install the libtpu version that the framework's tpu extra requires.",
                when=(Device.TPU,),
            ),
            Tip(
                "Run it on the CPU, to see whether the GPU's plugin is at fault.",
                when=(Device.METAL, Device.ROCM),
            ),
            Tip(
                "If the converter crashed, export a SavedModel and convert that, with a newer TensorFlow.",
                when=(Framework.TFLITE,),
                unless_says=_NATIVE_PROGRAM,
            ),
        ),
        on=FAILING,
        pattern=r"Segmentation fault|\bSIG(?:SEGV|ABRT|BUS|FPE|ILL)\b|\(core dumped\)|^Aborted$"
        r"|Abort trap|Bus error|^Floating point exception|Fatal Python error"
        r"|Process received signal|terminate called"
        r"|[Kk]ernel (?:crashed|died|appears to have died)|restarting kernel"
        r"|Windows fatal exception"
        r"|(?:double free|free\(\): invalid|malloc\(\): |corrupted (?:size|double))"
        r"|exit code -?\d+ \(0xC0|[Ee]xit ?(?:code|status):? ?(?:13[2-69]|-(?:6|11))\b"
        r"|exited on signal \d"
        r"|^(?:zsh:|\[\d+\] +(?:\+ )?\d+) (?:segmentation fault|abort|bus error|trace trap)"
        r"|stack smashing detected|munmap_chunk\(\): invalid|Your session crashed"
        rf"|{_CRASH_HANDLER}",
        example="Fatal Python error: Segmentation fault",
        source="https://github.com/python/cpython/blob/3.6/Doc/library/faulthandler.rst",
        is_symptom=True,
        stands_alone=True,
    ),
    Rule(
        id=JOB_FAILED,
        severity=Severity.FATAL,
        title="A launcher reports that a process failed",
        meaning="It does not say why. The reason is in the output of that process.",
        advice="Upload that process's output, from its start.",
        on=FAILING,
        pattern=r"(?:process|processes) (?:returned a|exited with) non-zero"
        r"|Primary job terminated normally, but|ChildFailedError|failed \(exitcode: -?[1-9]"
        r"|(?:completed|finished|exited|failed) with (?:exit )?(?:code|status) -?[1-9]"
        r"|Exited with exit code [1-9]|exited with a non-zero status|^FAILED \S+::",
        example="Process completed with exit code 1.",
        source="https://github.com/pytorch/pytorch/blob/017943b/"
        "torch/distributed/elastic/multiprocessing/errors/__init__.py",
        is_symptom=True,
        follows_others=True,
        stands_alone=True,
    ),
    Rule(
        id="fatal-error",
        severity=Severity.FATAL,
        title="A library reported a fatal error",
        meaning="The message says that the library cannot continue, whatever its log level. No rule "
        "matches this message.",
        advice="The words before the message name the library. Try a newer version of the package that "
        "provides it.",
        on=(Event.LOG_TEXT, Event.LOG_INFO, Event.LOG_WARNING, Event.LOG_ERROR),
        pattern=r"^\W*(?:[\w.+]+:? ){0,3}(?:Fatal [Ee]rror|FATAL ERROR|fatal error)\b",
        example="LLVM Fatal Error: Cannot select: 0x55d0: v8bf16 = fadd",
        is_general=True,
    ),
    Rule(
        id="bare-error",
        severity=Severity.FATAL,
        title="A library printed an error without a traceback",
        meaning="The library prints this message when it fails, though the log shows no traceback for it.",
        advice="Start from the message.",
        on=(Event.LOG_TEXT, Event.LOG_ERROR),
        pattern=r"kernels cannot be automatically partitioned|^Tensorflow op \[.*\] is not supported"
        r"|^Unsupported ops: Counter|op is neither a custom op nor a flex op"
        r"|Didn't find op for builtin opcode|Cannot copy (?:to|from) a TensorFlowLite tensor"
        r"|^Cannot set tensor: |Internal TPU kernel compiler error|A KerasTensor cannot be used as input"
        r"|could not be deserialized properly|No gradients provided for any variable"
        r"|Received incompatible devices for|Non-hashable static arguments are not supported"
        r"|Unimplemented primitive in Pallas|it requires specifying NormalizationOptions",
        example="Tensorflow op [model/fft: RFFT2D] is not supported",
        is_general=True,
    ),
    Rule(
        id="interrupted",
        severity=Severity.UNKNOWN,
        title="The program was interrupted",
        meaning="Someone stopped it. The log does not show whether it was stuck or only slow.",
        advice="If it seemed to hang, the stack frame shows where it was. Upload a log of a run that was "
        "left to finish.",
        on=(Event.LOG_EXCEPTION,),
        pattern=r"^KeyboardInterrupt",
        example="KeyboardInterrupt",
    ),
)
