"""fruitprom replay"""

import math
import signal
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fruitprom_ros.cli.evaluate import print_metrics
from fruitprom_ros.cli.options import (
    ClassMap,
    ImageTopic,
    Overwrite,
    Split,
    err,
    load_detector,
    out,
    print_table,
    progress_bar,
    safe_outputs,
    write_json,
)
from fruitprom_ros.errors import InputError

if TYPE_CHECKING:
    from fruitprom_ros.replay.run import Replay
    from fruitprom_ros.replay.step import Sink

REGRESSED, INTERRUPTED = 3, 130  # exit statuses
_RESULTS = ("summary.json", "fruit.csv", "report.html")
_VIDEO, _BAG_FILES = "annotated.mp4", ("topics/metadata.yaml", "topics/topics.mcap")


def replay(
    bag: Annotated[Path, typer.Argument(help="A ROS 2 or ROS 1 bag: its folder or its file.")],
    output: Annotated[Path, typer.Option(help="A folder for report.html and summary.json.")],
    params_file: Annotated[Path | None, typer.Option(help="The robot's parameter file.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|PATH", help="In place of the file's.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="In place of the file's.")] = None,
    window: Annotated[str | None, typer.Option(help="In place of the file's.")] = None,
    rate: Annotated[
        float,
        typer.Option(min=0, help="Imitate a computer that manages this many frames a second."),
    ] = 0,
    labels: Annotated[Path | None, typer.Option(help="COCO, YOLO or VOC, for some frames.")] = None,
    export_frames: Annotated[
        int, typer.Option(min=0, help="Write this many frames to label, in OUTPUT/to_label.")
    ] = 0,
    write_bag: Annotated[
        bool, typer.Option("--write-bag", help="Write our topics to OUTPUT/topics.")
    ] = False,
    video: Annotated[bool, typer.Option("--video", help="Write OUTPUT/annotated.mp4.")] = False,
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier summary.json to compare with.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, help="The change past which to exit with 3.")
    ] = 0.02,
    image_topic: ImageTopic = "",
    depth_topic: Annotated[
        str, typer.Option(help="Needed only if it has several depth topics.")
    ] = "",
    split: Split = None,
    class_map: ClassMap = None,
    overwrite: Overwrite = False,
) -> None:
    """Show what the robot would have done with a bag. It needs no ROS."""
    from fruitprom_ros.camera.prefetch import usable_cores
    from fruitprom_ros.datasets.reading import read_images
    from fruitprom_ros.inference import DetectorSettings
    from fruitprom_ros.planning import PlannerSettings
    from fruitprom_ros.recordings.bag_frames import BagFrames
    from fruitprom_ros.replay import active_learning
    from fruitprom_ros.replay.baseline import read_summary
    from fruitprom_ros.replay.parameters import read_parameters
    from fruitprom_ros.replay.recorders import TopicRecorder, VideoRecorder
    from fruitprom_ros.replay.run import Replay
    from fruitprom_ros.replay.spreadsheet import write_map
    from fruitprom_ros.replay.summary import summarise

    detection, planning = (
        read_parameters(params_file) if params_file else (DetectorSettings(), PlannerSettings())
    )
    detection = detection.updated(_given(model=model, device=device))
    planning = planning.updated(_given(window=window))
    inputs = (bag, params_file, labels, baseline)
    with safe_outputs(overwrite, *inputs, model=detection.model) as outputs:
        draft = outputs.folder(output, *_RESULTS, *[_VIDEO] * video, *_BAG_FILES * write_bag)
        to_label = output / "to_label"
        if export_frames and to_label.exists():
            raise InputError(f"{to_label} exists, and may hold your corrections; move it first")
        frames = BagFrames(bag, image_topic, depth_topic)
        old = read_summary(baseline) if baseline else None
        threads = detection.threads or max(usable_cores() - 1, 1)  # the planner keeps one busy
        detector = load_detector(**asdict(detection.updated({"threads": threads})))
        images = read_images(labels, detector.card.scale, split, class_map or []) if labels else []
        run = Replay(frames, detector, planning, rate, images)

        with ExitStack() as files:
            sinks: list[Sink] = []
            if write_bag:
                sinks.append(files.enter_context(closing(TopicRecorder(draft / "topics"))))
            if video:
                recorder = VideoRecorder(draft / _VIDEO, min(frames.rate(), rate or math.inf))
                sinks.append(files.enter_context(closing(recorder)))
            _play(run, sinks)
        if not run.is_complete and (output / "summary.json").exists():
            err.print(f"Interrupted. The earlier result in {output} is unchanged.")
            raise typer.Exit(INTERRUPTED)
        summary, report = summarise(run)
        write_json(draft / "summary.json", summary)
        write_map(draft / "fruit.csv", summary)
        report.write(draft / "report.html")
        if export_frames:
            stamps = run.selector.choose(export_frames)
            count = active_learning.export_frames(frames, stamps, detector, draft / to_label.name)

    _print_summary(summary, detector.card.scale.stages)
    out.print(f"Wrote {output / 'report.html'}, summary.json and fruit.csv")
    if export_frames:
        out.print(f"Wrote {count} model-labelled frames to {to_label}, for you to correct.")
    if not run.is_complete:
        raise typer.Exit(INTERRUPTED)
    if labels and not summary["labels"]:
        raise InputError(f"{labels}: no labelled fruit is in a frame of this bag")
    if old:
        _compare(old, summary, tolerance)


def _given(**options: str | None) -> dict[str, str]:
    return {name: value for name, value in options.items() if value is not None}


def _play(run: "Replay", sinks: Sequence["Sink"]) -> None:
    """To the end, or until a signal. That is noted between frames, so that nothing is half done."""
    import cv2

    signals: list[int] = []
    with ExitStack() as undo, closing(iter(run)) as steps, progress_bar() as progress:
        for number in (signal.SIGINT, signal.SIGTERM):
            earlier = signal.signal(number, lambda number, _: signals.append(number))
            undo.callback(signal.signal, number, earlier)
        undo.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)  # its idle threads would spin on the cores that ours need
        task = progress.add_task("replaying", total=run.frames.total)
        for step in steps:
            for sink in sinks:
                sink.add(step)
            progress.update(task, completed=len(run.stream.stamps))
            if signals:
                break


def _print_summary(summary: dict[str, Any], stages: tuple[str, ...]) -> None:
    from fruitprom_ros.replay.summary import totals_table

    for warning in summary["warnings"]:
        err.print(warning)
    print_table(*totals_table(summary).rows)
    if summary["labels"]:
        print_metrics(summary["labels"], stages)


def _compare(old: dict[str, Any], new: dict[str, Any], tolerance: float) -> None:
    from fruitprom_ros.replay.baseline import changes

    found = changes(old, new)
    rows = [[c.what, c.before, c.after, "PAST TOLERANCE" * (c.harm > tolerance)] for c in found]
    print_table(["", "baseline", "now", ""], *rows)
    if any(change.harm > tolerance for change in found):
        raise typer.Exit(REGRESSED)
