from dataclasses import dataclass

import pytest
from support.commands import ROOT

from fruitprom_ros.errors import InputError
from fruitprom_ros.settings import setting
from fruitprom_ros.training.recipe import Recipe

RECIPES = ROOT / "training/recipes"
PAPERS = sorted(RECIPES.glob("paper-*.yaml"))


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_recipe_is_valid(path):
    assert Recipe.read(path) != Recipe()


@pytest.mark.parametrize("path", PAPERS, ids=lambda path: path.stem)
def test_a_paper_recipe_uses_none_of_our_techniques_and_gains_no_new_one(path):
    settings = vars(Recipe.read(path))
    assert not any(value for name, value in settings.items() if name.endswith("_share"))

    @dataclass(frozen=True)
    class NextRelease(Recipe):
        glitter_share: float = setting(0.5, "A technique that is on by default.")

    with pytest.raises(InputError, match="must state glitter_share"):
        NextRelease.read(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"diameters": (8, 70)}, "in metres"),
        ({"diameters": (0.05,)}, "the least and the largest"),
        ({"diameters": ("small", 0.05)}, "diameters"),
        ({"own_cuts": True, "head": "v2"}, "only the interval head"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Recipe(**changes)
