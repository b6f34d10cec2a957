import time
from itertools import pairwise

import pytest

from augcli.execution import memory
from augcli.execution.dispatch import Workers


def hold(pixels, items):
    memory.reserve(pixels)
    began = time.monotonic()
    time.sleep(0.2)
    return [(began, time.monotonic())]


@pytest.mark.parametrize(("pixels", "overlap"), [(1000, True), (20_000_000, False)])
def test_workers_take_turns_with_images_too_large_to_overlap(monkeypatch, pixels, overlap):
    monkeypatch.setattr(memory, "usable_memory", lambda: 1_000_000_000)
    spans = sorted(Workers(3).results(hold, pixels, [0, 1, 2]))
    assert any(later[0] < earlier[1] for earlier, later in pairwise(spans)) == overlap
