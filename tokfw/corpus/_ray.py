"""The engine that runs on Ray, which schedules the tasks, and retries those whose worker dies."""

import contextlib
import functools
import logging
import os
import pickle
import platform
import re
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from tokfw._errors import InputError, PluginError, TokfwError, missing_extra
from tokfw.corpus._engines import R, W
from tokfw.corpus._fingerprint import fingerprint
from tokfw.corpus._job import Advance, Job

# Ray's driver slows down with the number of tasks that wait.
_MOST_WAITING = 10_000
_LOCAL_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this is what binds Ray to loopback
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` makes Ray copy the working folder, corpus and all
}


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _import_ray() -> Any:
    try:
        import ray
    except ImportError as error:
        raise missing_extra("Ray", "ray") from error
    return ray


def _knock(address: str) -> None:
    """Fails at once where nothing listens. Ray would go on trying for many minutes."""
    if match := re.fullmatch(r"(?:ray://)?\[?([\w.:-]+)\]?:(\d+)", address):
        socket.create_connection((match[1], int(match[2])), timeout=20).close()


class Ray:
    """Runs on the first of these: the cluster at `address`, the Ray that the caller has started, the cluster
    at RAY_ADDRESS, and an instance of its own.
    """

    def __init__(self, job: Job, workers: int | None, address: str | None) -> None:
        self._job, self._workers, self._is_named = job, workers, address is not None
        inherited = os.environ.get("RAY_ADDRESS", "").strip()
        self._address = address or (None if inherited in ("", "local") else inherited)
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as exits:
            if self._address is None:
                # Workers then find a plugin wherever this process does.
                path = os.pathsep.join(map(os.path.abspath, sys.path))
                exits.enter_context(_environment(_LOCAL_SETTINGS | {"PYTHONPATH": path}))
            self._ray = ray = _import_ray()
            if not ray.is_initialized():
                exits.callback(ray.shutdown)
                self._start()
            elif self._is_named:
                raise InputError("this process is connected to Ray already. Leave out the address.")
            self._shared = ray.put(self._pickled_job())
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _start(self) -> None:
        options: dict[str, object] = {"address": self._address}
        if self._address is None:
            # Ray reads this setting when it is imported, which the caller may have done.
            self._ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
            options = {"address": "local", "num_cpus": self._workers, "include_dashboard": False}
        try:
            _knock(self._address or "")
            self._ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # Ray has no class for these
            what = "start Ray" if self._address is None else f"join the Ray cluster at {self._address}"
            raise TokfwError(f"cannot {what}: {error}") from error

    def _pickled_job(self) -> bytes:
        try:  # unlike pickle, cloudpickle takes classes that a script or a notebook defines
            return bytes(self._ray.cloudpickle.dumps(self._job))
        except (pickle.PicklingError, TypeError) as error:
            raise PluginError(f"the tokenizer cannot be sent to Ray's workers: {error}") from error

    def map(self, method: Callable[[Job, W, Advance], R], work: Sequence[W], advance: Advance) -> list[R]:
        ray, remote = self._ray, self._ray.remote(_call)
        running: dict[Any, int] = {}
        results: dict[int, Any] = {}
        started, end = 0, len(work)  # no item after one that has failed is waited for
        try:
            while started < end or any(number < end for number in running.values()):
                while started < end and len(running) < (self._workers or _MOST_WAITING):
                    running[remote.remote(self._shared, method.__name__, work[started])] = started
                    started += 1
                for ready in self._wait(list(running)):
                    number = running.pop(ready)
                    results[number] = self._get(ready)
                    advance(work[number].stored)
                    end = min(end, number) if isinstance(results[number], Exception) else end
        finally:
            for reference in running:
                ray.cancel(reference, force=True)
        if end < len(work):
            raise results[end]
        return [results[number] for number in range(end)]

    def _wait(self, references: list[Any]) -> list[Any]:
        """All that are ready, once there is one."""
        self._ray.wait(references)
        return list(self._ray.wait(references, num_returns=len(references), timeout=0)[0])

    def _get(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            return TokfwError(f"Ray gave up on a task. The same command goes on from here.\n{error}")


def _call(pickled_job: bytes, method: str, item: object) -> object:
    """Runs on a worker. Errors that are meant for the user come back as values, without Ray's wrapping."""
    try:
        return getattr(_job_of(pickled_job), method)(item, lambda size: None)
    except (TokfwError, OSError) as error:
        return error


@functools.lru_cache(maxsize=1)
def _job_of(pickled: bytes) -> Job:
    """A worker builds the tokenizer once, and keeps its word cache warm."""
    node = f"the node {platform.node()}"
    try:
        job: Job = pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise PluginError(
            f"{node} cannot build the tokenizer: {error}. Install its plugins there."
        ) from error
    if not (job.folder.is_remote or os.path.isdir(job.folder.progress)):
        raise InputError(
            f"{node} does not see {job.folder.path}. It must be on storage that all nodes share."
        )
    tok = job.encoder.tok
    if not tok._pipeline.is_random and fingerprint(tok) != job.run.tokenizer.fingerprint:
        raise PluginError(f"{node} gets other ids. Install the same tokfw and plugins on every node.")
    return job
