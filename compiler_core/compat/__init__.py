"""Names that a release offered and that have since moved or changed. No live code uses them.

`compiler_core` calls `install` when it is imported. An old name then resolves as it did, with a
DeprecationWarning, and nothing here is loaded until a program asks for one.
"""

import importlib
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_INTAKE, _TEXT = "compiler_core.compat.intake", "compiler_core.compat.text"

# For each module of the release: its old names, each with the module that now serves it.
OLD_NAMES: dict[str, dict[str, str]] = {
    "compiler_core.intake": dict.fromkeys(("Upload", "identify", "receive"), _INTAKE),
    "compiler_core.intake.formats": dict.fromkeys(("Format", "encoding_of", "identify"), _INTAKE),
    "compiler_core.intake.layout": dict.fromkeys(
        ("MODEL_SUFFIXES", "files_under", "find_model"), _INTAKE
    ),
    "compiler_core.intake.module_text": {"find": _TEXT},
    "compiler_core.intake.modules": dict.fromkeys(("gather", "of_a_text"), _INTAKE),
    "compiler_core.intake.names": {"LITTER": _INTAKE},
    "compiler_core.intake.text": {"Text": _TEXT},
    "compiler_core.intake.upload": {
        **dict.fromkeys(("Upload", "receive", "receive_log"), _INTAKE),
        "MAX_NESTING": "compiler_core.intake.sorting",
    },
    "compiler_core.logs.blocks": {"read": _TEXT},
    "compiler_core.logs.decoding": {
        **dict.fromkeys(("copy_as_utf8", "open_text"), _TEXT),
        "with_plain_ends": "compiler_core.logs.line_ends",
    },
    "compiler_core.stages.logs": dict.fromkeys(
        ("Reading", "read", "take_alone"), "compiler_core.compat.logs"
    ),
}


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def _resolve(module: str, name: str) -> Any:
    if name not in OLD_NAMES[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    warnings.warn(f"{module}.{name} is deprecated.", DeprecationWarning, stacklevel=2)
    return getattr(importlib.import_module(OLD_NAMES[module][name]), name)


def _add_old_names(module: ModuleType) -> None:
    vars(module)["__getattr__"] = partial(_resolve, module.__name__)


class _LiveModuleLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_names(module)


class _RemovedModuleLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        _add_old_names(module)


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in OLD_NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin):
            return ModuleSpec(name, _RemovedModuleLoader())
        spec.loader = _LiveModuleLoader(name, spec.origin)
        return spec
