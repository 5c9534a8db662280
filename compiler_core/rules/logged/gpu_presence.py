"""Whether the GPU is in use. Having none is benign, unless the log shows that one was there."""

from compiler_core.evidence import Event
from compiler_core.report import Severity
from compiler_core.rules.environment import Device, Framework, System
from compiler_core.rules.logged.shared_tips import INSTALL_JAX_EXTRA
from compiler_core.rules.rule import PRINTED, Rule
from compiler_core.rules.tips import Tip, setting

GPU_FOUND, GPU_USED = "GPU found", "GPU used"
GPU_UNUSED = "GPU found and not used"  # `in_context` derives it from the other two.
FACTS = {
    GPU_FOUND: r"Found device \d+ with properties|successful NUMA node read|An NVIDIA GPU may be present"
    r"|NVIDIA-SMI \d"
    r"|Cannot dlopen some GPU libraries|Adding visible gpu devices|kernel reported version is: \d",
    GPU_USED: r"(?:Creat(?:ed|ing)) (?:TensorFlow )?device \(?\S*(?:GPU|gpu):\d|Loaded cuDNN version"
    r"|XLA service \S+ (?:initialized for|executing computations on) platform (?:CUDA|ROCM)|GPU_\d+_bfc"
    r"|The NVIDIA driver's CUDA version is|Delay kernel timed out|Trying algorithm \S+ for conv",
}
_LIBRARIES_MISSING = (
    r"(?:load dynamic|n't open CUDA|not dlopen) library '?(?:lib)?(?:cu|nv)"
    r"|Cannot dlopen some GPU libraries|Skipping registering GPU devices|Error loading CUDA libraries"
)
_FAILURES_WITHOUT_A_GPU = (
    "no-backend",
    "no-gpu-kernel",
    "device-not-found",
    "traceback-cut-off",
    "cuda-call-failed",
    "cudnn-init-failed",
)

RULES = (
    Rule(
        id="optional-library-missing",
        severity=Severity.BENIGN,
        title="An optional GPU library is missing or cannot be used",
        meaning="TensorRT is used only by the TF-TRT converter, CUPTI only by the profiler, and NCCL only "
        "between GPUs. Training and inference on one GPU work without them.",
        advice="Nothing needs to change, unless you convert with TF-TRT, profile the GPU or use several "
        "GPUs.",
        on=PRINTED,
        pattern=r"Could not find TensorRT|Cannot dlopen (?:some|all) TensorRT|Unable to load NCCL library"
        r"|(?:load dynamic|open CUDA) library '?(?:lib)?(?:nvinfer|cupti)"
        r"|TensorRT.* not (?:found|installed)|CUPTI_ERROR_"
        r"|(?i:cupti\w*).{0,80}(?:fail|error|could not be loaded|ignored due to)",
        example="TF-TRT Warning: Could not find TensorRT",
        source="tensorflow/compiler/tf2tensorrt/utils/py_utils.cc",
    ),
    Rule(
        id="gpu-libraries-missing",
        severity=Severity.DEGRADED,
        title="A GPU was found, but CUDA libraries are missing, so it is not used",
        meaning="TensorFlow registers a GPU only if every CUDA library that it was built for loads. "
        "Otherwise it runs on the CPU, with no further warning.",
        advice="Install the CUDA and cuDNN versions that this TensorFlow names, then check:\n\n"
        '    print(tf.config.list_physical_devices("GPU"))',
        tips=(
            Tip(
                "On Linux, pip install 'tensorflow[and-cuda]' installs them.",
                unless=(System.WINDOWS,),
            ),
            Tip(
                "Put their bin folders on PATH. TensorFlow 2.10 is the last version with GPU support on "
                "native Windows; later ones need WSL 2.",
                when=(System.WINDOWS,),
            ),
        ),
        on=PRINTED,
        pattern=rf"{_LIBRARIES_MISSING}|Could not find cuda drivers on your machine",
        example="Cannot dlopen some GPU libraries. Please make sure the missing libraries mentioned "
        "above are installed properly",
        source="tensorflow/core/common_runtime/gpu/gpu_device.cc",
        gpu="lost",
        needs=GPU_UNUSED,
        explains=_FAILURES_WITHOUT_A_GPU,
    ),
    Rule(
        id="no-gpu-here",
        severity=Severity.BENIGN,
        title="There is no GPU here, so the CPU is used",
        meaning="The build can use a GPU, but found no driver or device, or CUDA_VISIBLE_DEVICES "
        'hides them. "Could not find cuda drivers" means that the CUDA runtime library did '
        "not load, even if a driver is there.",
        advice="Nothing needs to change, unless this machine has a GPU that you meant to use.",
        tips=(
            Tip(
                "If so, check that nvidia-smi sees it from the same container, that CUDA_VISIBLE_DEVICES "
                "allows it, and that CUDA is installed.",
                when=(Device.CUDA,),
            ),
            Tip(
                "If so, check that rocminfo sees it, and that the user has permission to open /dev/kfd.",
                when=(Device.ROCM,),
            ),
            Tip(
                "The tensorflow-cpu package does not look for a GPU.", when=(Framework.TENSORFLOW,)
            ),
        ),
        on=PRINTED,
        pattern=r"cuInit.*(?:NO_DEVICE|no CUDA-capable|UNKNOWN ERROR \((?:303|100|34|-1)\)|STUB_LIBRARY)"
        r"|Could not find cuda drivers on your machine|Ignore above cudart dlerror"
        r"|kernel driver does not appear to be running|no NVIDIA GPU device is present"
        r"|CUDA_VISIBLE_DEVICES is set to (?:-1|none|an empty)|was unable to find libcuda\.so"
        r"|libcuda reported version is: (?:Not found|NOT_FOUND)"
        r"|(?:ROCM device count|hipInit): (?:HIP_ERROR_NoDevice|hipErrorNoDevice)",
        example="failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected",
        source="xla/stream_executor/cuda/cuda_diagnostics.cc",
        gpu="absent",
    ),
    Rule(
        id="gpu-driver-error",
        severity=Severity.DEGRADED,
        title="The CUDA driver is installed but failed, so the GPU is not used",
        meaning="The driver returned an error, so this machine has one installed. The program continues "
        "on the CPU, or stops if it requires a GPU.",
        advice="Run nvidia-smi from where the program runs. After a driver update or a suspend, reboot.",
        tips=(
            Tip(
                "Reloading nvidia_uvm can avoid the reboot. If you use a container, start it with GPU "
                "access. On NVSwitch machines, start nvidia-fabricmanager.",
                when=(Device.CUDA,),
                unless=(System.WINDOWS, System.WSL),
            ),
            Tip(
                "Update the Windows driver and run wsl --update. Do not install a Linux driver inside WSL.",
                when=(System.WSL,),
            ),
            Tip(
                "With ROCm, run rocminfo instead, and check that the user has permission to open /dev/kfd.",
                when=(Device.ROCM,),
            ),
        ),
        on=PRINTED,
        pattern=r"[Ff]ailed call to cuInit|does not match DSO version"
        r"|cudaGetDevice\(\) failed.*driver version is insufficient|cuInit\(0\) failed"
        r"|failed call to hipInit",
        example="failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error",
        source="https://github.com/tensorflow/tensorflow/issues/5777",
        gpu="lost",
        explains=_FAILURES_WITHOUT_A_GPU,
    ),
    Rule(
        id="cuda-libraries-absent",
        severity=Severity.BENIGN,
        title="CUDA libraries are not installed, and nothing shows a GPU that needs them",
        meaning="The build tries to load them as it starts, and continues on the CPU if it cannot. "
        "Without a GPU, nothing is lost.",
        advice="Nothing needs to change, unless this machine has a GPU that you meant to use.",
        tips=(
            Tip("If so, install the CUDA version that the message names.", when=(Device.CUDA,)),
            Tip(
                "The tensorflow-cpu package does not look for a GPU.", when=(Framework.TENSORFLOW,)
            ),
        ),
        on=PRINTED,
        pattern=_LIBRARIES_MISSING,
        example="Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: "
        "cannot open shared object file",
        source="tensorflow/core/common_runtime/gpu/gpu_device.cc",
        gpu="absent",
    ),
    Rule(
        id="gpu-ignored",
        severity=Severity.DEGRADED,
        title="A GPU was found but ignored",
        meaning="This build does not support its architecture, or it has few multiprocessors compared "
        'with a larger GPU in the machine. "No supported devices" can also mean that too little GPU '
        "memory was free to initialise CUDA.",
        advice="Use a build that supports this GPU, and check its free memory with nvidia-smi. If "
        "the message is about the core count, lower the minimum to that count:\n\n"
        '    os.environ["TF_MIN_GPU_MULTIPROCESSOR_COUNT"] = "4"',
        on=(Event.LOG_INFO, Event.LOG_WARNING),
        pattern=r"Ignoring visible gpu device|no supported devices found for platform (?:CUDA|ROCM)",
        example="Ignoring visible gpu device (device: 0, name: GeForce GT 740M) with Cuda compute "
        "capability 3.0",
        source="tensorflow/core/common_runtime/gpu/gpu_device.cc",
        gpu="lost",
        explains=_FAILURES_WITHOUT_A_GPU,
    ),
    Rule(
        id="jax-gpu-not-used",
        severity=Severity.DEGRADED,
        title="JAX fell back to the CPU on a machine with a GPU or TPU",
        meaning="The plugin for that device is missing, or could not start. Everything runs, but on "
        "the CPU.",
        advice="Fix the error that the log shows before this message, if there is one. Otherwise install "
        "JAX's extra for the device.",
        tips=(
            *INSTALL_JAX_EXTRA,
            Tip(
                "Remove other CUDA installations from LD_LIBRARY_PATH. To get an error instead of the "
                "fallback, list the platforms explicitly. Callbacks need the CPU among them:"
                + setting("JAX_PLATFORMS", "cuda,cpu"),
                when=(Device.CUDA,),
            ),
            Tip("JAX has no CUDA build for native Windows. Use WSL 2.", when=(System.WINDOWS,)),
            Tip(
                "Only one process can hold a TPU, so end any other that uses it, such as a notebook's "
                "kernel. If none does, run pip install -U 'jax[tpu]'. To get an error instead of the "
                "fallback:" + setting("JAX_PLATFORMS", "tpu,cpu"),
                when=(Device.TPU,),
            ),
        ),
        on=PRINTED,
        pattern=r"An NVIDIA GPU may be present|A Google TPU may be present"
        r"|CUDA backend failed to initialize"
        r"|Unable to initialize backend '(?:cuda|gpu)': (?:Unable to load|Found CUDA version"
        r"|Outdated|INTERNAL|FAILED_PRECONDITION: (?:[^N]|No [^v]))",
        example="An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not "
        "installed. Falling back to cpu.",
        source="jax/_src/xla_bridge.py",
        gpu="lost",
        explains=_FAILURES_WITHOUT_A_GPU,
    ),
    Rule(
        id="jax-no-accelerator",
        severity=Severity.BENIGN,
        title="JAX found no GPU or TPU, so the CPU is used",
        meaning="Nothing else in the log shows that one is there. Results are not affected.",
        advice="If there is one, install the jax extra for it. Otherwise upgrade JAX, which no longer "
        "logs this, or select the CPU explicitly:" + setting("JAX_PLATFORM_NAME", "cpu"),
        on=PRINTED,
        pattern=r"No GPU/TPU found",
        example="No GPU/TPU found, falling back to CPU. (Set TF_CPP_MIN_LOG_LEVEL=0 and rerun for "
        "more info.)",
        source="https://github.com/jax-ml/jax/issues/6805",
        gpu="absent",
    ),
    Rule(
        id="jax-backend-probe",
        severity=Severity.BENIGN,
        title="JAX tried a backend that is not installed",
        meaning="At start-up, JAX tries each backend in turn, and uses the best one that works.",
        advice="Nothing needs to change. To skip the others, list the platforms that you use in "
        "JAX_PLATFORMS before JAX is imported. Keep cpu in the list, since callbacks need it.",
        on=PRINTED,
        pattern=r"Unable to initialize backend |No TPU platform found|TpuPlatform is not available"
        r"|Failed to (?:open|load) libtpu"
        r"|Jax plugin configuration error",
        example="Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so",
        source="jax/_src/xla_bridge.py",
    ),
    Rule(
        id="gpu-kernels-from-ptx",
        severity=Severity.DEGRADED,
        title="Kernels for this GPU are JIT-compiled at start-up, which can take many minutes",
        meaning="The build has no machine code for this GPU, so the driver compiles it from PTX. Later "
        "runs reuse the driver's cache.",
        advice="Use a newer TensorFlow, or give the driver a larger cache:\n\n"
        '    os.environ["CUDA_CACHE_MAXSIZE"] = "4294967296"',
        on=PRINTED,
        pattern=r"was not built with CUDA kernel binaries compatible with compute capability",
        example="TensorFlow was not built with CUDA kernel binaries compatible with compute "
        "capability 9.0.",
        source="tensorflow/core/common_runtime/gpu/gpu_device.cc",
        explains=("ptx-too-new",),
    ),
)
