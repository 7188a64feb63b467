"""Work on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from postmortem.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

PATIENCE_S = 10  # for a scheduler to answer, and for a worker to join


def connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        return Client(address, timeout=PATIENCE_S)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error})") from None


def mapped(client: Any, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    futures = client.map(work, list(items), pure=False)
    while futures:
        while not _ends_soon(futures[0]):
            _await_a_worker(client)
        yield futures.pop(0).result()


def _ends_soon(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=PATIENCE_S)
    return bool(future.done())


def _await_a_worker(client: Any) -> None:
    """A scheduler keeps work for ever, whether it never had a worker or has lost its last."""
    try:
        client.wait_for_workers(1, timeout=PATIENCE_S)
    except TimeoutError:
        raise InputError(
            "the Dask cluster has no workers; start one, or leave out the scheduler to work here"
        ) from None
