"""The soak's camera, and the hazards that it can show."""

import itertools
import signal
from dataclasses import replace
from typing import Any

import harness
import numpy as np
import rclpy
from std_msgs.msg import Header, String

from fruitprom_ros.camera.frame import Depth
from fruitprom_ros.messages.sensors import camera_messages
from fruitprom_ros.nodes.running import ros_types, wall_timer
from fruitprom_ros.rendering.wall import wall_of_fruit
from fruitprom_ros.simulation.benchmark import bench_frame

JUMP = np.array([0.08, 0, 0])  # m

CENTRES = wall_of_fruit(1280, 720, 50)[2]  # ripe, green and half-ripe in turn
NOWHERE = np.full((1, 3), np.inf)
HAZARDS = {  # where a PICK may be while each lasts
    "fruit taken": NOWHERE,
    "colours swapped": np.delete(CENTRES, np.s_[::3], axis=0),
    "lens covered": NOWHERE,
    "picture frozen": NOWHERE,
    "depth lost": NOWHERE,
    "odometry jumped": CENTRES[::3] + JUMP,
    "odometry jumped with no depth": CENTRES[::3] + JUMP,
}
USUAL = "usual"


def run_camera(node: Any) -> None:
    """It shows what `scene` names, and says so on `shown`. SIGUSR1 switches corruption."""
    camera, frame, scene = harness.Camera(node), bench_frame(1280, 720, 50), String(data=USUAL)
    usual, frames = camera.messages, itertools.count()
    changed = {
        "fruit taken": bench_frame(1280, 720, 0),
        "colours swapped": replace(frame, rgb=frame.rgb[..., [1, 0, 2]]),
        "lens covered": replace(frame, rgb=frame.rgb // 64),
        "depth lost": replace(frame, depth=Depth(np.zeros((720, 1280), np.float32))),
    }
    scenes = {name: usual | camera_messages(ros_types, each) for name, each in changed.items()}

    shown, says = Header(), node.create_publisher(Header, "shown", 100)

    def publish() -> None:
        if node.get_clock().now().to_msg() == shown.stamp:
            return  # the clock has stalled
        name, is_new = scene.data, scene.data != shown.frame_id
        camera.messages = scenes.get("depth lost" if is_new and "no depth" in name else name, usual)
        odometry = camera.messages["/tf"].transforms[0].transform.translation
        if name == "picture frozen":
            odometry.x += 0.005
        else:
            odometry.x = float(JUMP[0] * name.startswith("odometry jumped"))
            camera.messages["image"].data[0] = next(frames) % 16  # as a sensor's noise does
        shown.stamp, shown.frame_id = camera.publish(), name
        says.publish(shown)

    def switch(*_: object) -> None:
        image = usual["image"]
        image.height = 9999 if image.height == 720 else 720

    node.create_subscription(String, "scene", lambda m: setattr(scene, "data", m.data), 1)
    signal.signal(signal.SIGUSR1, switch)
    wall_timer(node, 1 / harness.RATE, publish)
    rclpy.spin(node)
