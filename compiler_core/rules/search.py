"""Groups the catalogue's rules by topic, and finds rules by words."""

from compiler_core.rules import (
    bounded,
    costs,
    execution,
    graph,
    grappler,
    hlo,
    hlo_limits,
    our_limits,
    recompiles,
    restrictions,
    xla,
)
from compiler_core.rules.catalogue import CATALOGUE
from compiler_core.rules.logged import (
    compilation,
    distributed,
    endings,
    gpu_compilers,
    gpu_presence,
    input_notices,
    installation,
    recovered,
    runtime,
    runtime_notices,
    slowness,
    startup,
    training,
    unnamed,
)
from compiler_core.rules.rule import Rule

MIN_NAME_LENGTH = 6
TOPICS: dict[str, tuple[Rule, ...]] = {
    "Wrong results and failed runs": (*execution.RULES, *hlo.RUN_RULES),
    "What XLA cannot compile": (
        *xla.RULES,
        *restrictions.RULES,
        *hlo.COMPILE_RULES,
        *compilation.RULES,
    ),
    "Bounded dynamic shapes": (*bounded.RESULT_RULES, *bounded.RUN_RULES),
    "Graphs and Grappler's passes": (*graph.RULES, *grappler.RULES, *recovered.RULES),
    "Speed, memory and recompiles": (*costs.RULES, *recompiles.RULES, *slowness.RULES),
    "GPUs and their libraries": (*gpu_presence.RULES, *gpu_compilers.RULES, *installation.RULES),
    "Training and input pipelines": (*training.WARNINGS, *training.FAILURES, *input_notices.RULES),
    "Run time and distributed jobs": (*runtime.RULES, *runtime_notices.RULES, *distributed.RULES),
    "Start-up messages": startup.RULES,
    "Crashes and unrecognised errors": (*endings.RULES, *unnamed.RULES),
    "What Graphtriage could not check": (*our_limits.RULES, *hlo_limits.RULES),
}


def mentions(rule: Rule, text: str) -> bool:
    """True if every word of the text is in the rule's id, wording, examples or source."""
    parts = rule.id, rule.title, rule.meaning, rule.example, rule.logged_example, rule.source
    described = " ".join(parts).lower()
    return all(word in described for word in text.lower().split())


def named_by(text: str) -> list[str]:
    """Returns the ids of the rules that have this name in their id, or in the file that logs them."""
    name = text.strip().lower()
    found = (rule for rule in CATALOGUE if name in f"{rule.id} {rule.source.rpartition('/')[2]}")
    return [rule.id for rule in found] if len(name) >= MIN_NAME_LENGTH else []
