"""Count the compiles of each function among the modules of a dump folder."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from compiler_core.compiles import jax_names
from compiler_core.compiles.records import Compile, History, Origin

# What XLA and JAX put before a module's name in a file's, and TensorFlow around a function's name.
_FILE_PREFIX = re.compile(r"(?:\d+\.)?module_\d+\.|jax_ir\d+_")
_TF_FUNCTION = re.compile(r"(?:a_|__)inference_(.+?)_\d+(?:_|\.|$)|(cluster_\d+)")
# Unrelated programs share these names, so only modules of the same length are taken for one function.
_SHARED_NAMES = re.compile(r"SyncTensorsGraph|IrToHlo|.*lambda.*|.*unnamed.*|fn|main|computation")


def histories(dumped: Iterable[tuple[str, int, Compile]]) -> list[History]:
    """Returns a history for each folder, from each module's file, instruction count and compile."""
    by_folder: dict[str, History] = {}
    for file, instructions, each in sorted(dumped, key=lambda item: item[0]):
        folder = PurePosixPath(file).parent.as_posix()
        history = by_folder.setdefault(folder, History(Origin.DUMP, folder))
        module = _FILE_PREFIX.sub("", each.function)
        of_tensorflow = _TF_FUNCTION.match(module)
        if of_tensorflow:
            each.function = of_tensorflow[1] or of_tensorflow[2]
        else:
            each.function = re.sub(r"\.\d+$", "", jax_names.without_jit(module))
        # A name may cover several functions, which then take different numbers of arguments.
        each.key = f"{len(each.arguments or ())}"
        each.key += f" {instructions}" * bool(_SHARED_NAMES.fullmatch(each.function))
        each.is_of_tensorflow = bool(of_tensorflow)
        if module != each.function and not of_tensorflow and jax_names.is_eager(each.function):
            history.eager_count += 1
        else:
            history.compiles.append(each)
    return list(by_folder.values())
