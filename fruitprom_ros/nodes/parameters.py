"""A Settings class as a node's parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.settings import Declaration, SettingsT


def declare(node: Node, defaults: SettingsT) -> SettingsT:
    """The settings that the node was started with. Other nodes' may come along, by `/**`."""
    given = {name: _value(each) for name, each in node._parameter_overrides.items()}
    with blaming("parameters"):
        settings = defaults.updated(defaults.own(given))
    for name, declaration in settings.declarations().items():
        value = getattr(settings, name)
        node.declare_parameter(name, value, _descriptor(declaration), ignore_override=True)
    return settings


def warn_of_unused(node: Node) -> None:
    for name in node._parameter_overrides:
        if not node.has_parameter(name) and not name.startswith("qos_overrides."):
            node.get_logger().warning(f"parameter {name!r} is not one of this node's")


def on_change(
    node: Node, current: Callable[[], SettingsT], apply: Callable[[SettingsT], None]
) -> None:
    """Call `apply` with each new version of the settings. It refuses one by raising InputError."""

    def changed(parameters: list[Any]) -> SetParametersResult:
        settings = current()
        values = {each.name: _value(each) for each in parameters if each.name in vars(settings)}
        try:
            if values:
                apply(settings.updated(values))
        except InputError as error:
            node.get_logger().error(f"kept the old settings: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(changed)


def _value(parameter: Any) -> Any:
    return parameter.value.tolist() if hasattr(parameter.value, "tolist") else parameter.value


def _descriptor(declaration: Declaration) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=declaration.description,
        additional_constraints=declaration.allowed,
        read_only=not declaration.live,
        dynamic_typing=True,  # so that `reach:=1` is as good as `reach:=1.0`
    )
    if declaration.between and isinstance(declaration.default, float):
        low, high = map(float, declaration.between)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif declaration.between:
        low, high = map(int, declaration.between)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
