"""harvest_planner: fruit in, a plan out."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.messages.fruits import read_fruit_array
from fruitprom_ros.messages.markers import markers
from fruitprom_ros.messages.plan import harvest_plan
from fruitprom_ros.messages.sensors import read_tf
from fruitprom_ros.messages.standard import pick_poses, target_array
from fruitprom_ros.msg import FruitArray, HarvestPlan
from fruitprom_ros.nodes import parameters
from fruitprom_ros.nodes.claims_file import ClaimsFile
from fruitprom_ros.nodes.managed import Health, ManagedNode
from fruitprom_ros.nodes.running import LATCHED, ros_types, run, wall_timer
from fruitprom_ros.nodes.when_idle import WhenIdle
from fruitprom_ros.planning import Outcome, Plan, Planner, PlannerSettings, Status
from fruitprom_ros.planning.saved_map import SavedMap
from fruitprom_ros.srv import MapFile, ReportPick

_HEARTBEAT = 0.2  # s
_GRACE = 3.0  # s after activation, in which no input is no fault


class HarvestPlanner(ManagedNode):
    def __init__(self) -> None:
        super().__init__("harvest_planner")
        settings = parameters.declare(self, PlannerSettings())
        # Ids count up from the clock's microseconds, so that a restart repeats none.
        self.planner = Planner(settings, TransformTree(), first_id=time.time_ns() // 1000)
        parameters.on_change(self, lambda: self.planner.settings, self._change)
        self._plans = self.create_publisher(HarvestPlan, "harvest_plan", 10)
        self._other_forms = {  # each is built only while someone subscribes
            markers: self.create_publisher(MarkerArray, "markers", 1),
            target_array: self.create_publisher(Detection3DArray, "targets_3d", 10),
            pick_poses: self.create_publisher(PoseArray, "pick_poses", 10),
        }
        self.create_service(ReportPick, "report_pick", self._report)
        self.create_service(Trigger, "reset_map", self._reset)
        self.create_service(MapFile, "save_map", partial(self._on_map_file, self._save))
        self.create_service(MapFile, "load_map", partial(self._on_map_file, self._load))
        self._claims_file = ClaimsFile(self.get_fully_qualified_name(), self.planner)
        self._when_idle, self._published_at = WhenIdle(self, self._catch_up), 0.0
        self._sent = HarvestPlan()

    def load(self) -> None:
        try:
            if count := self._claims_file.restore():
                self.get_logger().info(f"took over the claims and failures of {count} fruit")
        except InputError as error:
            self.get_logger().warning(f"starting with no claims: {error}")

    def start(self) -> None:
        self._inputs = [
            self.create_subscription(FruitArray, "fruits", self._on_fruits, 10),
            self.create_subscription(TFMessage, "/tf", partial(self._on_tf, static=False), 100),
            self.create_subscription(
                TFMessage, "/tf_static", partial(self._on_tf, static=True), LATCHED
            ),
        ]
        self._timer = wall_timer(self, _HEARTBEAT / 2, self._when_idle.request)
        self._started_at = time.monotonic()

    def stop(self) -> None:
        self.destroy_timer(self._timer)
        for subscription in self._inputs:
            self.destroy_subscription(subscription)
        plan = self.planner.plan(self.now())
        last = replace(
            plan,
            status=Status.NO_INPUT,
            status_text="the planner has stopped",
            targets=plan.targets[:0],
        )
        self._send(last)
        self._claims_file.close()

    def unload(self) -> None:
        self.planner.reset()

    def health(self) -> Health:
        self._claims_file.keep_fresh()
        plan = self.planner.plan(self.now())
        message = f"{plan.status.name}: {plan.status_text}".rstrip(": ")
        if plan.status == Status.NO_INPUT:
            message += f" on {self.resolve_topic_name('fruits')}"
        if self._claims_file.problem:
            message += f"; {self._claims_file.problem}"
        level = DiagnosticStatus.OK
        if plan.status not in (Status.OK, Status.NOTHING_TO_PICK):
            if time.monotonic() > self._started_at + _GRACE:
                level = DiagnosticStatus.ERROR
        elif plan.warnings or self._claims_file.problem:
            level = DiagnosticStatus.WARN
        values = {
            "window": plan.scale.describe(plan.thresholds.window),
            "thresholds": "certified" if plan.thresholds.certified else "uncertified",
            "picks": plan.targets.picks.sum(),
            "confirmed fruit": len(plan.targets) + plan.omitted,
            **self.planner.totals(plan),
        }
        return Health(level, message, values)

    def _change(self, settings: PlannerSettings) -> None:
        if self.planner.has_seen:  # until then, the stage names are not known
            settings.thresholds(self.planner.scale, [])
        self.planner.settings = settings

    def _on_fruits(self, message: FruitArray) -> None:
        try:
            self.planner.inbox.submit(read_fruit_array(message), self.now())
        except InputError as error:
            self.planner.inbox.refuse(message.header.frame_id, str(error), self.now())
            self._publish()
        self._when_idle.request()

    def _on_tf(self, message: TFMessage, static: bool) -> None:
        for transform in read_tf(message, static):
            self.planner.transforms.add(*transform)
        if self.planner.inbox:
            self._when_idle.request()

    def _catch_up(self) -> None:
        """Every frame that has come is evidence, but together they get one plan."""
        if not self.is_active:
            return
        if self.planner.advance(self.now()):
            self.count_output(self._publish())
        elif time.monotonic() - self._published_at > 0.75 * _HEARTBEAT:
            self._publish()

    def _publish(self) -> int:
        self._claims_file.keep_up()  # first, since a slow disk would make the plan stale
        self._send(plan := self.planner.plan(self.now()))
        return plan.stamp

    def _send(self, plan: Plan) -> None:
        self._sent = harvest_plan(ros_types, plan, spare=self._sent.targets)
        self._plans.publish(self._sent)
        self._published_at = time.monotonic()
        for build, publisher in self._other_forms.items():
            if publisher.get_subscription_count():
                publisher.publish(build(ros_types, plan))

    def _report(self, request: Any, response: Any) -> Any:
        try:
            with blaming("outcome", ValueError):
                outcome = Outcome(request.outcome)
            if outcome == Outcome.STARTED and not self.is_active:
                raise InputError("the planner is not active")
            self._catch_up()
            self.planner.report(request.id, outcome, self.now(), request.owner)
        except InputError as error:
            return ReportPick.Response(accepted=False, message=str(error))
        self._claims_file.keep_up()
        if self.is_active:
            self._publish()
        return ReportPick.Response(accepted=True)

    def _reset(self, _request: Any, _response: Any) -> Any:
        self.planner.reset()
        return Trigger.Response(success=True, message="the map is empty")

    def _on_map_file(self, action: Callable[[Path], str], request: Any, _response: Any) -> Any:
        try:
            if not request.path:
                raise InputError("the path is empty")
            with blaming(request.path, RuntimeError):
                path = Path(request.path).expanduser()
            return MapFile.Response(success=True, message=action(path))
        except InputError as error:
            return MapFile.Response(success=False, message=str(error))

    def _save(self, path: Path) -> str:
        (saved := self.planner.save_map()).write(path)
        return f"saved {len(saved)} fruit to {path.absolute()}"

    def _load(self, path: Path) -> str:
        self.planner.load_map(saved := SavedMap.read(path))
        return f"loaded {len(saved)} fruit, which are no PICKs until they are seen again"


def main() -> None:
    run(HarvestPlanner)


if __name__ == "__main__":
    main()
