"""Wraps jaxlib's private calls to parse, convert, compile and run a module.

jaxlib compiles only StableHLO, so HLO makes a round trip through StableHLO on its way to XLA.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Sequence

import jax
import numpy as np
from jax._src import xla_bridge
from jax._src.interpreters import mlir
from jax.extend.backend import get_backend
from jaxlib import _hlo, _jax

from .. import cuda
from ..hlo.ir.module import Module
from ..hlo_protocol import OLDER_EMITTERS_FLAG, Build, Problem

# What jaxlib raises when XLA rejects something.
REJECTIONS = (RuntimeError, ValueError, IndexError)
PLATFORMS = {"cpu": "cpu", "gpu": "cuda"}
MAX_MESSAGE = 4000
GPU_FLAGS = "--xla_gpu_unsafe_fallback_to_driver_on_ptxas_not_found=true"
# XLA's own matrix kernels ignore NVIDIA's TF32 switch, so this sends products to cuBLAS.
WITHOUT_TF32_FLAGS = "--xla_gpu_enable_triton_gemm=false"
_POSITION = re.compile(r'was parsing (\d+):(\d+)|loc\("-":(\d+):(\d+)\)|-:(\d+):(\d+): error')

OPTIMISED = Build(
    device="cpu", disabled_passes=[], optimise_code=True, form="plain", without_tf32=False
)


def problem(error: BaseException) -> Problem:
    """Returns an error's message, with the line and column that it names."""
    message = str(error).strip()
    position = _POSITION.search(message)
    line, column = map(int, filter(None, position.groups())) if position else (0, 0)
    return Problem(message=message[:MAX_MESSAGE], line=line, column=column)


def parse(source: str) -> Any:
    return _hlo.hlo_module_from_text(source)


def from_proto(data: bytes) -> Any:
    return _hlo.HloModule.from_serialized_hlo_module_proto(data)


def from_stablehlo(code: bytes) -> Any:
    return _jax.mlir.mlir_module_to_xla_computation(code).get_hlo_module()


def printed(parsed: Any, large_constants: bool = True) -> str:
    options = _hlo.HloPrintOptions()
    options.print_large_constants = large_constants
    options.print_operand_shape = False
    return str(parsed.to_string(options))


def to_stablehlo(module: Module | str) -> bytes:
    return bytes(_jax.mlir.hlo_to_stablehlo(parse(str(module)).as_serialized_hlo_module_proto()))


def start(
    device: str, without_tf32: bool = False, host_devices: int = 1, older_emitters: bool = False
) -> Any:
    """Starts and returns the backend, in this child only.

    Raises RuntimeError if the device is absent.
    """
    if device == "gpu":
        os.environ["XLA_FLAGS"] = GPU_FLAGS + f" {WITHOUT_TF32_FLAGS}" * without_tf32
    else:
        xla_bridge._plugins_registered = True  # Loading the GPU's would slow each call down.
        if older_emitters:
            os.environ["XLA_FLAGS"] = OLDER_EMITTERS_FLAG
    if host_devices > 1:
        jax.config.update("jax_num_cpu_devices", host_devices)
    if without_tf32:
        cuda.turn_tf32_off()
    jax.config.update("jax_platforms", PLATFORMS[device])
    try:
        return get_backend(PLATFORMS[device])
    except AssertionError as error:  # JAX skips CUDA without a driver, and then has no backend.
        raise RuntimeError("JAX found no NVIDIA device.") from error


def compile_code(
    client: Any,
    code: bytes,
    build: Build,
    dumps: Path | None = None,
    options: Any = None,
    devices: Sequence[Any] = (),
) -> Any:
    """Compiles for the client's first device, or for `devices` with `options` from `several_devices`."""
    devices = devices or client.devices()[:1]
    options = options or _jax.CompileOptions()
    debug = options.executable_build_options.debug_options
    if build["disabled_passes"]:
        debug.xla_disable_hlo_passes = ",".join(build["disabled_passes"])
    if not build["optimise_code"]:
        debug.xla_backend_optimization_level = 0
    if dumps:
        debug.xla_dump_to, debug.xla_dump_hlo_pass_re = str(dumps), ".*"
    if build.get("virtual_gpu"):
        module = mlir.ir.Module.parse(code, context=mlir.make_ir_context())
        return client.compile(module, _jax.DeviceList(tuple(devices)), options)
    return client.compile_and_load(code, _jax.DeviceList(tuple(devices)), options)


def flops(client: Any, parsed: Any) -> float | None:
    """Returns XLA's estimate of the floating-point operations, or None if XLA cannot tell.

    XLA signals that with a negative count, which a custom call causes.
    """
    counted = float(_jax.hlo_module_cost_analysis(client, parsed).get("flops", 0))
    return counted if counted >= 0 else None


def placed(executable: Any, inputs: Sequence[Any]) -> list[Any]:
    return [jax.device_put(array, executable.local_devices()[0]) for array in inputs]


def execute(executable: Any, inputs: Sequence[Any]) -> list[Any]:
    outputs = executable.execute(placed(executable, inputs))
    # A token comes back as an empty array that NumPy cannot convert.
    return [np.asarray(out) if out.size else np.zeros(out.shape, out.dtype) for out in outputs]
