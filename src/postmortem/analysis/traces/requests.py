"""Spans as the requests that services answered, and as the calls between services."""

import re
from collections import Counter
from itertools import chain
from operator import itemgetter

import numpy as np
import pandas as pd

from postmortem.analysis.traces.trees import NO_PARENT, Places, attributes, first_of, parents

OUTGOING = ("client", "producer")
_METHOD = ("http.request.method", "http.method")
_STATUS = ("http.response.status_code", "http.status_code")
_PATH = ("http.target", "url.path", "http.path", "http.url", "url.full")
_CLIENT = ("client.address", "http.client_ip")
_PEER = ("network.peer.address", "net.sock.peer.addr", "net.peer.ip", "peer.ipv4")
_AGENT = ("user_agent.original", "http.user_agent")
_GRPC = ("rpc.grpc.status_code",)
_STORE = ("db.system.name", "db.system", "db.type", "messaging.system")
_HOST = ("server.address", "net.peer.name", "peer.hostname")
_PORT = ("server.port", "net.peer.port", "peer.port")
_URL = ("url.full", "http.url")
# gRPC's codes as HTTP's, by the table in google/rpc/code.proto.
_AS_HTTP = (200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401)
_NAMED = r"^(?:HTTP )?(?i:(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS))(?: +|$)"
# Those that have a column, or that tell of the connection and not of the request.
_NOT_TELLING = re.compile(
    r"(?:http|net|network|url|client|server|peer|user_agent|thread|otel|internal|sampler|rpc"
    r"|exception|error|code)\.(?!request\.header\.)|component$"
)
_MOST_TELLING = 20


def answered(spans: pd.DataFrame) -> pd.DataFrame:
    """The spans in which a service answered a request, each with its `caller` if that is known.

    Those are a server's. Where no kind is stated, they are those at which a trace enters a service.
    """
    parent = parents(spans)
    caller = _of_parents(spans["service"], parent)
    is_sent = _of_parents(spans["kind"], parent) == "producer"
    # An SDK calls a span internal unless it is told otherwise.
    telling = spans.loc[spans["kind"].fillna("internal") != "internal", "service"].unique()
    is_unstated = spans["kind"].isna() | ~spans["service"].isin(telling)
    enters = is_unstated & (caller != spans["service"]) & ~is_sent
    # Tracers that state kinds leave them out of a service's inner and background work.
    enters &= ~spans["service"].isin(spans.loc[spans["kind"] == "server", "service"].unique())
    if (spans["kind"] == "server").any():  # a root that is no HTTP request is a worker's own round
        stated = attributes(spans[enters & caller.isna()], *_METHOD)
        enters[stated.index] = stated.notna().any(axis="columns")
    # Two libraries in one process may each record the same request.
    is_again = (_of_parents(spans["kind"], parent) == "server") & (caller == spans["service"])
    return spans.assign(caller=caller)[((spans["kind"] == "server") & ~is_again) | enters]


def as_requests(answers: pd.DataFrame) -> pd.DataFrame:
    """The columns of a request, and more for its telling attributes. `route` may hold ids.

    A span that states no status gets 500 if it failed, and else 200.
    """
    telling = _telling(answers)
    known = (
        *_METHOD,
        *_STATUS,
        *_PATH,
        *_CLIENT,
        *_PEER,
        *_AGENT,
        *_GRPC,
        "http.route",
        "url.query",
    )
    stated = attributes(answers, *known, *telling)
    path = first_of(stated, *_PATH).str.replace(r"^[a-z]+://[^/?]*/?", "/", regex=True)
    named = answers["name"].str.replace(_NAMED, "", regex=True).replace("", None)
    fixed = {
        "time": answers["time"],
        "method": first_of(stated, *_METHOD).fillna(_method_in(answers["name"])),
        "route": stated["http.route"].fillna(path).fillna(named).fillna(answers["name"]),
        "path": (path + "?" + stated["url.query"]).fillna(path),
        "status": _status(stated, answers["failed"]),
        "duration_s": answers["duration_s"],
        "client": first_of(stated, *_CLIENT, *_PEER).fillna(answers["caller"]),
        "trace_id": answers["trace_id"],
        "agent": first_of(stated, *_AGENT),
    }
    return stated[telling].assign(**fixed)[[*fixed, *(k for k in telling if k not in fixed)]]


def _method_in(names: pd.Series) -> pd.Series:
    methods = {
        name: found[1].upper() for name in names.unique() if (found := re.match(_NAMED, name))
    }
    return names.map(methods).astype("str")


def _telling(answers: pd.DataFrame) -> list[str]:
    counts = Counter(map(itemgetter(0), chain.from_iterable(answers["attributes"].to_numpy())))
    return [key for key, _ in counts.most_common() if not _NOT_TELLING.match(key)][:_MOST_TELLING]


def _status(stated: pd.DataFrame, failed: pd.Series) -> pd.Series:
    http = pd.to_numeric(first_of(stated, *_STATUS).str[:3], errors="coerce")
    grpc = first_of(stated, *_GRPC).map({str(code): like for code, like in enumerate(_AS_HTTP)})
    status = grpc.astype(float).fillna(http.where(http.between(100, 599)).round()).fillna(200)
    return status.mask(failed & (status < 400), 500).astype("int16")


def calls(spans: pd.DataFrame) -> pd.DataFrame:
    """Each `caller` and `callee` that a span and its child are in, the busiest first."""
    pairs = pd.DataFrame(
        {"caller": _of_parents(spans["service"], parents(spans)), "callee": spans["service"]}
    )
    return pairs[pairs["caller"] != pairs["callee"]].value_counts().reset_index()


def unanswered(spans: pd.DataFrame) -> pd.DataFrame:
    """What the outgoing spans with no child say of their other end.

    That is its `peer` name, its `system` if it is a store or a broker, and its `address`.
    """
    is_leaf = ~np.isin(np.arange(len(spans)), parents(spans))
    outgoing = spans[is_leaf & (spans["kind"].isin(OUTGOING) | spans["kind"].isna())]
    stated = attributes(outgoing, "peer.service", *_STORE, *_HOST, *_PORT, *_URL)
    host = first_of(stated, *_HOST)
    in_url = first_of(stated, *_URL).str.replace(r"^[a-z]+://(?:[^/@]*@)?|[/?].*", "", regex=True)
    address = (host + ":" + first_of(stated, *_PORT)).fillna(host).fillna(in_url)
    ends = pd.DataFrame(
        {
            "service": outgoing["service"],
            "peer": stated["peer.service"],
            "system": first_of(stated, *_STORE),
            "address": address.where(outgoing["kind"].notna()),
        }
    )
    return ends.dropna(subset=["peer", "system", "address"], how="all")


def _of_parents(column: pd.Series, parent: Places) -> pd.Series:
    return column.take(parent).set_axis(column.index).where(parent != NO_PARENT)
