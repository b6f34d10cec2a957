"""Trains one small CNN on CIFAR-10's originals and on augcli's copies, for the same number of steps.

It needs PyTorch, NumPy and Pillow, which may live in an environment apart from augcli's.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from workloads import unpack_cifar

BATCH = 128


def network():
    def block(inputs, outputs, pool):
        halve = [nn.MaxPool2d(2)] if pool else []
        return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), *halve, nn.BatchNorm2d(outputs), nn.ReLU()]

    layers = [*block(3, 32, True), *block(32, 64, True), *block(64, 64, False), *block(64, 128, True)]
    layers += [*block(128, 128, False), nn.Flatten(), nn.Linear(128 * 4 * 4, 10)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def load(folder):
    paths = sorted(folder.glob("*/*.*"))
    classes = sorted({path.parent.name for path in paths})
    images = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in paths])
    return torch.from_numpy(images), torch.tensor([classes.index(path.parent.name) for path in paths])


def predict(model, images):
    with torch.autocast("cpu", torch.bfloat16):
        return model((images.permute(0, 3, 1, 2).float() - 120) / 64).float()


def accuracy_after_training(train, test, steps, seed):
    torch.manual_seed(seed)
    (images, labels), model = train, network()
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=5e-4, nesterov=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=steps, cycle_momentum=False)
    order = torch.cat([torch.randperm(len(labels)) for _ in range(steps * BATCH // len(labels) + 1)])
    for batch in order[: steps * BATCH].split(BATCH):
        optimizer.zero_grad()
        nn.functional.cross_entropy(predict(model, images[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        guesses = torch.cat([predict(model, part).argmax(1) for part in test[0].split(500)])
    return 100 * (guesses == test[1]).float().mean().item()


def set_aside_a_fifth(root):
    """For choosing a spec: a slice of the training images stands in for the test images."""
    shutil.rmtree(root / "test")
    for path in sorted((root / "train").glob("*/*"))[::5]:
        (root / "test" / path.parent.name).mkdir(parents=True, exist_ok=True)
        path.rename(root / "test" / path.parent.name / path.name)


def augmented(options, source, copies, seed):
    with tempfile.TemporaryDirectory() as out:
        command = [options.augcli, "run", options.spec, source, out, "-q", "-n", copies, "--seed", seed]
        subprocess.run([str(word) for word in command], check=True)
        return load(Path(out))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="a tar file with train/ and test/, each of class folders")
    parser.add_argument("--spec", default=Path(__file__).parents[1] / "sample_configs/cifar10.yaml")
    parser.add_argument("--augcli", default="augcli", help="the command")
    parser.add_argument("--copies", type=int, nargs="+", default=[0, 2, 10, 40], help="0 is the originals")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--validate", action="store_true", help="test on a fifth of train/, and never read test/")
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| Copies | Accuracy, % | Deviation | Each seed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        root = unpack_cifar(options.archive, Path(scratch))
        if options.validate:
            set_aside_a_fifth(root)
        originals, test = load(root / "train"), load(root / "test")
        for copies in options.copies:
            scores = []
            for seed in range(options.seeds):
                train = augmented(options, root / "train", copies, seed) if copies else originals
                scores.append(accuracy_after_training(train, test, options.steps, seed))
            spread = statistics.stdev(scores) if len(scores) > 1 else 0
            each = ", ".join(f"{score:.1f}" for score in scores)
            print(f"| {copies or 'originals'} | {statistics.mean(scores):.1f} | {spread:.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
