"""Times `augcli.augment` beside Albumentations, in one process on one thread: transforms.py DATA [STEP...]."""

import os
import statistics
import sys
import time
from itertools import count
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
from peer import A, steps

import augcli
from augcli.transforms import BUILT_IN

SIZES = (32, 32), (500, 333), (4000, 3000)


def twins(width, height):
    """For each step: its parameters, and the Albumentations transform that does the same work."""
    moves = {"border_mode": cv2.BORDER_REFLECT}
    jitter = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}
    side, area = min(224, width), {"interpolation": cv2.INTER_AREA}
    parts = [A.GaussianBlur(0, (0.5, 1.5), p=1), A.ToGray(p=1)]
    return {
        "flip": ({}, A.HorizontalFlip()),
        "rotate": ({}, A.Rotate(15, **moves)),
        "rotate90": ({}, A.RandomRotate90()),
        "transpose": ({}, A.Transpose()),
        "shift": ({}, A.Affine(translate_percent=(-0.1, 0.1), **moves)),
        "zoom": ({}, A.Affine(scale=(0.9, 1.1), keep_ratio=True, **moves)),
        "stretch": ({}, A.Affine(scale=(0.9, 1.1), **moves)),
        "shear": ({}, A.Affine(shear={"x": (-10, 10), "y": (0, 0)}, **moves)),
        "perspective": ({}, A.Perspective((0.03, 0.06), **moves)),
        "elastic": ({}, A.ElasticTransform(approximate=True, **moves)),
        "lens_distortion": ({}, A.OpticalDistortion(**moves)),
        "crop": ({"fraction": 0.9}, A.RandomSizedCrop((int(0.9 * height),) * 2, (height, width), width / height)),
        "resized_crop": ({"width": side, "height": side}, A.RandomResizedCrop((side, side), **area)),
        "resize": ({"width": side * 3 // 4, "height": side * 3 // 4}, A.Resize(side * 3 // 4, side * 3 // 4, **area)),
        "pad": ({}, A.Pad(4)),
        "brightness": ({}, A.RandomBrightnessContrast(0, 0.2)),
        "contrast": ({}, A.ColorJitter(**jitter | {"contrast": 0.2})),
        "saturation": ({}, A.ColorJitter(**jitter | {"saturation": 0.2})),
        "hue": ({}, A.ColorJitter(**jitter | {"hue": 0.04})),
        "color_jitter": ({}, A.ColorJitter(hue=0.04)),
        "grayscale": ({}, A.ToGray()),
        "channel_shift": ({}, A.RGBShift()),
        "channel_shuffle": ({}, A.ChannelShuffle()),
        "white_balance": ({}, A.PlanckianJitter()),
        "gamma": ({}, A.RandomGamma()),
        "invert": ({}, A.InvertImg()),
        "posterize": ({}, A.Posterize((4, 7))),
        "solarize": ({}, A.Solarize((0.75, 1))),
        "equalize": ({}, A.Equalize()),
        "autocontrast": ({}, A.AutoContrast(method="pil")),
        "clahe": ({}, A.CLAHE()),
        "blur": ({}, A.GaussianBlur(0, (0.5, 1.5))),
        "sharpen": ({}, A.Sharpen(method="gaussian", sigma=0.8)),
        "motion_blur": ({}, A.MotionBlur((3, 7))),
        "median_blur": ({}, A.MedianBlur((3, 5))),
        "defocus": ({}, A.Defocus((1, 3))),
        "downscale": ({}, A.Downscale((0.5, 0.9), {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_LINEAR})),
        "jpeg": ({}, A.ImageCompression(quality_range=(50, 90))),
        "noise": ({}, A.GaussNoise((2 / 255, 8 / 255))),
        "salt_pepper": ({}, A.SaltAndPepper((0.002, 0.01))),
        "shot_noise": ({}, A.ShotNoise((1 / 2000, 1 / 300))),
        "cutout": ({}, A.CoarseDropout((1, 1), (0.1, 0.3), (0.1, 0.3))),
        "grid_dropout": ({}, A.GridDropout(0.3, holes_number_xy=(6, 4))),
        "fog": ({}, A.RandomFog()),
        "rain": ({}, A.RandomRain()),
        "snow": ({}, A.RandomSnow()),
        "shadow": ({}, A.RandomShadow()),
        "glare": ({}, A.RandomSunFlare(src_radius=max(width // 5, 11))),
        "sequence": ({"steps": ["blur", "grayscale"]}, A.Sequential(parts)),
        "one_of": ({"steps": ["blur", "grayscale"]}, A.OneOf(parts)),
        "some_of": ({"steps": ["blur", "grayscale"], "count": 2}, A.SomeOf(parts, 2)),
    }


def microseconds(calls):
    """The mean of each call over many draws; the median of five turns."""
    turns = []
    for _ in range(5):
        turns.append([])
        for call in calls:
            began, done = time.perf_counter(), 0
            while (seconds := time.perf_counter() - began) < 0.1 or done < 3:
                call()
                done += 1
            turns[-1].append(1e6 * seconds / done)
    return map(statistics.median, zip(*turns, strict=True))


def compare(spec, twin, image):
    spec, seeds = augcli.load_spec(spec), count()
    calls = [lambda: augcli.augment(spec, image, next(seeds))]
    calls += [lambda: np.ascontiguousarray(twin(image=image)["image"])] if twin else []
    ours, *theirs = microseconds(calls)
    return f"{ours:,.0f}" + "".join(f" ({each / ours:.1f}x)" for each in theirs)


def cell(name, image):
    if name not in BUILT_IN:
        return compare(Path(__file__).with_name("specs") / f"{name}.yaml", A.Compose(steps(name)[1]), image)
    parameters, twin = twins(*image.shape[1::-1]).get(name, ({}, None))
    if twin:
        twin.p = 1
    return compare({"transforms": [{name: parameters | {"p": 1}}]}, twin and A.Compose([twin]), image)


def main(data, *names):
    cv2.setNumThreads(1)
    photo = cv2.imread(str(min(Path(data, "camera/images").iterdir())), cv2.IMREAD_COLOR_RGB)
    images = [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for size in SIZES]
    print("| Step | " + " | ".join(f"{width}x{height}" for width, height in SIZES) + " |\n|---|---|---|---|")
    for name in names or ["eight", "affine", "imagenet", *(name for name in BUILT_IN if not BUILT_IN[name].partners)]:
        print(f"| `{name}` | " + " | ".join(cell(name, image) for image in images) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
