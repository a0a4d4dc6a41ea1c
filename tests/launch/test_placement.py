"""Where learners and engines go, on GPUs that exist only in Ray's books, and what their processes are told."""

import pytest

from sparring import InputError, Seat, load_config
from sparring.evaluation.settings import SeatConfig
from sparring.launch.processes import usable_cores
from sparring.launch.ray_session import ray_session, worker_environment
from sparring.rl.placement import lay_over, place
from sparring.rl.resources import check_fit
from sparring.rollout.engines.pool import Site


def on_gpus(*overrides):
    return load_config(["hardware.device=cuda", *overrides])


@pytest.mark.stack
@pytest.mark.xdist_group("commands")
def test_engines_take_the_learners_gpus_or_gpus_of_their_own(monkeypatch):
    import ray

    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    with ray_session(None, gpus=6):
        assert ray.cluster_resources()["CPU"] == usable_cores() == 1
        apart = place(
            on_gpus("hardware.share_gpus=false", "target.replicas=2", "target.tensor_parallel=2"), learning=True
        )
        sites = [site.gpus for seat in Seat for site in apart.engines[seat]]
        assert [len(gpus) for gpus in sites] == [1, 2, 2]
        assert len({gpu for gpus in sites for gpu in gpus}) == 5
        apart.release()
        here = ray.get_runtime_context().get_node_id()
        pinned = place(
            on_gpus("hardware.share_gpus=false", "placement.target=0", "placement.learners=127.0.0.1"), learning=True
        )
        assert [site.node for site in pinned.engines[Seat.TARGET]] == [here]
        pinned.release()
        with pytest.raises(InputError, match=r"placement\.simulator names 'gone', but the cluster's nodes are: 0, "):
            place(on_gpus("placement.simulator=gone"), learning=True)
        place(on_gpus("placement.simulator=gone"), learning=True, after_loss=True).release()
        together = place(on_gpus(), learning=True)
        assert together.engines[Seat.TARGET] == together.engines[Seat.SIMULATOR]
        assert together.reserved == together.learners


def test_replicas_spread_over_the_least_used_gpus_and_stay_within_a_node():
    nodes = [Site("a", ("0", "1", "2", "3")), Site("b", ("0", "1", "2", "3"))]
    assert lay_over(nodes, {Seat.TARGET: [2, 2, 2], Seat.SIMULATOR: [4]}) == {
        Seat.TARGET: [Site("a", ("0", "1")), Site("a", ("2", "3")), Site("b", ("0", "1"))],
        Seat.SIMULATOR: [Site("b", ("0", "1", "2", "3"))],
    }


def test_a_placed_replica_shares_the_gpus_of_its_node_or_is_refused():
    nodes = [Site("a", ("0", "1")), Site("b", ("0", "1"))]
    b, c = ({"NodeID": name, "NodeManagerHostname": f"host-{name}"} for name in "bc")
    assert lay_over(nodes, {Seat.TARGET: [1, 1]}, {Seat.TARGET: [b, b]}) == {
        Seat.TARGET: [Site("b", ("0",)), Site("b", ("1",))]
    }
    with pytest.raises(InputError, match="on host-c, which has no learner"):
        lay_over(nodes, {Seat.TARGET: [1]}, {Seat.TARGET: [c]})


def test_the_shipped_gpu_config_fits_eight_gpus_and_no_fewer():
    config = load_config(["experiment=gpu_8b", "data=problems.json"])
    check_fit(config, cpus=64, gpus=8, learning=True)
    with pytest.raises(InputError, match="needs 8 GPU"):
        check_fit(config, cpus=64, gpus=7, learning=True)


def test_engines_that_outgrow_the_shared_gpus_are_refused():
    with pytest.raises(InputError, match=r"target\.replicas x target\.tensor_parallel is 2"):
        check_fit(on_gpus("target.replicas=2"), cpus=8, gpus=8, learning=True)


def test_cpu_workers_keep_few_kernels_unless_told_otherwise(monkeypatch):
    monkeypatch.delenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", raising=False)
    monkeypatch.setenv("LRU_CACHE_CAPACITY", "500")
    environment = worker_environment([SeatConfig()], "cpu", cores=2)
    assert (environment["ONEDNN_PRIMITIVE_CACHE_CAPACITY"], environment["LRU_CACHE_CAPACITY"]) == ("32", "500")
