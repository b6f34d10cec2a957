"""Draws a small data set of shapes on landscapes, in class folders: draw_demo.py FOLDER."""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

SIZE = 320, 240
SIDES = {"triangle": 3, "square": 4, "circle": 48}


def landscape(rng):
    sky = ImageOps.colorize(Image.linear_gradient("L").resize(SIZE), (70, rng.randint(110, 170), 230), "white")
    ImageDraw.Draw(sky).rectangle((0, rng.randint(150, 190), *SIZE), (60, rng.randint(120, 170), 70))
    return sky


def main(folder):
    rng = random.Random(0)
    for name, sides in SIDES.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(4):
            image = landscape(rng)
            circle = rng.randint(120, 200), rng.randint(100, 140), rng.randint(45, 70)
            color = f"hsl({rng.randint(-60, 50) % 360}, 85%, 55%)"
            ImageDraw.Draw(image).regular_polygon(circle, sides, fill=color, outline="black", width=3)
            image.save(folder / name / f"{number}.jpg", quality=92)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
