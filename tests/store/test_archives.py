import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import files, run, write
from kept import mirror, refusal
from labelled import make_coco

from augcli.store import archive


@pytest.mark.parametrize(("format", "has_top"), [("zip", True), ("zip", False), ("tar", True), ("gztar", False)])
def test_an_archive_is_the_folder_that_it_holds(format, has_top):
    make_coco()
    write("in/__MACOSX/._a.png", "x")
    packed = shutil.make_archive("set", format, *((".", "in") if has_top else ("in",)))
    run(copies=40, transforms=["flip"])
    run("-j", 2, copies=40, transforms=["flip"], source=packed, out="unpacked")
    assert files("unpacked") == files()


@pytest.mark.parametrize("name", ["../a.png", "/a.png", "x/../../a.png", "..\\a.png"])
def test_a_name_that_leads_outside_is_refused(name):
    with zipfile.ZipFile("in.zip", "w") as packed:
        packed.writestr(name, b"x")
    assert "outside" in refusal("in.zip")


def test_a_link_is_never_followed():
    make_coco()
    with tarfile.open("in.tar", "w") as packed:
        packed.add("in/train2017/a.png", "a.png")
        link = tarfile.TarInfo("b.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(Path("in/train2017/b.png").absolute())
        packed.addfile(link)
    result = run(source="in.tar", code=1)
    assert (result["written"], result["failures"][0]["path"]) == (1, "b.png")


@pytest.mark.parametrize("path", ["in.zip", "in.tgz"])
def test_one_that_expands_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(archive, "_ALWAYS_ALLOWED", 1000)
    zeros, member = bytes(1_000_000), tarfile.TarInfo("a.png")
    member.size = len(zeros)
    with zipfile.ZipFile("in.zip", "w", zipfile.ZIP_DEFLATED) as zipped, tarfile.open("in.tgz", "w:gz") as tarred:
        zipped.writestr("a.png", zeros)
        tarred.addfile(member, io.BytesIO(zeros))
    assert "expands past the limit" in refusal(path)


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_one_that_is_cut_short_is_refused(format):
    make_coco()
    packed = Path(shutil.make_archive("set", format, "in"))
    packed.write_bytes(packed.read_bytes()[:-200])
    assert "Fetch it again" in refusal(packed)


def test_out_may_lie_beside_it():
    make_coco()
    assert mirror(shutil.make_archive("out/set", "zip", "in"), "out").sources == 3
