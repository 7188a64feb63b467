"""Names of frames and classes: one spelling for each, a short one, and whose code it is."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Origin = Literal["application", "library", "runtime", "native"]

_PRIMITIVES = dict(
    zip("BCDFIJSZ", "byte char double float int long short boolean".split(), strict=True)
)
_PYTHON_FRAME = re.compile(r"(?P<function>.*) \((?P<path>[^()]*\.py[xw]?|<[^()]*>|~)(?::\d+)?\)")
_AUSTIN_FRAME = re.compile(r"(?P<path>.*\.py|<[^:]*>):(?P<function>[^:]+)(?::\d+)?")
_JAVA_METHOD = re.compile(r"(?:[\w$]+\.)*[A-Z$][\w$]*(?:\.[\w$<>]+|(?:\[\])*)")

# What a run, a build or a profiler adds to a name that is otherwise the same.
_ACCIDENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"_\[[a-z0-9]\]$|\+0x[0-9a-f]+$", ""),
        (
            r"(?<=[\w>]) ?\((?:[^()]*\.(?:java|scala|kt|groovy|clj)(?::-?\d+)?"
            r"|[^()]*(?:Native Method|Unknown Source)[^()]*)\)$",
            "",
        ),
        (r"^(?:[\w.-]+//|[\w.-]*/?[\w.-]+@[^/]+/|(?:java|jdk)\.[\w.]+/(?=[a-z]+\.))", ""),
        (r"(\$\$Lambda|LambdaForm\$\w+)(?:[$+/._](?:0x[0-9a-f]+|\d+))+", r"\1"),
        (
            r"(\$\$\w*(?:CGLIB|ByteBuddy|Guice)\w*)\$\$\w+|(\$(?:HibernateProxy|MockitoMock))\$\w+",
            r"\1\2",
        ),
        (r"(\$Proxy|Generated\w+Accessor)\d+", r"\1"),
        (r"[/+]0x[0-9a-f]+", ""),
        (r"^L?([a-z]\w*(?:/[\w$]+)+);?(?:::|:\.|:::)", r"\1."),
    )
]

_RUNTIME = tuple(
    f"{name}."
    for name in """java javax jdk sun com.sun scala kotlin kotlinx groovy clojure runtime syscall
    sync os fmt bufio bytes strings strconv reflect regexp sort time internal encoding
    crypto compress math unicode context database testing""".split()
)
_GO_RUNTIME = re.compile(r"(?:net|io)\.(?:\(|[A-Za-z]\w*$)|[a-z0-9]+/[a-z0-9/]+\.")
_LIBRARIES = tuple(
    f"{name}."
    for name in """jakarta org.apache org.springframework org.hibernate org.eclipse org.jboss
    org.glassfish org.slf4j org.postgresql org.mariadb org.h2 org.sqlite org.json org.json4s
    org.yaml org.codehaus org.xerial org.sparkproject org.elasticsearch org.redisson
    org.bouncycastle org.aspectj org.junit org.quartz org.mongodb org.bson org.objectweb ch.qos
    com.google com.fasterxml com.zaxxer com.mysql com.mongodb com.amazonaws com.datastax
    com.rabbitmq com.esotericsoftware com.codahale com.twitter com.lmax com.github.benmanes
    com.github.luben
    com.netflix com.alibaba com.microsoft com.ibm io.netty io.grpc io.vertx io.undertow io.lettuce
    io.micrometer io.opentelemetry io.prometheus io.reactivex io.quarkus net.bytebuddy net.jpountz
    software.amazon oracle redis.clients reactor akka okhttp3 okio feign one.profiler""".split()
)
# py-spy shortens paths to the package, so these are known by name alone.
_PYTHON_LIBRARIES = frozenset(
    """aiohttp anyio boto3 botocore cassandra celery click django elastic_transport elasticsearch
    fastapi flask gevent grpc gunicorn httpcore httpx jinja2 kafka numpy pandas
    pydantic pymongo pymysql redis requests scipy sqlalchemy starlette tornado urllib3
    uvicorn werkzeug yaml""".split()
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/(?:[^/]+\.egg/)?([^/.]+)")
_STANDARD = re.compile(r"(?i)/(?:lib(?:64)?/python[\d.]+t?|python[\d.]*/lib)/([^/.]+)")


def class_name(descriptor: str) -> str:
    """`[Ljava/lang/String;` as source code spells it: `java.lang.String[]`."""
    element = descriptor.lstrip("[")
    depth = len(descriptor) - len(element)
    if depth:
        element = _PRIMITIVES.get(element) or element.removeprefix("L").removesuffix(";")
    return re.sub(r"/(?!0x|\d)", ".", element) + "[]" * depth


@lru_cache(maxsize=1 << 18)
def canonical(frame: str) -> str:
    """The spelling that two recordings of the same code share. Line numbers are lost."""
    if python := _PYTHON_FRAME.fullmatch(frame) or _AUSTIN_FRAME.fullmatch(frame):
        return python_frame(python["function"], python["path"])
    for accident, replacement in _ACCIDENTS:
        frame = accident.sub(replacement, frame)
    dotted = frame.replace("/", ".")
    return (
        dotted
        if re.fullmatch(r"(?:[a-z]\w*/)+[A-Z$][\w$.<>\[\]]*", frame) and _is_java(frame)
        else frame
    )


def python_frame(function: str, path: str) -> str:
    return "{} ({})".format(function, path.replace("\\", "/"))


@lru_cache(maxsize=1 << 18)
def short(frame: str) -> str:
    """`Class.method`, `Class` or `module.function`: enough to find it in the source."""
    name = canonical(frame)
    if python := _PYTHON_FRAME.fullmatch(name):
        module = python["path"].removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
        return python["function"] if module[:1] in "~<" else f"{module}.{python['function']}"
    return re.sub(r"^(?:[a-z_][\w]*\.)+(?=[A-Z$])", "", name) if _is_java(name) else name


def enclosing_class(frame: str) -> str:
    """The top-level class of a Java method, field or class; any other name is its own."""
    name = short(frame)
    return re.split(r"[.$\[]", name)[0] if _is_java(canonical(frame)) else name


def python_package(path: str) -> str | None:
    """The installed or standard package that a source file belongs to, if any."""
    path = path.replace("\\", "/")
    if found := _INSTALLED.search(path) or _STANDARD.search(path):
        return found[1]
    first = re.split(r"[/.]", path)[0]
    return first if first in _PYTHON_LIBRARIES or first in sys.stdlib_module_names else None


@lru_cache(maxsize=1 << 18)
def origin(frame: str, packages: tuple[str, ...] = ()) -> Origin:
    """Whose code a frame is. With no `packages`, whatever is not a known library is ours."""
    name = canonical(frame)
    unknown: Origin = "library" if packages else "application"
    if python := _PYTHON_FRAME.fullmatch(name):
        path = python["path"]
        parts = f"/{path.removesuffix('.py')}/"
        if any(f"/{package.replace('.', '/')}/" in parts for package in packages):
            return "application"
        package = python_package(path)
        if path[0] in "~<" or package in sys.stdlib_module_names:
            return "runtime"
        return "library" if package else unknown
    if any(re.match(rf"{re.escape(package)}\b", name) for package in packages):
        return "application"
    if name.startswith(_RUNTIME) or _GO_RUNTIME.match(name) or "$$Lambda" in name:
        return "runtime"
    if name.startswith(_LIBRARIES):
        return "library"
    managed = re.match(r"main\.|[\w-]+\.[a-z]+/|.*\.[cm]?[jt]s\b", name) or (
        _is_java(name) and "." in name
    )
    return unknown if managed and "node_modules" not in name else "native"


def _is_java(name: str) -> bool:
    return bool(_JAVA_METHOD.fullmatch(name.replace("/", "."))) and not re.match(r"\w+\.\w+/", name)


@dataclass(frozen=True)
class Codebase:
    """The team's own code, as opposed to the libraries and the runtime beneath it."""

    packages: tuple[str, ...] = ()

    def owns(self, frame: str) -> bool:
        return origin(frame, self.packages) == "application"

    def nearest(self, stack: Sequence[str]) -> str | None:
        """Our frame nearest the leaf; failing that, the nearest library's."""
        for wanted in ("application", "library"):
            for frame in reversed(stack):
                if origin(frame, self.packages) == wanted:
                    return canonical(frame)
        return None


def frame_in(function: str, path: str) -> str:
    return python_frame(function, path) if path.endswith(".py") else function
