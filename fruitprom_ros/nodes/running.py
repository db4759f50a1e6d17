"""Starting and stopping a node's process."""

import importlib.metadata
import os
import signal
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from fruitprom_ros.errors import blaming, one_line_errors

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SIGNALLED = threading.Event()


def run(make_node: Callable[[], Any]) -> None:
    """Call the node's `run`. A signal exits with 0, and an InputError with one line and 1."""
    for number in (signal.SIGINT, signal.SIGTERM):  # rclpy's handlers cannot stop a model loading
        signal.signal(number, _interrupt)
    node = None
    tune_dds()
    try:
        with one_line_errors():
            with blaming("ROS arguments", RuntimeError):
                rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = make_node()
            node.run()
    except BaseException:  # inside rclpy's C++, KeyboardInterrupt turns into other errors
        if not SIGNALLED.is_set():
            raise
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()


def tune_dds() -> None:
    """Use our Fast DDS profile, unless the user has set up DDS. Call it before `rclpy.init`.

    By default one image overruns Fast DDS's shared memory, and takes small messages with it.
    """
    profiles = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    chosen = any(os.environ.get(name) for name in (*profiles, "FASTDDS_BUILTIN_TRANSPORTS"))
    if not chosen and os.environ.get("ROS_LOCALHOST_ONLY") != "1":  # Humble's must not be widened
        is_kilted_or_later = int(importlib.metadata.version("rclpy").partition(".")[0]) >= 9
        os.environ[profiles[is_kilted_or_later]] = str(Path(__file__).with_name("fastdds.xml"))


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """A timer that also runs while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


@cache
def ros_types(name: str) -> Any:
    """rclpy's class for 'package/Name'."""
    package, _, message = name.partition("/")
    return getattr(importlib.import_module(f"{package}.msg"), message)


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # launch sends a second one after Ctrl-C
        signal.signal(number, lambda *_: None)
    SIGNALLED.set()
    raise KeyboardInterrupt
