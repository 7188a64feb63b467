"""Run a workbook with papermill, on this interpreter."""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from postmortem.errors import InputError, WorkbookError
from postmortem.report.workbooks import Notebook

# Only the kernel has read the evidence, and so knows what is hidden in it.
_ASK_FOR_THE_MASKS = """
if "postmortem.views" in __import__("sys").modules:
    from postmortem.views.widgets.saving import workbook_evidence
    if evidence := workbook_evidence():
        display({"application/json": {"masks": evidence.store.known}}, raw=True)
"""
# Imports and tables make many objects, and little garbage.
_FEWER_SWEEPS = "--IPKernelApp.code_to_run=__import__('gc').set_threshold(100_000)"


def execute(
    notebook: Notebook, parameters: Mapping[str, Any], environment: Mapping[str, str], folder: Path
) -> tuple[Notebook, list[str]]:
    """The executed notebook, and the patterns by which its evidence was masked.

    A mistake in the evidence comes back as the InputError that it was.
    """
    asking = nbformat.v4.new_code_cell(_ASK_FOR_THE_MASKS)

    class Kernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, a user's own `python3` kernel cannot win over this one.
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(**options, kernel_spec_manager=specs, transport_encryption="auto")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            arguments = [*options["extra_arguments"], _FEWER_SWEEPS]
            own = {"env": dict(environment), "cwd": str(folder), "extra_arguments": arguments}
            await super().start_kernel(**options | own)

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    watched = sys.stderr.isatty()
    try:
        executed: Notebook = papermill.execute_notebook(
            nbformat.from_dict(notebook | {"cells": [*notebook["cells"], asking]}),
            None,
            parameters=dict(parameters),
            kernel_name="python3",
            language="python",
            progress_bar=watched and {"desc": "Running the workbook", "leave": False},
            stderr_file=sys.stderr if watched else None,
            kernel_manager_class=Kernel,
            store_widget_state=False,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == InputError.__name__:
            raise InputError(error.evalue) from None
        raise WorkbookError(
            f"cell {error.exec_count} of the workbook failed: {error.ename}: {error.evalue}"
        ) from None
    except DeadKernelError:
        raise WorkbookError("the workbook's kernel died, perhaps for want of memory") from None
    # papermill reports success after sys.exit(0) and after Ctrl-C, with the later cells not run.
    for cell in executed["cells"]:
        if (
            cell["cell_type"] == "code"
            and cell["source"].strip()
            and cell["metadata"]["papermill"]["status"] != "completed"
        ):
            raise WorkbookError("the workbook stopped before its last cell")
    answers = (each.get("data", {}) for each in executed["cells"].pop()["outputs"])
    return executed, [
        mask for each in answers for mask in each.get("application/json", {}).get("masks", ())
    ]
