import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from bayesight import photos
from bayesight.errors import BayesightWarning
from bayesight.photos.sidecars import set_keyword
from tests.photos.synthetic import meadow, room, save

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DC = "http://purl.org/dc/elements/1.1/"


def xmp(attributes="", content=""):
    return (
        '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        f'<rdf:RDF xmlns:rdf="{RDF}"><rdf:Description rdf:about="" xmlns:dc="{DC}"'
        ' xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
        f' xmlns:digiKam="http://www.digikam.org/ns/1.0/" {attributes}>{content}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    )


HOLIDAY = "<dc:subject><rdf:Bag><rdf:li>holiday</rdf:li></rdf:Bag></dc:subject>"


def keywords(sidecar, name=f"{{{DC}}}subject"):
    return [item.text for item in ElementTree.parse(sidecar).findall(f".//{name}//{{{RDF}}}li")]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_classes_become_keywords_and_no_photo_changes(run, scene_model):
    files = (
        save(Path("p/a.jpg"), meadow(1)),
        save(Path("p/b.jpg"), room(1), xmp=xmp("", HOLIDAY).encode()),
    )
    before = [file.read_bytes() for file in files]
    scene_model.save("m.model")
    for _ in range(2):
        run("photos", "classify", "p", "--model", "m.model", "--xmp")
    assert (keywords("p/a.jpg.xmp"), keywords("p/b.jpg.xmp")) == (["meadow"], ["holiday", "room"])
    assert [file.read_bytes() for file in files] == before


def test_a_sidecar_keeps_the_line_breaks_in_its_attributes():
    Path("a.xmp").write_text(xmp('xmp:Label="Mill Lane&#xA;Oslo"'))
    set_keyword(save(Path("a.jpg"), meadow(1)), "meadow")
    assert "Mill Lane\nOslo" in ElementTree.parse("a.xmp").find(".//{*}Description").attrib.values()


def test_what_a_sidecar_holds_is_kept_and_a_keyword_stays_text():
    own = "<digiKam:TagsList><rdf:Seq><rdf:li>Trips/Oslo</rdf:li></rdf:Seq></digiKam:TagsList>"
    Path("a.xmp").write_text(xmp('xmp:Rating="4"', HOLIDAY + own))
    set_keyword(save(Path("a.jpg"), meadow(1)), "<b> & é")
    assert keywords("a.xmp") == ["holiday", "<b> & é"]
    assert keywords("a.xmp", "{*}TagsList") == ["Trips/Oslo", "<b> & é"]
    assert 'xmp:Rating="4"' in Path("a.xmp").read_text("utf-8")
    assert not Path("a.jpg.xmp").exists()


@pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")
@pytest.mark.parametrize("held", [None, xmp('xmp:Rating="4"')])
def test_exiftool_reads_the_keyword(held):
    if held:
        Path("a.jpg.xmp").write_text(held)
    set_keyword(save(Path("a.jpg"), meadow(1)), "forêt")
    (found,) = json.loads(subprocess.check_output(["exiftool", "-j", "a.jpg.xmp"]))
    assert (found["Subject"], found.get("Rating"), found.get("Warning")) == (
        "forêt",
        held and 4,
        None,
    )


def test_a_raw_files_sidecar_and_a_damaged_one_are_left_alone(scene_model):
    save(Path("a.jpg"), meadow(1)), save(Path("b.jpg"), meadow(2)), Path("a.NEF").touch()
    Path("a.xmp").write_text(xmp()), Path("b.jpg.xmp").write_text(xmp()[:90])
    with pytest.warns(BayesightWarning, match="b.jpg.xmp is damaged"):
        done = photos.write_keywords(photos.classify(["a.jpg", "b.jpg"], scene_model))
    assert (done.changed, keywords("a.jpg.xmp")) == ([Path("a.jpg")], ["meadow"])
    assert (Path("a.xmp").read_text(), Path("b.jpg.xmp").read_text()) == (xmp(), xmp()[:90])


@pytest.mark.parametrize("name", ["a.jpg.xmp", "a.XMP"])
def test_a_sidecar_turns_and_is_undone_with_its_photo(orientation_model, name):
    photo, sidecar = save(Path("a.jpg"), np.rot90(meadow(99))), Path(name)
    sidecar.write_text(xmp('tiff:Orientation="1"'))
    photos.apply_rotations(photos.orient(photo, orientation_model), "t.csv")
    assert Image.open(photo).getexif()[274] == 6
    assert sidecar.read_text() == xmp('tiff:Orientation="6"')
    sidecar.write_text(xmp('tiff:Orientation="6"', HOLIDAY))  # edited since
    photos.undo_rotations("t.csv")
    assert sidecar.read_text() == xmp('tiff:Orientation="1"', HOLIDAY)


@pytest.mark.parametrize("old", [0, 1])
def test_a_sidecar_follows_however_it_states_no_turn(orientation_model, old):
    photo, sidecar = save(Path("a.jpg"), np.rot90(meadow(99))), Path("a.jpg.xmp")
    stated = '<tiff:Orientation xmlns:tiff="http://ns.adobe.com/tiff/1.0/">{}</tiff:Orientation>'
    sidecar.write_text(xmp("", stated.format(old)))
    photos.apply_rotations(photos.orient(photo, orientation_model), "t.csv")
    assert sidecar.read_text() == xmp("", stated.format(6))
    photos.undo_rotations("t.csv")
    assert sidecar.read_text() == xmp("", stated.format(old))


def test_an_empty_file_is_an_empty_sidecar():
    Path("a.jpg.xmp").touch()
    set_keyword(save(Path("a.jpg"), meadow(1)), "meadow")
    assert keywords("a.jpg.xmp") == ["meadow"]


def test_a_photo_that_its_owner_turned_another_way_is_left(orientation_model):
    photo = save(Path("a.jpg"), np.rot90(meadow(99)))
    before = photo.read_bytes()
    Path("a.jpg.xmp").write_text(xmp('tiff:Orientation="3"'))
    with pytest.warns(BayesightWarning, match="another way"):
        photos.apply_rotations(photos.orient(photo, orientation_model), "t.csv")
    assert photo.read_bytes() == before


def test_a_new_answer_replaces_only_what_was_written_for_the_same_classes():
    own = "<digiKam:TagsList><rdf:Seq><rdf:li>holiday</rdf:li></rdf:Seq></digiKam:TagsList>"
    Path("a.xmp").write_text(xmp("", HOLIDAY + own))
    photo, classes = save(Path("a.jpg"), meadow(1)), ["indoor", "outdoor"]
    set_keyword(photo, "cat", ["cat", "dog"])
    for answer, added in [
        ("indoor", ["indoor"]),
        ("outdoor", ["outdoor"]),
        ("holiday", []),
        ("indoor", ["indoor"]),
        (None, []),
    ]:
        set_keyword(photo, answer, classes)
        assert keywords("a.xmp") == keywords("a.xmp", "{*}TagsList") == ["holiday", "cat", *added]


def test_no_answer_makes_no_sidecar():
    set_keyword(save(Path("a.jpg"), meadow(1)), None, ["indoor", "outdoor"])
    assert not list(Path().glob("*.xmp"))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_what_was_written_is_known_after_another_program_has_edited_the_sidecar():
    photo, classes = save(Path("a.jpg"), meadow(1)), ["indoor", "outdoor"]
    edit = ["exiftool", "-q", "-overwrite_original", "a.jpg.xmp"]
    set_keyword(photo, "indoor", classes)
    subprocess.run([*edit, "-subject+=holiday"], check=True)
    set_keyword(photo, "outdoor", classes)
    assert keywords("a.jpg.xmp") == ["holiday", "outdoor"]
    subprocess.run([*edit, "-subject-=outdoor", "-subject+=indoor"], check=True)
    set_keyword(photo, "outdoor", classes)
    assert keywords("a.jpg.xmp") == ["holiday", "indoor"]


def test_a_class_that_the_owner_gave_stands_alone():
    photo = save(Path("a.jpg"), meadow(1), xmp=xmp("", HOLIDAY).encode())
    assert not set_keyword(photo, "work", ["work", "holiday"])
    assert not list(Path().glob("*.xmp"))
    assert set_keyword(photo, "holiday", ["work", "holiday"])
    assert not set_keyword(photo, "work", ["work", "holiday"])
    assert keywords("a.jpg.xmp") == ["holiday"]


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
@pytest.mark.parametrize(("held", "charset"), [(["Tromsø"], "latin"), (["Tromsø", "ski"], "utf8")])
def test_a_new_sidecar_starts_with_the_keywords_in_iptc(held, charset):
    photo, words = save(Path("a.jpg"), meadow(1)), [f"-iptc:keywords={each}" for each in held]
    subprocess.run(["exiftool", "-q", "-charset", f"iptc={charset}", *words, photo], check=True)
    set_keyword(photo, "meadow")
    assert keywords("a.jpg.xmp") == [*held, "meadow"]
