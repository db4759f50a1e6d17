"""Class names to maturity intervals: by meaning, never by id or alphabet."""

import re
from collections.abc import Collection, Sequence

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.maturity import Interval, Scale, plain_name

_RIPE = r"(ripe|ripened|mature|matured|red)"
_MEANINGS = {
    "early": rf"(un|im|not|non) ?{_RIPE}|(mature )?green|raw",
    "middle": rf"(half|semi|partly|partially|mid) ?{_RIPE}|half|intermediate|ripening",
    "late": rf"((fully|full) ?)?{_RIPE}",
}
# Words that say what the fruit is and not how ripe. Laboro's b_ and l_ are big and little.
_FILLER = r"\b(tomato|tomatoes|fruit|cherry|big|large|small|little|[bl])\b"


def map_classes(
    names: Collection[str], scale: Scale, rules: Sequence[str] = ()
) -> dict[str, Interval | None]:
    """Each name's interval. A rule is 'NAME=STAGE', 'NAME=FIRST..LAST' or 'NAME=ignore'."""
    chosen = dict(_read_rule(rule, scale) for rule in rules)
    stages = {plain_name(stage): stage for stage in scale.stages}
    meanings = [_meaning(stage) for stage in scale.stages]
    by_meaning = {
        meaning: stage
        for meaning, stage in zip(meanings, scale.stages, strict=True)
        if meaning and meanings.count(meaning) == 1
    }
    # Where the only choice was green or red, fruit that had begun to turn was called red.
    if {_essence(name) for name in names} == {"green", "red"} and len(by_meaning) == 3:
        by_meaning["late"] = f"{by_meaning['middle']}..{by_meaning['late']}"

    classes: dict[str, Interval | None] = {}
    for name in names:
        if plain_name(name) in chosen:
            classes[name] = chosen[plain_name(name)]
        elif stage := stages.get(plain_name(name)) or by_meaning.get(_meaning(name)):
            classes[name] = scale.interval(stage)
    if unknown := sorted(set(names) - set(classes)):
        raise InputError(
            f"no stage is known for {', '.join(map(repr, unknown))}; map each, as in "
            f"--map '{unknown[0]}={scale.stages[-1]}', to one of {', '.join(scale.stages)}, "
            "to FIRST..LAST or to ignore"
        )
    return dict(sorted(classes.items(), key=lambda item: (item[1] or (2.0, 2.0), item[0])))


def _read_rule(rule: str, scale: Scale) -> tuple[str, Interval | None]:
    name, _, target = str(rule).rpartition("=")
    with blaming(f"class mapping {rule!r}"):
        if not name:
            raise InputError("expected NAME=STAGE")
        return plain_name(name), None if target.strip() == "ignore" else scale.interval(target)


def _essence(name: str) -> str:
    return " ".join(re.sub(_FILLER, "", plain_name(name)).split())


def _meaning(name: str) -> str:
    essence = _essence(name)
    return next((key for key, words in _MEANINGS.items() if re.fullmatch(words, essence)), "")
