"""A real Ray instance on loopback, with two workers and the real models."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import psutil
import pytest
import ray
import torch

from ulcbm_lib.data import scenes
from ulcbm_lib.data.images import Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.boxes import best_boxes
from ulcbm_lib.pretrained import cluster, passes
from ulcbm_lib.settings import resources
from ulcbm_lib.settings.profile import load_settings

LOCAL, RAY = load_settings("demo"), load_settings("demo", {"engine": "ray", "ray.workers": 2})
NAMES = [f"train/beach/{number}" for number in range(12)]
POOL = ["yellow circle", "blue square"]


@pytest.fixture(scope="module")
def instance():
    with cluster.connected(None):
        yield


@pytest.fixture
def pictures(monkeypatch):
    monkeypatch.setattr(passes, "SHARD", 2)
    return [Picture.from_pixels(partial(scenes.draw, name), name) for name in NAMES]


def shards(cache):
    return sorted(path.relative_to(cache) for path in cache.rglob("*.safetensors"))


def test_a_killed_worker_costs_no_result(instance, pictures, tmp_path):
    def fatal():
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return scenes.draw(NAMES[5])

    pools = [POOL] * len(pictures)
    expected = replace(resources.detector(LOCAL, 224), cache_root=tmp_path / "local").ground(
        pictures, pools, best_boxes
    )
    pictures[5] = Picture(NAMES[5], pictures[5].digest, fatal)
    detector = replace(resources.detector(RAY, 224), cache_root=tmp_path / "ray")
    found = detector.ground(pictures, pools, best_boxes)
    assert (tmp_path / "killed").exists()
    assert "network" not in vars(detector.model)
    torch.testing.assert_close(found[:, :, 0, 4], expected[:, :, 0, 4], atol=0.02, rtol=0)
    assert shards(tmp_path / "ray") == shards(tmp_path / "local")


def test_the_local_engine_reads_what_ray_encoded(instance, pictures, tmp_path):
    found = replace(resources.encoder(RAY), cache_root=tmp_path / "ray").images(pictures[:4])
    reader = replace(resources.encoder(LOCAL), cache_root=tmp_path / "ray")
    assert torch.equal(reader.images(pictures[:4]), found)
    assert "network" not in vars(reader.model)
    expected = replace(resources.encoder(LOCAL), cache_root=tmp_path / "local").images(pictures[:4])
    assert ((found * expected).sum(dim=1) > 0.9995).all()


def test_the_features_of_located_are_those_of_the_local_engine(instance, pictures, tmp_path):
    found, expected = (
        replace(resources.backbones(settings, 224), cache_root=tmp_path / settings.engine)
        for settings in (RAY, LOCAL)
    )
    for kind in "patches", "proposals":
        rows = [next(getattr(backbones, kind)(pictures[:8])) for backbones in (found, expected)]
        assert torch.cosine_similarity(*(row.flatten(1).float() for row in rows)).min() > 0.999
    assert "network" not in vars(found.dino) | vars(found.detector.model)


def test_two_workers_each_keep_their_model(instance, tmp_path):
    class Step:
        calls = 0

        def __call__(self, items):

            self.calls += 1
            (tmp_path / f"{os.getpid()}.pid").touch()
            for _ in range(1200):  # so that one worker cannot take every shard
                if len(list(tmp_path.glob("*.pid"))) < 2:
                    time.sleep(0.1)
            yield torch.tensor([[os.getpid(), self.calls]])

    rows = torch.cat(
        [
            rows
            for _, (rows,) in cluster.on_ray(
                Step(), [[n] for n in range(12)], resources.cluster(RAY)
            )
        ]
    )
    workers, calls = rows.T
    assert len(workers.unique()) == 2
    assert (len(rows), int((calls == 1).sum())) == (12, 2)


def test_a_workers_error_is_one_line(instance, tmp_path):
    def unreadable(items):
        raise InputError("Cannot read the image a.jpg.")

    with pytest.raises(InputError, match=r"^On the worker \S+: Cannot read the image a.jpg.$"):
        list(cluster.on_ray(unreadable, [[0]], resources.cluster(RAY)))


def test_another_process_joins_the_cluster_by_its_address(instance):
    program = f"""
import torch
from ulcbm_lib.pretrained import cluster, passes
def node(_):
    import ray
    yield torch.tensor(list(bytes.fromhex(ray.get_runtime_context().get_node_id())))
joined = cluster.Cluster("{ray.get_runtime_context().gcs_address}")
for _, (rows,) in cluster.on_ray(node, [[0]], joined):
    print(bytes(rows.tolist()).hex())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=300)
    assert printed.split() == [ray.nodes()[0]["NodeID"]]


def test_the_instance_stays_on_this_machine(instance):
    started = psutil.Process().children(recursive=True)
    assert not [p for p in started if any(a.endswith("dashboard.py") for a in p.cmdline())]
    assert {node["NodeManagerAddress"] for node in ray.nodes()} == {"127.0.0.1"}
    for process in started:
        for connection in process.net_connections():
            address = ipaddress.ip_address(connection.laddr.ip)
            assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, process.name()


def test_a_cluster_that_does_not_answer_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answers at {address}"):
            cluster.require_ray(cluster.Cluster(address))
