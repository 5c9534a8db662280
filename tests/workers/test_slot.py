import pytest

from compiler_core.sandbox import Engine
from workers.slot import Role, Slot


@pytest.mark.parametrize(
    ("role", "warm", "expected"),
    [
        (Role.CPU, "all", ["tensorflow", "xla"]),
        (Role.CPU, "xla", ["xla"]),
        (Role.CPU, "none", []),
        (Role.LOGS, "all", []),
    ],
)
def test_only_the_chosen_engines_start_early(settings, monkeypatch, role, warm, expected):
    started, settings.WARM_ENGINES = [], warm
    monkeypatch.setattr(Engine, "start", lambda engine: started.append(engine.name))
    slot = Slot(role)
    slot.warm_up()
    slot.close()
    assert started == expected
