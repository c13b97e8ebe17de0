"""Judge bounds against measurements, and report the verdicts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verify.api import assert_rate, check_rate, check_study
    from verify.inspection import check_assumptions

__all__ = ["assert_rate", "check_assumptions", "check_rate", "check_study"]

_HOMES = {"check_assumptions": "verify.inspection"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line can refuse bad arguments at once.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "verify.api")), name)
    raise AttributeError(f"module 'verify' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
