"""Where a frame's code comes from, as far as its name alone can tell."""

import re
import sys
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Literal

from postmortem.symbols.names import canonical, go_package, is_java, python_parts, script_path

Origin = Literal["application", "library", "runtime", "native"]

_KNOWN = tomllib.loads(Path(__file__).with_name("known.toml").read_text("utf-8"))
_JVM, _PYTHON, _GO = _KNOWN["jvm"], _KNOWN["python"], _KNOWN["go"]


def _any_of(*lists: str) -> re.Pattern[str]:
    names = "|".join(map(re.escape, " ".join(lists).split()))
    return re.compile(rf"(?:{names})(?=[.$]|$)")


_RUNTIME, _UMBRELLA = _any_of(_JVM["runtime"]), _any_of(_JVM["umbrellas"])
_JVM_LAUNCHER, _PYTHON_LAUNCHER = _any_of(_JVM["launchers"]), _any_of(_PYTHON["launchers"])
_JVM_LIBRARY = _any_of(_JVM["libraries"], _JVM["launchers"])
_SERVERS = {name: _any_of(parts) for name, parts in _JVM["servers"].items()}
_HANDOVERS = frozenset(_PYTHON["handovers"].split())
_WRAPPERS = frozenset(_PYTHON["wrappers"].split())
PYTHON_LIBRARIES = frozenset(
    name.partition(".")[0] for name in f"{_PYTHON['libraries']} {_PYTHON['launchers']}".split()
)

_GO_STANDARD = frozenset(_GO["runtime"].split())
_GO_LIBRARIES = tuple(f"{name}/" for name in _GO["libraries"].split())
_GO_RUNTIME = re.compile(r"(?:net|io|log)\.[A-Za-z]\w*(?:\.func\d+)?$|panic$")
_GO_DOWNLOADED = re.compile(r"@v\d|[(/]vendor/|/usr/share/gocode/")
_SCRIPT_LIBRARY = re.compile(r"(?:^|/)(?:node_modules|vendor|gems|wp-includes|usr/share/php)/")
_SCRIPT_RUNTIME = re.compile(r"^(?:node:|internal/|<internal:)|/lib/ruby/\d")
_SHARED_OBJECT = re.compile(r"lib[\w+-]+\.(?:so|dylib)\b")  # as JFR qualifies a C function
_INSTALLED = re.compile(r".*(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
_STANDARD = re.compile(r"(?i).*?/(?:lib(?:64)?/python[\d.]+t?|python[\d.]*/lib)/(.+)")


def python_module(path: str) -> str | None:
    """The dotted name of a source file that is installed or standard. `__init__` is kept."""
    path = path.replace("\\", "/")
    first = re.split(r"[/.]", path)[0]
    if found := _INSTALLED.fullmatch(path) or _STANDARD.fullmatch(path):
        path = found[1]
    elif first not in PYTHON_LIBRARIES and first not in sys.stdlib_module_names:
        return None
    return re.sub(r"\.py[xw]?$", "", path).replace("/", ".")


def python_package(path: str) -> str | None:
    """The installed or standard package that a source file belongs to, if any."""
    module = python_module(path)
    return module and module.partition(".")[0]


@lru_cache(maxsize=1 << 18)
def origin(frame: str, packages: tuple[str, ...] = ()) -> Origin:
    """Whose code a frame is. With no `packages`, whatever is not a known library is ours."""
    name = canonical(frame)
    unknown: Origin = "library" if packages else "application"
    if python := python_parts(name):
        function, path = python
        # A virtual environment often lies in a folder that is named after the application.
        dotted = python_module(path) or path.removesuffix(".py").replace("/", ".")
        if any(f".{package}." in f".{dotted}." for package in packages):
            return "application"
        package = python_package(path)
        is_console_script = function == "<module>" and "." not in path.rpartition("/")[2]
        if path[0] in "~<" or is_console_script or package in sys.stdlib_module_names:
            return "runtime"
        return "library" if package else unknown
    if any(re.match(rf"{re.escape(package)}\b", name) for package in packages):
        return "application"
    if script := script_path(name):
        return _script_origin(script, packages) or unknown
    if imported := go_package(name) or (".go:" in frame and name.partition(".")[0]):
        return _go_origin(imported, frame) or unknown
    if (_RUNTIME.match(name) and "." in name) or _GO_RUNTIME.match(name) or "$$Lambda" in name:
        return "runtime"
    if _JVM_LIBRARY.match(name) and "." in name:
        return "library"
    managed = re.match(r"main\.|[\w-]+\.[a-z]+/|.*\.[cm]?[jt]s\b", name) or (
        is_java(name) and "." in name and not _SHARED_OBJECT.match(name)
    )
    return unknown if managed and "node_modules" not in name else "native"


def _script_origin(path: str, packages: tuple[str, ...]) -> Origin | None:
    """A package is a folder, which does not make ours the libraries that are installed in it."""
    *above, beneath = _SCRIPT_LIBRARY.split(path)
    if any(f"/{package}/" in f"/{beneath}" for package in packages):
        return "application"
    return "library" if above else "runtime" if _SCRIPT_RUNTIME.search(path) else None


def _go_origin(package: str, frame: str) -> Origin | None:
    """A dump also gives the file, which shows a module that was downloaded."""
    if package.partition("/")[0] in _GO_STANDARD:
        return "runtime"
    is_library = f"{package}/".startswith(_GO_LIBRARIES) or _GO_DOWNLOADED.search(frame)
    return "library" if is_library and package != "main" else None


@lru_cache(maxsize=1 << 18)
def project(frame: str) -> str | None:
    """The Python package or JVM project of a library's frame."""
    name = canonical(frame)
    if origin(name) != "library":
        return None
    if python := python_parts(name):
        return python_package(python[1])
    if umbrella := _UMBRELLA.match(name):
        return ".".join(name.split(".")[: umbrella[0].count(".") + 2])
    return known[0] if (known := _JVM_LIBRARY.match(name)) else None


def server_of(frame: str) -> str | None:
    """The project in whose own server alone this frame runs."""
    name = canonical(frame)
    return next((server for server, parts in _SERVERS.items() if parts.match(name)), None)


def is_launcher(frame: str) -> bool:
    name = canonical(frame)
    if python := python_parts(name):
        return bool(_PYTHON_LAUNCHER.match(python_module(python[1]) or ""))
    return bool(_JVM_LAUNCHER.match(name))


def hands_over(frame: str) -> bool:
    """Whether what this launcher's function calls is a handler, and no longer middleware."""
    python = python_parts(canonical(frame))
    return bool(python and f"{project(frame)}.{python[0].rpartition('.')[2]}" in _HANDOVERS)


def is_wrapper(frame: str) -> bool:
    """Whether a Python function, or its module, is named as middleware and decorators are."""
    if not (python := python_parts(canonical(frame))):
        return False
    module = python_module(python[1]) or ""
    return not _WRAPPERS.isdisjoint([python[0].rpartition(".")[2], *module.split(".")])
