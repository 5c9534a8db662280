"""Detect what a logged program ran on: its framework, device, system and major versions."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from compiler_core.logs.pattern_set import PatternSet

SAMPLE_BYTES = 128 << 10  # Of each end of a log.


class Trait(StrEnum):
    """One answer to a question such as "which framework?". Each subclass is one question."""


class Framework(Trait):
    TENSORFLOW = "TensorFlow"
    TFLITE = "TensorFlow Lite"
    JAX = "JAX"
    PYTORCH = "PyTorch"
    PYTORCH_XLA = "PyTorch/XLA"


class Device(Trait):
    CPU = "CPU"
    CUDA = "NVIDIA GPU"
    ROCM = "AMD GPU"
    METAL = "Apple GPU"
    TPU = "TPU"


class System(Trait):
    LINUX = "Linux"
    WSL = "WSL"
    WINDOWS = "Windows"
    MACOS = "macOS"


class Cuda(Trait):
    V11 = "CUDA 11"
    V12 = "CUDA 12"
    V13 = "CUDA 13"


class Keras(Trait):
    V2 = "Keras 2"
    V3 = "Keras 3"


def _cuda(major: int) -> str:
    # nvidia-smi's "CUDA Version" is left out: it is the driver's limit, not what is installed.
    return (
        rf"cuda[-_]?{major}\b|cuda{major}_|[-+/]cu{major}\d?\b|lib(?:cudart|cublas)\.so\.{major}"
        rf"|cudart64_{major}|(?:Runtime|Toolkit): {major}\.\d"
    )


# Of each kind, the first trait whose pattern occurs wins. JAX and PyTorch programs often import
# TensorFlow for their data, and every JAX start probes for devices that are not there. So the rarer
# trait comes first, and a failed probe or a package's name in pip's output is no sign.
_SIGNS: dict[Trait, str] = {
    Framework.PYTORCH_XLA: r"torch_xla[/\\.]|\b_XLAC\b|pt-xla-profiler|\bPJRT_DEVICE\b",
    Framework.JAX: (
        r"\bjax(?:lib)?[/\\.](?:_src|_jax|xla_|errors|experimental|numpy|interpreters)"
        r"|packages[/\\](?:jax|flax|jax_plugins)[/\\]|(?:Xla|Jax)RuntimeError|[IWEF] external/xla/xla/"
        r"|backend[/\\]jax[/\\]|\bjit\(\w|[Mm]odule jit_|xla_bridge|JAX_TRACEBACK"
        r"|module 'jax|Unable to initialize backend"
        r"|-enabled jaxlib|No GPU/TPU found|(?:Cuda|Tpu|Cpu|Rocm)Device\(id"
        r"|external/org_tensorflow/tensorflow/(?:compiler/xla|stream_executor/(?:gpu|cuda))"
    ),
    Framework.PYTORCH: (
        r"packages[/\\]torch[/\\]|\btorch\.(?:cuda|distributed|OutOfMemoryError)|\bc10::"
        r"|CUDA out of memory\. Tried|backend[/\\]torch[/\\]"
    ),
    Framework.TFLITE: (
        r"(?:tensorflow|mlir)[/\\.]lite[/\\.]|ConverterError|tf_tfl_flatbuffer|tflite_runtime"
        r"|ai_edge_litert|TFLiteConverter|'tfl\.\w+'"
    ),
    Framework.TENSORFLOW: (
        r"(?m)(?:^|[\s\"']|\./|packages[/\\])tensorflow(?:_core|_serving)?[/\\.]\w|external/local_xla"
        r"|:tensorflow:|OP_REQUIRES|OOM when allocating|\[Op:|\{\{(?:function_)?node "
        r"|Graph execution error|tf\.function|This TensorFlow binary|/job:\w+/replica:"
        r"|module 'tensorflow| (?:gpu_device|local_rendezvous|op_kernel|device_compiler)\.(?:cc|h):"
    ),
    Device.TPU: (
        r"A Google TPU may be present|TPU is already in use|XLA:TPU|TpuDevice\(|device:TPU:\d"
        r"|memory space (?:hbm|vmem|smem)|TPU kernel|TPU has started|PJRT_DEVICE=TPU|XLA_TPU_JIT"
        r"|TPU initialization failed|RuntimeError: Unable to initialize backend 'tpu'"
        r"|[Cc]ore halted|\bE(?:010[01]|0200|[123]\d00|[12]00\d): |Initializing the TPU system"
        r"|Attempting to (?:reserve|allocate) \S+ .*That was not possible|(?i:hbm usage)|TPU_\d\("
    ),
    Device.ROCM: (
        r"platform ROCM|/opt/rocm|HIP_ERROR_|hipError|HSACO|MIOpen|\bgfx\d{3}|RocmDevice\("
        r"|AMDGPU|bitcode module is required|stream_executor/rocm/|ROCBLAS_|jax_rocm|xla_rocm"
        r"|Memory access fault by GPU node"
    ),
    Device.METAL: (
        r"Metal device set to|metal_plugin|libmetal|(?:name:|[Pp]latform) '?METAL|MPSGraph"
        r"|MetalPerformanceShaders"
    ),
    Device.CUDA: (
        r"platform CUDA|compute ?[cC]apability:? \d|CudaDevice\(|GPU_\d+_bfc|An NVIDIA GPU may be|ptxas"
        r"|NVIDIA-SMI|Loaded cuDNN|CU(?:DNN|BLAS)_STATUS|CUDA out of memory|libdevice|xla_cuda\d"
        r"|CUDA_ERROR_(?:OUT_OF_MEMORY|ILLEGAL|LAUNCH)"
    ),
    Device.CPU: r"by allocator (?:mkl)?cpu|Out of memory allocating \d+ bytes",
    System.WSL: (
        r"/usr/lib/wsl|microsoft-standard|/mnt/[cd]/|kernel may have been built without NUMA"
    ),
    System.WINDOWS: r"\b[A-Za-z]:\\\w|\w\.dll\b|DLL load failed|Windows fatal exception",
    System.MACOS: r"[\s\"']/Users/\w|\.dylib\b|/opt/homebrew|/Library/|Metal device set|-darwin",
    System.LINUX: r"[\s\"']/(?:home|usr|opt|root|srv|sys)/|\.so\b",
    Cuda.V13: _cuda(13),
    Cuda.V12: _cuda(12),
    Cuda.V11: _cuda(11),
    Keras.V2: r"tf_keras[/\\]|keras[/\\](?:src[/\\])?engine[/\\]|\[=+>?\.*\] - ",
    Keras.V3: r"keras[/\\]src[/\\](?:backend|trainers|ops|models)[/\\]|Keras 3|\d/\d+ \S*━{5}",
}
# A log that does not say is taken to be one of these, as nearly all are.
_USUAL = {Framework.TENSORFLOW, Framework.JAX, Device.CUDA}


@dataclass(frozen=True)
class Environment:
    """What a log shows of the program's surroundings. It has at most one trait of each kind."""

    traits: tuple[Trait, ...] = ()

    @classmethod
    def of_log(cls, path: Path) -> "Environment":
        """Reads only the two ends of the log, where the start-up messages and the failure are."""
        with path.open("rb") as file:
            head = file.read(SAMPLE_BYTES)
            file.seek(max(len(head), path.stat().st_size - SAMPLE_BYTES))
            return cls().refined_by((head + file.read()).decode(errors="replace"))

    def refined_by(self, text: str) -> "Environment":
        """Returns the environment in which what the text shows replaces what was known."""
        by_kind = {type(trait): trait for trait in (*self.traits, *_sign_set().match(text))}
        return Environment(tuple(by_kind[k] for k in Trait.__subclasses__() if k in by_kind))

    def get(self, kind: type[Trait]) -> Trait | None:
        return next((trait for trait in self.traits if isinstance(trait, kind)), None)

    def has(self, trait: Trait) -> bool:
        # The TensorFlow Lite converter runs inside TensorFlow.
        is_implied = trait is Framework.TENSORFLOW and Framework.TFLITE in self.traits
        return trait in self.traits or is_implied

    def may_have(self, trait: Trait) -> bool:
        """True if the log shows the trait, or shows none of its kind and it is a usual one."""
        return self.has(trait) or (trait in _USUAL and not self.get(type(trait)))


@cache
def _sign_set() -> PatternSet[list[Trait]]:
    """Returns a matcher that lists the traits which a text shows, the winner of each kind last."""
    traits = list(_SIGNS)
    return PatternSet(list(_SIGNS.values()), lambda hits: [traits[hit] for hit in reversed(hits)])
