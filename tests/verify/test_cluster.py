"""A real Dask scheduler and two worker processes, on loopback."""

import socket
import subprocess
import sys

import numpy as np
import pytest

from verify.running import cluster

distributed = pytest.importorskip("distributed")

CLAIMS = ("--preset", "quick", "--claims", "variance.over,bias.B1", "--budget", 0)


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_port=0
    ) as local:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            local.scheduler_address,
            "--nthreads=1",
        ]
        command += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield local.scheduler_address, workers, client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_users_model_travels_to_workers_that_lack_its_file(scheduler, cli, tmp_path, monkeypatch):
    (tmp_path / "noise.py").write_text("def draw(rng, n):\n    return rng.standard_normal(n)\n")
    (tmp_path / "sim.py").write_text(
        "from noise import draw\nsimulate = lambda rng, n: draw(rng, n).var() / n\n"
    )
    (tmp_path / "study.toml").write_text('sweep.n = [16, 64, 256, 1024]\nclaims = { rate = "1/n" }')
    arguments = (tmp_path / "study.toml", "--model", f"{tmp_path / 'sim.py'}:simulate")
    local = cli(*arguments, out=tmp_path / "local")
    connect = cluster.connect

    def without_the_files(address):
        for name in ("noise.py", "sim.py"):
            (tmp_path / name).unlink()
        return connect(address)

    monkeypatch.setattr(cluster, "connect", without_the_files)
    assert cli(*arguments, "--scheduler", scheduler[0]).checks == local.checks
    assert [check["verdict"] for check in local.checks] == ["holds"]


@pytest.mark.parametrize(("package", "version"), [("python", "3.99.0.final.0"), ("numpy", "0.1")])
def test_versions_are_compared_before_any_code_is_sent(scheduler, refused, monkeypatch, package, version):
    get_versions = distributed.Client.get_versions

    def with_an_odd_worker(self, **keys):
        found = get_versions(self, **keys)
        next(iter(found["workers"].values()))["packages"][package] = version
        return found

    monkeypatch.setattr(distributed.Client, "get_versions", with_an_odd_worker)
    for sending in ("run", "submit"):
        monkeypatch.setattr(distributed.Client, sending, lambda *args, **keys: pytest.fail("code was sent"))
    assert f"{package} {version[:4]}," in refused(*CLAIMS, "--scheduler", scheduler[0]).lower()


def test_a_worker_that_joins_late_with_other_versions_unpacks_nothing():
    assert cluster._run_on_worker("Python 3.99", b"not even a pickle") == cluster.release()
    assert f"numpy {np.__version__}" in cluster.release()


@pytest.mark.long
def test_a_worker_dies_mid_run_and_the_numbers_are_the_local_ones(scheduler, cli, monkeypatch, tmp_path):
    address, workers, client = scheduler
    run_cells = cluster.Cluster.execute

    def with_an_accident(self, cells, seed):
        finished = run_cells(self, cells, seed)
        yield next(finished)
        assert all(client.processing().values())
        workers[0].kill()
        yield from finished

    monkeypatch.setattr(cluster.Cluster, "execute", with_an_accident)
    remote = cli(*CLAIMS, "--scheduler", address)
    assert (remote.status, workers[0].poll() is None) == (0, False), remote.stderr
    assert remote.checks == cli(*CLAIMS, out=tmp_path / "local").checks


def test_a_worker_with_another_version_is_refused(scheduler, refused, monkeypatch):
    monkeypatch.setattr(cluster, "source_digest", lambda: "00000000")
    assert "install the same release" in refused(*CLAIMS, "--scheduler", scheduler[0])


def test_a_run_whose_workers_have_all_expired_stops(scheduler, cli, monkeypatch):
    address, workers, _ = scheduler
    run_cells = cluster.Cluster.execute

    def until_the_walltime(self, cells, seed):
        finished = run_cells(self, cells, seed)
        yield next(finished)
        for worker in workers:
            worker.kill()
        yield from finished

    monkeypatch.setattr(cluster.Cluster, "execute", until_the_walltime)
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
    run = cli(*CLAIMS, "--scheduler", address)
    assert (run.status, "has had no workers" in run.stderr) == (2, True)


def test_an_unreachable_scheduler(refused, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "cannot reach a Dask scheduler" in refused(
            *CLAIMS, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
