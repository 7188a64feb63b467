"""The cases, a subpackage a set.

To add a set, make ``sets/<set>/`` with an ``__init__.py``, its programs in ``programs/`` and any
number of modules of functions decorated with ``@fault`` or ``@healthy``. Nothing needs registering.
"""

import importlib
import pkgutil

from ..harness.case import Case


def discover() -> dict[str, Case]:
    """Find every case of every set, by name."""
    cases: dict[str, Case] = {}
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        for case in vars(importlib.import_module(module.name)).values():
            if isinstance(case, Case) and cases.setdefault(case.name, case) is not case:
                raise ValueError(f"two cases are named {case.name}")
    return cases
