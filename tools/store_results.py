"""Run notebooks in place, keeping of their outputs only the plain text that nbval compares."""

import sys

import nbformat
from nbclient import NotebookClient


def is_compared(output: nbformat.NotebookNode) -> bool:
    return "text/plain" in output.data if "data" in output else output.get("name") != "stderr"


def store(path: str) -> None:
    notebook = nbformat.read(path, as_version=4)
    metadata = notebook.metadata.copy()
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(filter(is_compared, cell.outputs))
            for output in (output for output in cell.outputs if "data" in output):
                output.data = {"text/plain": output.data["text/plain"]}
    notebook.metadata = metadata
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        store(argument)
