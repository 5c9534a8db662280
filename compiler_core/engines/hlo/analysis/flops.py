"""Counts a module's arithmetic.

XLA's own cost analysis counts a loop's body once, and TensorFlow does not expose it.
"""

from __future__ import annotations

import math
from collections import Counter

from ..ir import ops
from ..ir.module import Computation, Instruction, Module


def count(module: Module) -> int:
    calls = _calls(module)
    return sum(calls[name] * _own(each) for name, each in module.computations.items())


def in_later_iterations(module: Module) -> int:
    """Returns what XLA's analysis leaves out: each loop's iterations after the first."""
    calls, once = _calls(module), _calls(module, with_trip_counts=False)
    return sum((calls[n] - once[n]) * _own(each) for n, each in module.computations.items())


def _calls(module: Module, with_trip_counts: bool = True) -> Counter[str]:
    """Returns how often each computation runs. A reduction's is counted with its instruction."""
    calls = Counter({module.entry_name: 1})
    for name, computation in reversed(list(module.computations.items())):
        for each in (each for each in computation if each.opcode != "reduce"):
            times = _trip_count(each, module) if with_trip_counts and each.opcode == "while" else 1
            for callee in each.callees:
                calls[callee] += calls[name] * times
    return calls


def _trip_count(loop: Instruction, module: Module) -> int:
    """Returns the bound of a loop that counts up to a constant, and 1 for any other."""
    own = list(module.computations[loop.named_by("condition")[0]])
    own += [inner for each in own for name in each.callees for inner in module.computations[name]]
    comparisons = {each.attrs["direction"] for each in own if each.opcode == "compare"}
    constants = (each for each in own if each.opcode == "constant" and not each.shape.is_float)
    bounds = [int(each.literal) for each in constants if each.literal.isdecimal()]
    return min(filter(None, bounds), default=1) if comparisons == {"LT"} else 1


def _own(computation: Computation) -> int:
    return sum(_of(each, computation) for each in computation)


def _of(instruction: Instruction, computation: Computation) -> int:
    operands, size = computation.operands(instruction), instruction.shape.size
    if instruction.opcode == "dot":
        contracted = instruction.integers("lhs_contracting_dims")
        return 2 * size * math.prod(operands[0].shape.sizes[axis] for axis in contracted)
    if instruction.opcode == "convolution":
        kernel, labels = operands[1].shape, instruction.attrs["dim_labels"].split("_")[1]
        return 2 * size * kernel.size // max(1, kernel.sizes[labels.index("o")])
    if instruction.opcode == "reduce":
        return operands[0].shape.size
    return size if instruction.opcode in ops.ELEMENTWISE else 0
