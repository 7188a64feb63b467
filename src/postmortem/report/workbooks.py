"""Open a workbook, and check the parameters that it is given."""

import ast
import difflib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from postmortem import bundled, plugins
from postmortem.errors import InputError

Notebook = dict[str, Any]


def find(name: str, settings: Mapping[str, Any]) -> Path:
    """One of ours, a file, or a plug-in's. Those are looked at last, as they are slow to load."""
    if name in bundled.WORKBOOKS:
        return bundled.workbook(name)
    if Path(name).is_file():
        return Path(name)
    added = (plugins.given(settings.get("plugins") or ()) + plugins.installed()).workbooks
    if name not in added:
        known = ", ".join([*bundled.WORKBOOKS, *added])
        raise InputError(f"{name}: no such workbook; give a file or one of {known}")
    return Path(added[name])


def read(path: Path, with_outputs: bool = False) -> Notebook:
    try:
        notebook: Notebook = json.loads(path.read_text("utf-8-sig"))
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
            if cell["cell_type"] == "code" and not with_outputs:
                cell.update(outputs=[], execution_count=None)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: not a Jupyter notebook") from None
    return notebook


def evidence_parameters(evidence: Path | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Absolute paths, since a kernel has a working folder of its own."""
    for path in filter(None, [evidence, settings.get("config"), *(settings.get("plugins") or ())]):
        if not Path(path).exists():
            raise InputError(f"{path}: no such file or folder")
    stated = {key: _absolute(value) for key, value in settings.items() if value}
    return ({"evidence": _absolute(evidence)} if evidence else {}) | (
        {"settings": stated} if stated else {}
    )


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_absolute, value))
    return str(value.resolve()) if isinstance(value, Path) else value


def is_within(evidence: Path | None) -> bool:
    """Python imports from its working folder, which must not make code of evidence."""
    return evidence is not None and Path.cwd().is_relative_to(evidence.resolve())


def tags(cell: Mapping[str, Any]) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def parameters_cell(notebook: Notebook) -> dict[str, Any]:
    return next((cell for cell in notebook["cells"] if "parameters" in tags(cell)), {"source": ""})


def _assignments(notebook: Notebook) -> dict[str, ast.expr]:
    try:
        statements = ast.parse(parameters_cell(notebook)["source"]).body
    except SyntaxError as error:
        raise InputError(
            f"the workbook's parameters cell is not plain Python: {error.msg}"
        ) from None
    return {
        target.id: each.value
        for each in statements
        if isinstance(each, ast.Assign | ast.AnnAssign) and each.value
        for target in (each.targets if isinstance(each, ast.Assign) else [each.target])
        if isinstance(target, ast.Name)
    }


def defaults(notebook: Notebook) -> dict[str, Any]:
    def literal(value: ast.expr) -> Any:
        try:
            return ast.literal_eval(value)
        except ValueError:
            return None

    return {name: literal(value) for name, value in _assignments(notebook).items()}


def checked(notebook: Notebook, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Values typed as their defaults are. papermill passes over typos, and reads `007` as 7."""
    known, values = defaults(notebook), {}
    for key, value in given.items():
        if key not in known:
            close = difflib.get_close_matches(key, list(known), 1)
            hint = (
                f"did you mean {close[0]!r}?"
                if close
                else f"it has {', '.join(known) or 'no cell tagged parameters'}"
            )
            raise InputError(f"{name}: no parameter {key!r}; {hint}")
        typed = (
            isinstance(value, str) and known[key] is not None and not isinstance(known[key], str)
        )
        values[key] = _parsed(f"{name}: parameter {key!r}", value, known[key]) if typed else value
    return values


def _parsed(what: str, text: str, default: Any) -> Any:
    try:
        value = json.loads(text.lower() if isinstance(default, bool) else text)
    except ValueError:
        value = None
    numbers = {type(value), type(default)} <= {int, float}
    if not numbers and type(value) is not type(default):
        raise InputError(f"{what} takes a value like {json.dumps(default)}, not {text!r}")
    return value


def fill_in(notebook: Notebook, values: Mapping[str, Any]) -> None:
    """Write values into the parameters cell, where the user will see and can change them."""
    cell, assigned = parameters_cell(notebook), _assignments(notebook)
    lines = cell["source"].encode().split(b"\n")  # the parser counts columns in bytes
    for name in sorted(values, key=lambda name: -assigned[name].lineno):
        old = assigned[name]
        first, last = old.lineno - 1, (old.end_lineno or old.lineno) - 1
        lines[first : last + 1] = [
            lines[first][: old.col_offset]
            + repr(values[name]).encode()
            + lines[last][old.end_col_offset :]
        ]
    cell["source"] = b"\n".join(lines).decode()
