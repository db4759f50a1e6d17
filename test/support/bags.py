"""Bags in each form that users have."""

from contextlib import closing

from rosbags import rosbag1, rosbag2

from fruitprom_ros.messages.common import header_message
from fruitprom_ros.messages.sensors import image_message
from fruitprom_ros.recordings.bag import typestore
from fruitprom_ros.recordings.writing import BagWriter, bag_types


def write_bag(path, steps):
    """`steps` are (frame, transforms)."""
    with closing(BagWriter(path)) as bag:
        for frame, transforms in steps:
            bag.write_frame(frame, transforms)
    return path


def write_messages(path, messages, storage="MCAP", compression=None):
    """`messages` are (topic, time of recording, a message or the bytes of an Image)."""
    writer, connections = (
        rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage]),
        {},
    )
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, time, message in messages:
            type_ = getattr(message, "__msgtype__", "sensor_msgs/msg/Image")
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_, typestore=typestore())
            data = (
                message if isinstance(message, bytes) else typestore().serialize_cdr(message, type_)
            )
            writer.write(connections[topic], time, data)
    return path


def write_ros1(path, messages):
    type_, store = "sensor_msgs/msg/Image", typestore(ros1=True)
    with rosbag1.Writer(path) as writer:
        writer.chunk_threshold = 1
        connection = writer.add_connection("/image", type_, typestore=store)
        for _, time, message in messages:
            writer.write(
                connection,
                time,
                typestore().cdr_to_ros1(typestore().serialize_cdr(message, type_), type_),
            )
    return path


def image(stamp, pixels, frame_id="camera"):
    return image_message(bag_types, header_message(bag_types, stamp, frame_id), pixels)
