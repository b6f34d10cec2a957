from helpers import TURN, save_classes, tree

import augcli
from augcli.output import manifest


def test_lines_that_wait_on_disk_give_the_same_manifest(monkeypatch):
    save_classes(cat=5, dog=5)
    spec = {"transforms": [TURN]}
    augcli.run(spec, "in", "held", copies=9, workers=0)
    monkeypatch.setattr(manifest, "_MOST_HELD", 2000)
    assert [augcli.run(spec, "in", "out", copies=copies, workers=0).written for copies in (4, 9, 9)] == [40, 50, 0]
    assert tree() == tree("held")
