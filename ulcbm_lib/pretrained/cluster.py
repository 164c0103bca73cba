"""A model's pass over many pictures, on the workers of Ray Data."""

import contextlib
import importlib.util
import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from ulcbm_lib.errors import InputError

Rows = Tensor | list[Tensor]  # of one item: one kind of row, or several
CORES = 4  # of a worker without a GPU, unless `ray.workers` says otherwise


class Cluster(NamedTuple):
    address: str | None = None  # None starts Ray on this machine
    workers: int | None = None
    gpus: bool = True


def joined(found: Iterable[Rows]) -> list[Tensor]:
    """The rows of several items, as one tensor for each kind."""
    each = ([rows] if isinstance(rows, Tensor) else rows for rows in found)
    return [torch.cat(kind) for kind in zip(*each, strict=True)]


def require_ray(cluster: Cluster) -> None:
    if importlib.util.find_spec("ray") is None:
        raise InputError("engine=ray needs Ray. Install it with: python -m pip install 'ray[data]'")
    if cluster.address not in (None, "auto"):  # Ray itself would keep trying for minutes
        host, _, port = str(cluster.address).rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise InputError(
                f"No Ray cluster answers at {cluster.address} ({error}). "
                "Start it, or leave out ray.address for a local one."
            ) from None


def on_ray(
    step: Callable[[Sequence[Any]], Iterable[Rows]],
    shards: Sequence[Sequence[Any]],
    cluster: Cluster,
) -> Iterator[tuple[int, list[Tensor]]]:
    """Each shard's number and the rows that `step` gives it, in the order that they finish.

    Ray replaces a worker that dies, and gives its shard out again.
    """
    require_ray(cluster)
    with connected(cluster.address) as ray:
        from ray.data import ActorPoolStrategy, DataContext, from_items

        DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        workers, cores, gpus = _shares(ray, cluster, len(shards))
        items = [
            {"number": number, "shard": ray.cloudpickle.dumps(shard)}
            for number, shard in enumerate(shards)
        ]
        done = from_items(items, override_num_blocks=len(items)).map(
            _Worker,
            fn_constructor_args=(ray.cloudpickle.dumps(step), cores),
            compute=ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
            num_cpus=cores,
            num_gpus=gpus,
        )
        for block in done.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
            for row in block.to_pylist():
                if row["error"]:
                    raise InputError(row["error"])
                kinds = safetensors.torch.load(row["rows"])
                yield row["number"], [kinds[name] for name in sorted(kinds)]


class _Worker:
    """It keeps one `step`, and so loads that step's model once."""

    def __init__(self, step: bytes, cores: int) -> None:
        self.packed = step
        torch.set_num_threads(cores)

    @cached_property
    def step(self) -> Any:
        return pickle.loads(self.packed)

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        result = {"number": item["number"], "rows": b"", "error": ""}
        try:
            kinds = joined(self.step(pickle.loads(item["shard"])))
        except InputError as error:  # as data, or Ray would bury it in its own traceback
            return result | {"error": f"On the worker {socket.gethostname()}: {error}"}
        return result | {"rows": safetensors.torch.save({str(n): k for n, k in enumerate(kinds)})}


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Ray, joined to the cluster at `address`, or else with a local instance of its own."""
    # Or every pass prints an error about restarting workers, which Ray Data does restart.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    from unittest.mock import patch

    import ray

    if ray.is_initialized():  # by the user, in a notebook
        yield ray
        return
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address is None:
        # Despite its name, the second variable keeps an instance on loopback on Linux too.
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        # With the dashboard and the statistics off, Ray would still start the dashboard's process,
        # which asks the clouds' metadata services where it runs.
        with (
            patch("ray._private.node.Node.start_api_server"),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            ray.init("local", include_dashboard=False, **quiet)
    else:
        try:
            ray.init(address, **quiet)
        except ConnectionError:
            raise InputError(
                f"Could not join the Ray cluster at {address}. Run ulcbm on one of its machines."
            ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _shares(ray: Any, cluster: Cluster, shards: int) -> tuple[int, int, float]:
    """How many workers to start, and the cores and GPUs of each."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = sum(node.get("GPU", 0) for node in nodes) * cluster.gpus
    cores = [node["CPU"] for node in nodes if node.get("CPU") and (node.get("GPU") or not gpus)]
    workers = min(shards, cluster.workers or int(gpus or max(1, sum(cores) // CORES)))
    each = min([sum(cores) // workers, *cores])
    return workers, max(1, int(each)), min(1, gpus / workers)
