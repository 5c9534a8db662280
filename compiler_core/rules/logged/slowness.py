"""Messages about performance problems that leave the results correct."""

from compiler_core.evidence import Event
from compiler_core.report import Severity
from compiler_core.rules.environment import Device, Framework
from compiler_core.rules.logged.shared_tips import LEAVE_GPU_MEMORY
from compiler_core.rules.rule import PRINTED, Rule
from compiler_core.rules.tips import Tip, setting

LONG_WAIT = "long wait"
FACTS = {LONG_WAIT: r"The operation took (?:\d+[hm][\d.]|\d+[hm]\b|\d\d+(?:\.\d+)?s)"}

RULES = (
    Rule(
        id="very-slow-compile",
        severity=Severity.DEGRADED,
        title="XLA took minutes to compile",
        meaning="XLA logs this slow-operation alarm after two minutes. The usual cause is a Python loop "
        "that was unrolled into a huge module.",
        advice="Keep long Python loops out of the compiled function.",
        tips=(
            Tip(
                "Use jax.lax.scan instead of the loop, and enable the persistent compilation cache:\n\n"
                '    jax.config.update("jax_compilation_cache_dir", "jax-cache")',
                when=(Framework.JAX,),
            ),
            Tip("Loop over tf.range, or use tf.while_loop.", when=(Framework.TENSORFLOW,)),
            Tip(
                "Synchronise once per step, so that the graph does not grow.",
                when=(Framework.PYTORCH_XLA,),
            ),
        ),
        on=PRINTED,
        pattern=r"Very slow compile\?",
        example="[Compiling module jit_step for GPU] Very slow compile? If you want to file a bug",
        source="xla/service/slow_operation_alarm.cc",
        explains=("long-operation",),
    ),
    Rule(
        id="slow-constant-folding",
        severity=Severity.DEGRADED,
        title="XLA spent a long time folding constants",
        meaning="XLA evaluates at compile time every op that depends only on constants. Usually a large "
        "array was captured by the compiled function.",
        advice="Pass the array as an argument instead of closing over it. Or switch the pass off:\n\n"
        '    os.environ["XLA_FLAGS"] = "--xla_disable_hlo_passes=constant_folding"',
        on=PRINTED,
        pattern=r"Constant folding an instruction is taking >",
        example="Constant folding an instruction is taking > 1s:",
        source="xla/hlo/transforms/simplifiers/hlo_constant_folding.cc",
        needs=LONG_WAIT,
        explains=("long-operation",),
    ),
    Rule(
        id="slow-autotuning",
        severity=Severity.DEGRADED,
        title="XLA spent a long time autotuning a convolution",
        meaning="The autotuner runs each candidate several times for each new shape. Later steps with "
        "that shape are not affected.",
        advice="Use fewer distinct input shapes, or switch autotuning off and accept a slower kernel:\n\n"
        '    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"',
        on=PRINTED,
        pattern=r"Trying algorithm \S+ for conv",
        example="Trying algorithm eng0{} for conv (f32[8,64]) is taking a while...",
        source="xla/service/gpu/autotuning/conv_algorithm_picker.cc",
        needs=LONG_WAIT,
        explains=("long-operation",),
    ),
    Rule(
        id="long-operation",
        severity=Severity.DEGRADED,
        title="One step of compilation took ten seconds or more",
        meaning="This message gives the total time for a slow-operation alarm that XLA logged earlier. "
        "The time is spent once for each compilation.",
        advice="See which operation the earlier alarm names, and avoid recompilations.",
        on=PRINTED,
        pattern=rf"{FACTS[LONG_WAIT]}|is taking > (?:\d\d+s|\d+m\b)",
        example="The operation took 19.27s",
        source="xla/service/slow_operation_alarm.cc",
    ),
    Rule(
        id="brief-alarm",
        severity=Severity.BENIGN,
        title="One step of compilation took a few seconds",
        meaning="XLA logs its slow-operation alarm, at error level, after as little as one second. The "
        "time is spent once for each compilation.",
        advice="Nothing needs to change. No setting hides only this message.",
        on=PRINTED,
        pattern=r"The operation took \d|Constant folding an instruction is taking >"
        r"|Trying algorithm \S+ for conv",
        example="The operation took 1.32s",
        source="xla/service/slow_operation_alarm.cc",
    ),
    Rule(
        id="jax-compile-log",
        severity=Severity.BENIGN,
        title="JAX logged its traces and compiles",
        meaning="JAX_LOG_COMPILES or jax_explain_cache_misses is on. The report counts the compiles of "
        "each function.",
        advice="Nothing needs to change.",
        on=PRINTED,
        pattern=r"^Compiling \S.{0,200} with (?:global shapes and types|args)|^TRACING CACHE MISS at "
        r"|^Finished (?:tracing |jaxpr to MLIR module conversion |XLA compilation of ).* sec",
        example="Finished XLA compilation of jit(step) in 0.127512693 sec",
        source="jax/_src/interpreters/pxla.py",
    ),
    Rule(
        id="retracing",
        severity=Severity.DEGRADED,
        title="A tf.function is retraced repeatedly",
        meaning="Each new shape or Python value builds and optimises a new graph, and so does each new "
        "tf.function object.",
        advice="Create the function once, outside the loop, pass tensors instead of Python numbers, "
        "and allow other shapes:\n\n"
        "    step = tf.function(step, reduce_retracing=True)",
        on=PRINTED,
        pattern=r"triggered tf\.function retracing",
        example="5 out of the last 5 calls to <function f> triggered tf.function retracing.",
        source="tensorflow/python/eager/polymorphic_function/polymorphic_function.py",
    ),
    Rule(
        id="torch-xla-recompiles",
        severity=Severity.DEGRADED,
        title="PyTorch/XLA spends a lot of time compiling or waiting",
        meaning='"Too frequent" means that the graph changes, or a value is read back, more than once in '
        'two steps. "Too slow" means that one compilation took over five minutes.',
        advice="Pad inputs to fixed shapes, and move .item() and prints out of the step. "
        "PT_XLA_DEBUG=1 names the line that causes each compilation.",
        on=PRINTED,
        pattern=r"pt-xla-profiler: (?:CompileTime|TransferFrom\w+Time) too (?:frequent|slow)",
        example="pt-xla-profiler: CompileTime too frequent: 23 counts during 12 steps",
        source="https://github.com/pytorch/xla/blob/25a5c69/torch_xla/csrc/runtime/metrics_analysis.cc",
    ),
    Rule(
        id="torch-xla-not-lowered",
        severity=Severity.DEGRADED,
        title="PyTorch/XLA runs some ops on the CPU",
        meaning="Each such op splits the graph and copies its operands to the host.",
        advice="Replace the ops that the message names.",
        on=PRINTED,
        pattern=r"pt-xla-profiler: Op\(s\) not lowered",
        example="pt-xla-profiler: Op(s) not lowered: aten::_ctc_loss",
        source="https://github.com/pytorch/xla/blob/25a5c69/torch_xla/csrc/runtime/metrics_analysis.cc",
    ),
    Rule(
        id="no-cudnn-kernel",
        severity=Severity.DEGRADED,
        title="A recurrent layer does not use cuDNN",
        meaning="Its arguments rule out the fused kernel, so it uses a slower, generic one on the GPU.",
        advice="Keep the default activations, use_bias=True, unroll=False and recurrent_dropout=0. A GRU "
        "also needs reset_after=True.",
        on=PRINTED,
        pattern=r"will not use cuDNN kernels? since it doesn't meet",
        example="Layer lstm will not use cuDNN kernels since it doesn't meet the criteria.",
        source="https://github.com/keras-team/tf-keras/blob/6add81a/tf_keras/layers/rnn/gru_lstm_utils.py",
    ),
    Rule(
        id="vectorisation-fell-back",
        severity=Severity.DEGRADED,
        title="tf.vectorized_map runs an op in a loop",
        meaning="The op has no vectorised implementation for these inputs, so it runs once for each "
        "element. Keras 2.9 and 2.10 do this in their augmentation layers.",
        advice="In your own tf.vectorized_map, replace the op that the message names. For augmentation "
        "layers, upgrade Keras, or move them into the tf.data pipeline.",
        on=PRINTED,
        pattern=r"Using a while_loop for converting",
        example="Using a while_loop for converting RngReadAndSkip cause there is no registered "
        "converter for this op.",
        source="tensorflow/python/ops/parallel_for/pfor.py",
    ),
    Rule(
        id="eager-strategy",
        severity=Severity.DEGRADED,
        title="A distribution strategy runs eagerly",
        meaning="Each op is dispatched from Python, one replica at a time.",
        advice="Wrap the step:\n\n"
        "    step = tf.function(lambda batch: strategy.run(train, args=(batch,)))",
        on=PRINTED,
        pattern=r"Using MirroredStrategy eagerly has significant overhead",
        example="Using MirroredStrategy eagerly has significant overhead currently.",
        source="tensorflow/python/distribute/mirrored_run.py",
    ),
    Rule(
        id="full-rematerialisation",
        severity=Severity.DEGRADED,
        title="The partitioner copies a whole tensor to every device",
        meaning="It found no direct way to reshard the tensor, so it replicates it (involuntary full "
        "rematerialisation). That costs memory and communication.",
        advice="Add a sharding constraint between the two shardings, or make them match.",
        on=(*PRINTED, Event.FULL_REMATERIALISATION),
        pattern=r"Involuntary full rematerialization",
        example="[spmd] Involuntary full rematerialization. The compiler was not able to go from "
        "sharding {devices=[2,1]0,1}",
        source="xla/service/spmd/spmd_partitioner.cc",
    ),
    Rule(
        id="delegate-not-applied",
        severity=Severity.DEGRADED,
        title="A TensorFlow Lite delegate could not be applied to the model",
        meaning="The interpreter undid the delegate's changes. If the program continues, the model runs "
        "on the CPU.",
        advice="Fix the reason that the delegate gave before this message. Most delegates need static "
        "shapes, and support only some ops and types.",
        on=PRINTED,
        pattern=r"Restored (?:original|previous) execution plan after delegate application failure",
        example="Restored original execution plan after delegate application failure.",
        source="tensorflow/lite/core/subgraph.cc",
    ),
    Rule(
        id="ranks-waiting",
        severity=Severity.DEGRADED,
        title="Some ranks kept the others waiting",
        meaning="A collective cannot complete until every rank reaches it. If they never do, the program "
        "hangs. If XLA then says that the thread is unstuck, it was only a delay.",
        advice="Make every rank run the same steps, and do not run long work, such as evaluation, on "
        "only one rank.",
        tips=(Tip("On a TPU pod, start the same program on every host.", when=(Device.TPU,)),),
        on=PRINTED,
        pattern=r"waiting for remainder of ranks for more than"
        r"|This thread has been waiting for .* may be stuck"
        r"|TPU backend initialization is taking more than",
        example="One or more tensors were submitted to be reduced, gathered or broadcasted by subset "
        "of ranks and are waiting for remainder of ranks for more than 60 seconds.",
        source="https://github.com/horovod/horovod/blob/0f37436/horovod/common/stall_inspector.cc",
        explains=("peer-lost", "collective-timeout"),
    ),
    Rule(
        id="mixed-precision-slow",
        severity=Severity.DEGRADED,
        title="Mixed precision will not be faster on this device",
        meaning="It needs a GPU with tensor cores, of compute capability 7.0 or more. Elsewhere it "
        "can be slower than float32.",
        advice="Use the float32 policy on this device.",
        on=PRINTED,
        pattern=r"may run slowly with dtype policy mixed_float16"
        r"|dtype policy mixed_float16 may run slowly",
        example="Your GPU may run slowly with dtype policy mixed_float16 because it does not have "
        "compute capability of at least 7.0.",
        source="tensorflow/python/keras/mixed_precision/device_compatibility_check.py",
    ),
    Rule(
        id="optimizer-slow-on-mac",
        severity=Severity.DEGRADED,
        title="This Keras optimizer is slow on Apple silicon",
        meaning="The optimizers that came with Keras 2.11 run as many small ops, and do not use the "
        "Metal plugin's fused update op.",
        advice="Use the one in tf.keras.optimizers.legacy.",
        on=PRINTED,
        pattern=r"runs slowly on M1/M2 Macs",
        example="At this time, the v2.11+ optimizer `tf.keras.optimizers.Adam` runs slowly on M1/M2 "
        "Macs",
        source="https://github.com/tensorflow/tensorflow/issues/59438",
    ),
    Rule(
        id="jit-switched-off",
        severity=Severity.DEGRADED,
        title="Keras switched XLA off for this model",
        meaning="You asked for jit_compile=True. Keras refuses if a layer does not support it. With "
        "TensorFlow it also refuses under op determinism, on an Apple GPU, and with a strategy "
        "of several replicas.",
        advice="If a layer's supports_jit is False, replace it, or move it into the tf.data pipeline if "
        "it only prepares data. Otherwise drop the setting that conflicts, or run without XLA.",
        on=PRINTED,
        pattern=r"Proceeding with .?jit_compile=False",
        example="Model doesn't support `jit_compile=True`. Proceeding with `jit_compile=False`.",
        source="keras/src/trainers/trainer.py",
    ),
    Rule(
        id="convolution-fallback",
        severity=Severity.DEGRADED,
        title="XLA could not benchmark any convolution algorithm, and uses a default",
        meaning="Each candidate failed, often for lack of memory. The default can be slower.",
        advice="Use a smaller batch, or leave more GPU memory free for cuDNN.",
        tips=LEAVE_GPU_MEMORY,
        on=PRINTED,
        pattern=r"Convolution performance may be suboptimal|Falling back to (?:the )?default algorithm",
        example="Failed to determine best cudnn convolution algorithm: INTERNAL: All algorithms "
        "failed. Convolution performance may be suboptimal.",
        source="https://github.com/jax-ml/jax/issues/8506",
        explains=("cudnn-call-failed", "cudnn-init-failed"),
    ),
    Rule(
        id="delegate-not-used",
        severity=Severity.DEGRADED,
        title="Part of a TensorFlow Lite model runs on the CPU",
        meaning="The GPU delegate cannot run the ops that the message lists, or not with those types or "
        "shapes. Other ops can move to the CPU with them.",
        advice="Replace those ops, or accept the split.",
        on=PRINTED,
        pattern=r"operations are not supported by GPU delegate",
        example="Following operations are not supported by GPU delegate:",
        source="tensorflow/lite/delegates/gpu/common/model_builder.cc",
    ),
    Rule(
        id="host-compute",
        severity=Severity.DEGRADED,
        title="XLA computes on the host, because an operand is in host memory",
        meaning="An offloaded tensor is used without being moved back to the device, so that op runs on "
        "the CPU.",
        advice="Move the tensor that the message names to device memory before it is used.",
        tips=(
            Tip(
                "Put it there inside the compiled function:\n\n"
                '    x = jax.device_put(x, sharding.with_memory_kind("device"))',
                when=(Framework.JAX,),
            ),
        ),
        on=PRINTED,
        pattern=r"Converting into host compute|will be converted into host compute",
        example='Found an instruction ("add.3") which does device compute in host memory space. '
        "Converting into host compute.",
        source="xla/hlo/transforms/host_offloader.cc",
    ),
    Rule(
        id="constants-captured",
        severity=Severity.DEGRADED,
        title="Gigabytes of arrays were compiled into the program as constants",
        meaning="The function closes over them, so each compilation copies them. That takes time and "
        "memory.",
        advice="Pass the arrays as arguments. To see where they are captured:"
        + setting("JAX_CAPTURED_CONSTANTS_REPORT_FRAMES", "-1"),
        on=PRINTED,
        pattern=r"A large amount of constants were captured",
        example="A large amount of constants were captured during lowering (4.46GB total).",
        source="jax/_src/interpreters/mlir.py",
    ),
    Rule(
        id="tensorrt-fell-back",
        severity=Severity.DEGRADED,
        title="Part of the model runs without TensorRT",
        meaning="An engine could not be built or run, so TensorFlow runs that segment itself. Results are "
        "the same.",
        advice="The TensorRT error before it says why. Build the engines ahead of time with "
        "converter.build(), for every input shape, or raise minimum_segment_size to leave that segment "
        "out.",
        on=PRINTED,
        pattern=r"Engine (?:creation|retrieval) for .* failed|Failed to enqueue batch for TRT engine"
        r"|Failed to execute engine, retrying with native segment",
        example="Engine creation for TRTEngineOp_0 failed. The native segment will be used instead.",
        source="https://github.com/tensorflow/tensorflow/blob/v2.15.0/tensorflow/compiler/tf2tensorrt/kernels/trt_engine_op.cc",
    ),
)
