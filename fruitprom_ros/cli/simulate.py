"""fruitprom simulate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fruitprom_ros.cli.options import (
    Device,
    Json,
    Model,
    Overwrite,
    Window,
    load_detector,
    out,
    print_table,
    progress_bar,
    safe_outputs,
    write_json,
)


def simulate(
    rows: Annotated[int, typer.Option(min=1, help="Rows to harvest.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="Of the first row. The rest count up.")] = 12000,
    length: Annotated[float, typer.Option(min=0.3, max=200, help="Of each row, in metres.")] = 3.0,
    window: Window = "",
    hazards: Annotated[
        bool, typer.Option(help="Fruit drops and swings, grasps slip, odometry jumps, and so on.")
    ] = True,
    approach: Annotated[
        bool, typer.Option(help="Follow each target's approach, or come straight from the camera.")
    ] = True,
    viewpoint: Annotated[
        bool, typer.Option(help="Follow each target's viewpoint, or take three fixed looks.")
    ] = True,
    bag: Annotated[Path | None, typer.Option(help="Save the first row's camera as a bag.")] = None,
    json_file: Json = None,
    model: Model = "tomato",
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Harvest rendered rows with a picker in the loop, and compare policies on them."""
    from fruitprom_ros.planning import PlannerSettings
    from fruitprom_ros.simulation.hazards import CALM, Hazards
    from fruitprom_ros.simulation.robot import Picker
    from fruitprom_ros.simulation.scoring import Scoreboard, caveat
    from fruitprom_ros.simulation.trial import harvest_row
    from fruitprom_ros.simulation.world import WorldPlan

    with safe_outputs(overwrite, model=model) as outputs, progress_bar() as progress:
        json_draft, bag_draft = outputs.file(json_file, ".json"), outputs.new_folder(bag)
        detector, settings = load_detector(model, device=device), PlannerSettings(window=window)
        scale, picker = detector.card.scale, Picker(approach, viewpoint)
        board = Scoreboard(scale, settings.thresholds(scale, detector.card.thresholds))
        for row in progress.track(range(rows), description="harvesting"):
            plan = WorldPlan(seed + row, length, hazards=Hazards() if hazards else CALM)
            board.add(harvest_row(plan, detector, settings, picker, None if row else bag_draft))
        scores = board.summary()
        if json_draft:
            write_json(json_draft, scores)
    _print_harvest(scores)
    _print_policies(scores["policies"])
    out.print(caveat(scale))


def _print_harvest(scores: dict[str, Any]) -> None:
    harvest, counts, looks = scores["harvest"], scores["counts"], scores["looks"]
    lines = [
        f"Picked {harvest['right']} of {counts['in_window']} visible fruit in the window "
        f"({harvest['yield']:.1%}). Left hanging: {_listed(harvest['left'])}.",
        f"The gripper closed on: {_listed(harvest['closed_on'] | {'air': harvest['air']})}. "
        f"Grasps that slipped: {harvest['slipped']}.",
        f"On its way in, it touched: {_listed(scores['contacts'])}.",
        f"Took {looks['all']} close looks. {looks['at_uncertain']} were at {looks['uncertain']} "
        f"uncertain fruit, and settled {looks['settled']} ({looks['settled_wrongly']} wrongly).",
        f"Counted {counts['counted']} fruit where {counts['visible']} were visible "
        f"({scores['count_error']:+.1%}).",
    ]
    if (error := scores["median_position_error"]) is not None:
        lines.append(f"The median position error is {1000 * error:.1f} mm.")
    out.print(*lines, sep="\n")


def _print_policies(policies: dict[str, dict[str, float]]) -> None:
    if policies:
        columns = next(iter(policies.values()))
        print_table(
            ["policy", *(name.replace("_", " ") for name in columns)],
            *([name, *figures.values()] for name, figures in policies.items()),
        )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items()) or "none"
