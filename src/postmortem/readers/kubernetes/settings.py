"""What containers are given, as settings; and the secrets among it, which go no further."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from postmortem.masking import MASK, mask_values
from postmortem.readers.files import File
from postmortem.readers.kubernetes import pods, spelling
from postmortem.readers.kubernetes.documents import Fields
from postmortem.readers.tables import Row

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_TEMPLATES = {
    **dict.fromkeys(
        ["Deployment", "StatefulSet", "DaemonSet", "Job", "ReplicaSet"], ("spec", "template")
    ),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
_TIMINGS = (
    ("delay={}s", "initialDelaySeconds", "0"),
    ("timeout={}s", "timeoutSeconds", "1"),
    ("period={}s", "periodSeconds", "10"),
    ("#success={}", "successThreshold", "1"),
    ("#failure={}", "failureThreshold", "3"),
)
_AS_GO_ESCAPES = {ord(each): f"\\u{ord(each):04x}" for each in "<>&"}
_SHORTEST_SECRET = 4  # characters, of one word among several

_Setting = tuple[str, str, int]  # with its line


def of(objects: Sequence[Fields], file: File) -> list[Row]:
    """A workload's template stands in for its pods where the file has none of them."""
    with_pods = {pods.service_of(each) for each in objects if each.text("kind") == "Pod"}
    rows, unlisted = list[Row](), list[Row]()
    for each in objects:
        kind, name = each.text("kind"), each.text("metadata", "name")
        owner, found = spelling.about(kind, name), iter(list[_Setting]())
        if kind == "Pod":
            owner, found = owner | {"service": pods.service_of(each)}, _of_a_pod(each.at("spec"))
        elif kind in _TEMPLATES:
            found = _of_a_pod(each.at(*_TEMPLATES[kind], "spec"))
        elif kind in ("ConfigMap", "Secret"):
            owner, found = {}, _of_data(each, file)
        # Old replica sets are kept, with settings that no longer hold.
        is_said = kind == "ReplicaSet" or (kind in _TEMPLATES and owner.get("service") in with_pods)
        (unlisted if is_said else rows).extend(
            owner | {"key": key, "value": text, "line": line} for key, text, line in found
        )
    _hide_in_quotes([*rows, *unlisted], file)
    return rows


def _of_a_pod(spec: Fields) -> Iterator[_Setting]:
    if selector := spec.at("nodeSelector"):
        yield "nodeSelector", selected(selector), selector.line
    for container in (*spec.each("initContainers"), *spec.each("containers")):
        for key, value, line in _of_a_container(container):
            yield f"{container.text('name')}.{key}", value, line or container.line


def selected(labels: Fields) -> str:
    return ",".join(f"{key}={labels.text(key)}" for key in labels)


def _of_a_container(container: Fields) -> Iterator[_Setting]:
    stated = {
        "image": container.text("image"),
        **{key: " ".join(" ".join(container.texts(key)).split()) for key in ("command", "args")},
        **{key: container.text(key) or _probe(container.at(key)) for key in PROBES},
    }
    yield from ((key, value, 0) for key, value in stated.items() if value)
    for bound in ("limits", "requests"):
        amounts = container.at("resources", bound)
        yield from ((f"{bound}.{name}", amounts.text(name), amounts.line) for name in amounts)
    for each in container.each("env"):
        yield f"env.{each.text('name')}", each.text("value") or _source(each), each.line


def _probe(probe: Fields) -> str:
    """As `describe` prints it, so that the two can be compared."""
    if get := probe.at("httpGet"):
        scheme = get.text("scheme").lower() or "http"
        asks = f"http-get {scheme}://{get.text('host')}:{get.text('port')}{get.text('path')}"
    elif socket := probe.at("tcpSocket"):
        asks = f"tcp-socket {socket.text('host')}:{socket.text('port')}"
    elif probe.at("grpc"):
        asks = f"grpc <pod>:{probe.text('grpc', 'port')} {probe.text('grpc', 'service')}".strip()
    else:
        asks = f"exec [{' '.join(probe.texts('exec', 'command'))}]"
    timings = (form.format(probe.text(key) or default) for form, key, default in _TIMINGS)
    return " ".join([asks, *timings]) if probe else ""


def _source(variable: Fields) -> str:
    source = variable.at("valueFrom")
    for key, kind in {"secretKeyRef": "in secret", "configMapKeyRef": "of config map"}.items():
        if held := source.at(key):
            return f"<set to the key '{held.text('key')}' {kind} '{held.text('name')}'>"
    path = source.text("fieldRef", "fieldPath") or source.text("resourceFieldRef", "resource")
    return f"({path})" if path else ""


def _of_data(holder: Fields, file: File) -> Iterator[_Setting]:
    kind, name = holder.text("kind").lower(), holder.text("metadata", "name")
    for data in (holder.at("data"), holder.at("stringData")):
        for key in data:
            value = _hidden(data.text(key), file) if kind == "secret" else data.text(key)
            yield f"{kind}.{name}.{key}", value, data.line


def hide_secrets(item: Fields, file: File) -> None:
    """`kubectl apply` leaves a copy in an annotation. A cut may leave data with no kind."""
    if item.text("kind") == "Secret" or not item.text("kind"):
        for texts in (item.at("data"), item.at("stringData"), item.at("metadata", "annotations")):
            for key in texts:
                _hidden(texts.text(key), file)
        if file.options.mask:
            plain = _decoded(item)
            file.learn(plain, plain.values(), mask_values(list(plain), list(plain.values())))


def _decoded(secret: Fields) -> dict[str, str]:
    """As a container gets them, and so as it would print them."""
    coded, stated = secret.at("data"), secret.at("stringData")
    texts = pl.Series([*map(coded.text, coded)], dtype=pl.String).str.decode("base64", strict=False)
    plain = (text.decode(errors="replace").strip() for text in texts.fill_null(b""))
    return dict(zip(coded, plain, strict=True)) | {key: stated.text(key) for key in stated}


def _hidden(secret: str, file: File) -> str:
    """A value may be folded or escaped in the file, so its lines and words are hidden too."""
    words = (word for word in secret.split() if len(word) >= _SHORTEST_SECRET)
    _hide({secret, *map(str.strip, secret.split("\n")), *words}, file)
    return MASK


def _hide(parts: set[str], file: File) -> None:
    """Also as JSON spells them, and as the JSON of an annotation is spelt within JSON."""
    for _ in range(2):
        escaped = {json.dumps(part, ensure_ascii=False)[1:-1] for part in parts}
        parts = parts | escaped | {part.translate(_AS_GO_ESCAPES) for part in escaped}
    file.secrets |= dict.fromkeys(parts - {""}, MASK)


def _hide_in_quotes(rows: Sequence[Row], file: File) -> None:
    """In the file, a value may be lines away from the name that shows it to be a secret."""
    pairs = list({(row["key"], row["value"]) for row in rows})
    keys, values = ([pair[part] for pair in pairs] for part in (0, 1))
    for value, masked in zip(values, mask_values(keys, values), strict=True):
        if value != masked and not value.startswith("<set to the key"):
            gone = set(value.split()) - set(masked.split())
            _hide({word for word in gone if len(word) >= _SHORTEST_SECRET}, file)
