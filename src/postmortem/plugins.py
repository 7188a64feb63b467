"""Plug-ins: rules, formats, signatures and workbooks as a plain value, with no global registry."""

import os
import pkgutil
import runpy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from postmortem.errors import InputError

if TYPE_CHECKING:
    from postmortem.diagnosis.observations import Rule
    from postmortem.knowledge import Limit, Product, Signature
    from postmortem.readers.format import Format

ENTRY_POINT = "postmortem.plugins"


@dataclass(frozen=True)
class Plugin:
    """What a package or a file adds to postmortem.

    Give it as `plugins=[...]` to `pm.load` or `pm.diagnose`, assign it in a file that `--plugin`
    names, or publish it under the `postmortem.plugins` entry point.

    `rules` come from `pm.rule`, `formats` from `pm.Format` and `signatures` from `pm.Signature`.
    `workbooks` maps names to notebooks' paths. `products` and `limits` are those that a TOML
    plug-in declares.

    >>> pm.Plugin(rules=[swapping], formats=[tsdb])
    """

    rules: Sequence["Rule"] = ()
    formats: Sequence["Format"] = ()
    signatures: Sequence["Signature"] = ()
    workbooks: Mapping[str, str | os.PathLike[str]] = field(default_factory=dict)
    products: Sequence["Product"] = ()
    limits: Sequence["Limit"] = ()

    def __post_init__(self) -> None:
        if not all(hasattr(each, "check") for each in self.rules):
            raise InputError("a plug-in's rules must be decorated with @pm.rule")

    def __add__(self, later: "Plugin") -> "Plugin":
        """Both. Where they overlap, this one is asked first."""
        return Plugin(
            tuple(dict.fromkeys([*self.rules, *later.rules])),
            tuple(dict.fromkeys([*self.formats, *later.formats])),
            (*self.signatures, *_unless_replaced(later.signatures, self.signatures)),
            {**later.workbooks, **self.workbooks},
            (*self.products, *later.products),
            (*self.limits, *later.limits),
        )


Source = Plugin | str | os.PathLike[str]


def _unless_replaced(old: Sequence["Signature"], new: Sequence["Signature"]) -> list["Signature"]:
    replaced = {each.id for each in new}
    return [each for each in old if each.id not in replaced]


def given(sources: Iterable[Source] | Source) -> Plugin:
    """Plug-ins, and the paths of Python or TOML files that hold them, as one."""
    listed = [sources] if isinstance(sources, Plugin | str | os.PathLike) else sources
    found = (each if isinstance(each, Plugin) else _from_file(Path(each)) for each in listed)
    return sum(found, Plugin())


def installed() -> Plugin:
    points = sorted(metadata.entry_points(group=ENTRY_POINT), key=lambda point: point.name)
    return sum(map(_from_entry_point, points), Plugin())


def built_in() -> Plugin:
    """Looked up by name, as any other is, because it is made of the layers above this one."""
    plugin: Plugin = pkgutil.resolve_name("postmortem.built_in:plugin")
    return plugin


def _from_entry_point(point: metadata.EntryPoint) -> Plugin:
    try:
        plugin = point.load()
    except Exception as error:  # somebody else's code
        raise InputError(f"plug-in {point.name} ({point.value}) fails: {error!r}") from error
    if not isinstance(plugin, Plugin):
        raise InputError(f"plug-in {point.name}: {point.value} is not a pm.Plugin")
    return plugin


def _from_file(path: Path) -> Plugin:
    if not path.is_file():
        raise InputError(f"{path}: no such plug-in file")
    if path.suffix.lower() == ".toml":
        from postmortem import knowledge  # loads Polars, which a report's own process does without

        products, signatures, limits = knowledge.read(path)
        return Plugin(signatures=signatures, products=products, limits=limits)
    try:
        assigned = runpy.run_path(str(path)).values()
    except Exception as error:  # somebody else's code
        raise InputError(f"{path}: the plug-in fails: {error!r}") from error
    if not (found := [each for each in assigned if isinstance(each, Plugin)]):
        raise InputError(f"{path}: assigns no pm.Plugin")
    return sum(found, Plugin())
