import itertools
import os

import pytest
import rclpy
from support.ros import Probe

from fruitprom_ros.nodes.running import tune_dds

_NAMESPACES = (f"/test{index}" for index in itertools.count())


@pytest.fixture(scope="session")
def _ros(detector):
    """The detector is asked for so that the nodes find its compiled model in the cache."""
    before = dict(os.environ)
    tune_dds()
    rclpy.init()
    rclpy.create_node("starts_dds_with_that_profile")
    for name in os.environ.keys() - before.keys():  # the nodes must manage without
        del os.environ[name]
    yield
    rclpy.shutdown()


@pytest.fixture
def new_probe(_ros):
    probes = []

    def new_probe():
        probes.append(Probe(next(_NAMESPACES)))
        return probes[-1]

    yield new_probe
    for probe in probes:
        for process in probe.processes:
            process.stop()
        probe.destroy_node()
    assert not [each.log for probe in probes for each in probe.processes if "Traceback" in each.log]


@pytest.fixture
def probe(new_probe):
    return new_probe()
