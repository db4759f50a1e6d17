"""What it takes for a fruit to be believed, and for how long."""

from dataclasses import dataclass

from fruitprom_ros.settings import Settings, setting


@dataclass(frozen=True)
class TrackerSettings(Settings):
    confirm_frames: int = setting(
        3,
        "A fruit becomes a target once this many frames have shown it hanging still. Raise it if "
        "false detections last several frames.",
        between=(2, 100),
        live=True,
    )
    confirm_score: float = setting(
        0.6,
        "A target can be a PICK only once `confirm_frames` frames have given it at least this "
        "score. Raise it if things that are not fruit get picked. Keep it at 0.5 or more, since "
        "the second opinion checks nothing fainter.",
        between=(0, 1),
        live=True,
    )
    track_score: float = setting(
        0.35,
        "A detection is tracked and counted from this score. Lower it to count more of the "
        "half-hidden fruit.",
        between=(0, 1),
        live=True,
    )
    max_unseen: float = setting(
        60.0,
        "A fruit that no camera has seen for this long is no PICK, and older views stop counting "
        "towards its maturity. Lower it where people work in the same row, and raise it if the "
        "robot scans for longer before it picks.",
        unit="s",
        between=(1, 3600),
        live=True,
    )
