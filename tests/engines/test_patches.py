"""Each change to Ray's internals must still have its effect. None is tested by starting a Ray without it."""

import inspect
import os
from types import SimpleNamespace

import psutil
import pytest

from rayident.engines.ray import patches
from rayident.engines.ray.private import private_ray, private_settings


@pytest.fixture(scope="module")
def started():
    """The processes of a private Ray, with the group of each."""
    before = {*psutil.Process().children(recursive=True)}
    with private_ray(1):
        import ray

        family = {*psutil.Process().children(recursive=True)} - before
        groups = {member.pid: os.getpgid(member.pid) for member in family}
        (guard,) = (member.pid for member in family if "kill -s KILL 0" in " ".join(member.cmdline()))
        return SimpleNamespace(groups=groups, guard=guard, kinds={*ray._private.worker._global_node.all_processes})


def test_only_the_services_that_a_search_needs_are_started(started):
    """So neither the API server, nor the autoscaler, nor the log monitor, nor one that Ray has added."""
    assert started.kinds == {"gcs_server", "raylet"}


def test_all_processes_are_in_the_group_that_dies_with_the_driver(started):
    assert len(started.groups) > 3  # so there is one that the raylet has started
    assert {*started.groups.values()} == {started.guard} != {os.getpgid(0)}


def test_the_node_is_there_when_ray_first_looks_for_it(monkeypatch):
    with private_settings():
        from ray._private import services, worker

    look, nodes_at_each_look = services.get_node, []

    def count_and_look(*arguments, **options):
        nodes_at_each_look.append(len(worker.ray._raylet.GcsClient(arguments[0]).get_all_node_info()))
        return look(*arguments, **options)

    monkeypatch.setattr(services, "get_node", count_and_look)
    with private_ray(1):
        assert nodes_at_each_look[0] == 1


def test_ray_prints_its_reports_through_the_function_that_is_silenced():
    """test_ray.py shows the effect on a cluster."""
    with private_settings():
        from ray._private import worker

    assert "print_to_stdstream" in inspect.getsource(worker.listen_error_messages)
    with patches.without_reports():
        assert worker.print_to_stdstream({}, ignore_prefix=False) is None


def test_the_private_settings_hold_although_ray_was_imported_before():
    with private_settings():
        from ray._private import ray_constants
        from ray._raylet import AuthenticationTokenLoader

    for _ in range(2):
        with private_settings():
            assert not ray_constants.ENABLE_RAY_CLUSTER
            assert AuthenticationTokenLoader.instance().get_raw_token() == os.environ["RAY_AUTH_TOKEN"]
    assert ray_constants.ENABLE_RAY_CLUSTER
