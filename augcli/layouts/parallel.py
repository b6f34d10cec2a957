"""Reads a label file for each of many images."""

from collections.abc import Callable

from augcli.execution.dispatch import Workers
from augcli.layouts.base import Request
from augcli.store import Store


def parse_files[T](store: Store, locations: list[str], parse: Callable[[bytes], T], request: Request) -> list[T | str]:
    """What `parse` makes of each file, or the message of the ValueError that it raised."""
    workers = Workers(request.workers).for_quick_work(len(locations), store)
    return workers.results(_parse_batch, (store, parse), locations)


def _parse_batch[T](shared: tuple[Store, Callable[[bytes], T]], locations: list[str]) -> list[T | str]:
    store, parse = shared

    def parse_one(location: str) -> T | str:
        try:
            return parse(store.read(location))
        except OSError as error:
            return f" can't read it ({error.strerror})"
        except ValueError as error:
            return str(error)

    return list(store.each(parse_one, locations))
