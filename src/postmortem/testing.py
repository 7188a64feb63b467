"""A pytest plugin for nbval: of a view's outputs, compare only its plain statement of the result.

Enable it with `pytest -p postmortem.testing --nbval`.
"""

from typing import Any

from postmortem import bundled

_PICTURES = (
    "text/html",
    bundled.MARKDOWN_TYPE,
    bundled.PLOTLY_TYPE,
    bundled.FLAME_TYPE,
    bundled.STRUCTURE_TYPE,
    "stderr",
)


def pytest_collectstart(collector: Any) -> None:
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += _PICTURES
