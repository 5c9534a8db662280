"""The names under which `app.workspace` was first released."""

from app.workspace import PREFIX, claim, remove_abandoned

__all__ = ["PREFIX", "claim", "remove_abandoned"]
