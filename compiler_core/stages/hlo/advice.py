"""The line of code that switches passes off."""

from compiler_core import phrases
from compiler_core.engines.hlo_protocol import OLDER_EMITTERS_FLAG

CODE_GENERATION = "code optimisation"
PARTITIONER = "spmd-partitioning"  # It is switched off by running on one device.


def switch_off(names: list[str], result: str, older_emitters: bool = False) -> str:
    if PARTITIONER in names:
        others = [name for name in names if name != PARTITIONER]
        also = f" with {phrases.listing(others)} off" if others else ""
        return (
            f"On one device{also}, {result}. Constrain the operands of the op at fault to another "
            "sharding, such as a replicated one:\n\n"
            "    x = jax.lax.with_sharding_constraint(x, NamedSharding(mesh, PartitionSpec()))"
        )
    passes = [name for name in names if name != CODE_GENERATION]
    flags = [f"--xla_disable_hlo_passes={','.join(passes)}"] if passes else []
    flags += ["--xla_backend_optimization_level=0"] if CODE_GENERATION in names else []
    flags += [OLDER_EMITTERS_FLAG] if older_emitters else []
    return (
        f"With {phrases.listing(names)} off, {result}. Set this before the framework is imported:\n\n"
        f'    os.environ["XLA_FLAGS"] = "{" ".join(flags)}"'
    )
