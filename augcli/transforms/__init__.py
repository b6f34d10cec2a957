"""The steps that a spec can name. They draw values and return ops; they never touch pixels."""

from augcli.transforms import choice, color, detail, mixing, moves, noise, sizes, tone, weather
from augcli.transforms.base import Transform, steps_defined_in

FAMILIES: dict[str, dict[str, type[Transform]]] = {
    title: steps_defined_in(module)
    for title, module in {
        "Moves": moves,
        "Sizes and crops": sizes,
        "Colour": color,
        "Tone": tone,
        "Detail": detail,
        "Noise and occlusion": noise,
        "Weather and light": weather,
        "Choice": choice,
        "Mixing": mixing,
    }.items()
}
BUILT_IN = {name: step for family in FAMILIES.values() for name, step in family.items()}
SHADING = {step for title in ("Colour", "Tone") for step in FAMILIES[title].values()}
MOVING = {step for title in ("Moves", "Sizes and crops", "Mixing") for step in FAMILIES[title].values()}


def changes_values(step: Transform) -> bool:
    """Whether a built-in step needs to know black from white."""
    return type(step) in BUILT_IN.values() and not (type(step) in MOVING or step.erases or step.children())
