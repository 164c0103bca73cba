"""A messy folder of generated pictures, from the command to predictions, with the real models."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from ulcbm_lib import Classifier, InputError, fit
from ulcbm_lib.app import report
from ulcbm_lib.app.explorer import Explorer
from ulcbm_lib.app.models import open_model
from ulcbm_lib.commands.cli import main
from ulcbm_lib.data import scenes
from ulcbm_lib.pretrained.owlvit import OwlVit
from ulcbm_lib.store.files import read_table

CLASSES = {"=SUM(A1)": "beach", "<script>猫": "night", "$5 or $6": "garden"}
ODD, PLANTED = "<img src=x> $a_$", ["horns", "purple circle"]
POOLS = {name: [*scenes.CLASSES[scene][:4], ODD, *PLANTED] for name, scene in CLASSES.items()}
SMALL = {"subset.own.detector_size": 512}
USUAL = ["run", "--images", "my photos", "--set", "subset.own.detector_size=512"]
PROPOSALS = OwlVit.proposals
BEACH = "my photos/=SUM(A1)/0.png"


def contents(name):
    folder, _, file = name.lstrip("'").removeprefix("my photos/").partition("/")
    return scenes.contents(f"train/{CLASSES[folder]}/{file[:-4]}")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("own")
    for name, scene in CLASSES.items():
        (home / "my photos" / name).mkdir(parents=True)
        for number in range(15):
            scenes.draw(f"train/{scene}/{number}").save(home / "my photos" / name / f"{number}.png")
    (home / "my photos" / "$5 or $6" / "<b>.heic").write_text("x")
    (home / "concepts.json").write_text(json.dumps(POOLS))
    return home


@pytest.fixture(autouse=True)
def at_home(home, private_cache, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("ULCBM_CACHE", str(home / "cache"))


@pytest.fixture(scope="module")
def first(home):
    """What the first run said. Its model alone is copied to `moved`."""
    command = [sys.executable, "-m", "ulcbm_lib", *USUAL, "--concepts=concepts.json", "--out=first"]
    environment = os.environ | {"ULCBM_CACHE": str(home / "cache"), "LC_ALL": "C"}
    done = subprocess.run(command, cwd=home, env=environment, encoding="utf-8", capture_output=True)
    assert done.returncode == 0, done.stderr
    (home / "moved").mkdir()
    shutil.copy(home / "first" / "own" / "model.safetensors", home / "moved")
    return done.stderr


@pytest.fixture(scope="module")
def classifier(home, first):
    return Classifier(home / "moved")


@pytest.fixture
def again(home, first, tmp_path, monkeypatch):
    """A copy of the first run's folder. From here on the detector must see no image."""
    monkeypatch.setattr(OwlVit, "proposals", lambda *_, **__: pytest.fail("the detector ran"))
    return shutil.copytree(home / "first", tmp_path / "{run}")


def refit(out, concepts="concepts.json", **more):
    with redirect_stderr(io.StringIO()) as said:
        return fit("my photos", concepts, out=out, **SMALL, **more), said.getvalue()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("part_is_there", [True, False])
def test_a_found_concept_is_called_by_its_part_only_where_it_lies_on_it(home, first, part_is_there):
    classifier = Classifier(home / "moved")
    classifier.likeness = dict.fromkeys(classifier.found, "sun like a beach's")
    classifier.model.under.bias += 1e4 if part_is_there else -1e4
    concepts = classifier.predict(BEACH).concepts
    seen = [concept for concept in concepts if concept.seen and not concept.named]
    assert seen
    for concept in seen:
        assert concept.shown_as == ("sun like a beach's" if part_is_there else concept.name)


def test_the_run_says_what_it_did(home, first):
    for words in "The classes: $5 or $6, <script>", "Skipped $5 or $6/<b>.heic", "Expect about":
        assert words in first.partition("Accuracy on")[0]
    assert "Its worst class is" in first
    assert "Nobody has checked these concepts" in first
    assert "Warning" not in first
    methods = list(pd.read_csv(home / "first" / "figures" / "accuracy.csv")["method"])
    assert methods == ["located", "linear-probe"]


def test_planted_concepts_are_rejected_with_the_reason(home, classifier):
    assert set(classifier.concepts).isdisjoint(PLANTED)
    outcomes = read_table(home / "first" / "own" / "concepts.csv").set_index(["class", "concept"])
    found = outcomes.loc["=SUM(A1)", "outcome"]
    assert list(found[PLANTED]) == ["part not found", "colour not seen"]
    assert set(found[list(scenes.CLASSES["beach"][:4])]) == {"verified"}
    assert "horns: part not found. The detector" in Page(home / "first" / "report.html").text


def test_the_report_stands_alone_and_keeps_text_as_text(home, first):
    page = Page(home / "first" / "report.html")
    assert all(source.startswith(("data:image/", "#")) for source in page.sources)
    assert len(page.sources) > 30
    assert "script" not in page.tags
    for words in *CLASSES, ODD, "<b>.heic", "Nobody has checked these concepts", "dinov2-small":
        assert words in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_reads_on_a_phone(home, first):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
        page.goto((home / "first" / "report.html").as_uri())
        for summary in page.locator("details:not([open]) > summary").element_handles():
            summary.click()
        headings = [text.split()[-1] for text in page.locator("h2").all_inner_texts()]
        assert headings == ["works", "explained", "be", "phrase", "checked", "skipped"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.width > 50)")


def test_predict_agrees_with_what_the_run_evaluated(home, first, capsys):
    evaluated = read_table(home / "first" / "own" / "predictions.csv")
    accuracy = pd.read_csv(home / "first" / "figures" / "accuracy.csv", index_col="method")
    right = (evaluated["class"] == evaluated["predicted"]).mean()
    assert right == pytest.approx(accuracy.loc["located", "accuracy"], abs=1e-5)

    images = [f"my photos/{name}" for name in evaluated["image"]]
    assert main(["predict", "moved", "concepts.json", *images, "--json"]) == 1
    out, err = capsys.readouterr()
    found = pd.DataFrame(map(json.loads, out.splitlines()))
    fields = "image unfamiliar class probability class_set uncertainty concepts"
    assert list(found) == [
        *fields.split(),
        *["rival", "reasons", "missing", "named_share", "correct_first"],
    ]
    assert (
        " ".join(found["concepts"][0][0])
        == "name probability uncertainty contribution box named boxes support shown_as"
    )
    assert list(found["class"]) == list(evaluated["predicted"])
    assert list(found["probability"]) == pytest.approx(list(evaluated["probability"]), abs=0.03)
    assert (err.count("\n"), "concepts.json" in err) == (1, True)


def test_the_named_concepts_are_true_of_new_pictures_and_the_reasons_most_of_all(classifier):
    asserted = []
    reasons = []
    for name in [f"test/{scene}/{number}" for scene in CLASSES.values() for number in range(10)]:
        said = classifier.predict(scenes.draw(name))
        drawn = scenes.contents(name)
        asserted += [c.name in drawn for c in said.concepts if c.named and c.seen]
        reasons += [c.name in drawn for c in said.reasons if c.named]
    assert len(reasons) > 60
    assert np.mean(reasons) > 0.85
    assert np.mean(asserted) > 0.85


def test_a_box_is_in_the_upright_photos_own_pixels(classifier, tmp_path):
    turned, exif = Image.open(BEACH).resize((2000, 1700)).rotate(90, expand=True), Image.Exif()
    exif[0x0112] = 6
    turned.save(tmp_path / "phone.jpg", exif=exif)
    reasons = [c for c in classifier.predict(tmp_path / "phone.jpg").concepts if c.named and c.seen]
    assert len(reasons) > 1
    for concept in reasons:
        drawn = np.array(contents(BEACH)[concept.name]) * [2000, 1700, 2000, 1700]
        assert concept.box == pytest.approx(drawn.tolist(), abs=150)


def test_a_covered_shape_is_not_seen_and_the_others_stay(classifier):
    photo, (hidden, box) = Image.open(BEACH), next(iter(contents(BEACH).items()))
    before = {concept.name: concept for concept in classifier.predict(photo).concepts}
    photo.paste(
        (128, 128, 128),
        tuple(round(scenes.SIDE * x) for x in np.add(box, [-0.02] * 2 + [0.02] * 2)),
    )
    after = {concept.name: concept for concept in classifier.predict(photo).concepts}
    assert before[hidden].probability > 0.5 > after[hidden].probability
    assert after[hidden].uncertainty > max(0.9, before[hidden].uncertainty)
    others = contents(BEACH).keys() & after.keys() - {hidden}
    assert others and all(after[name].probability > 0.5 for name in others)


def test_a_folder_gives_a_table_and_pictures_and_says_what_is_unfamiliar(first, tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    shutil.copy(BEACH, tmp_path / "deep" / "=a.png")
    (tmp_path / "notes.txt").write_text("Taken in May")
    noise = np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "b.png")
    Image.new("RGB", (300, 200), "white").save(tmp_path / "b.jpg")
    table, drawn = tmp_path / "all.csv", tmp_path / "drawn"
    for _ in range(2):  # its own files are replaced, and are no input
        assert (
            main(["predict", "moved", str(tmp_path), f"--csv={table}", f"--pictures={drawn}"]) == 0
        )
    found = pd.read_csv(table)
    assert (list(found["unfamiliar"]), found["class"][2]) == ([True, True, False], "'=SUM(A1)")
    names = sorted(path.relative_to(drawn).as_posix() for path in drawn.rglob("*.jpg"))
    assert names == ["b.explained.jpg", "b_2.explained.jpg", "deep/=a.explained.jpg"]
    main(["predict", "moved", str(tmp_path / "b.jpg")])
    assert capsys.readouterr().out.startswith(f"{tmp_path / 'b.jpg'}: Unfamiliar")

    for path, flag in (table, f"--csv={table}"), (drawn / names[0], f"--pictures={drawn}"):
        path.write_bytes(mine := path.read_bytes() + b"mine")
        assert main(["predict", "moved", str(tmp_path), flag]) == 1
        assert "did not write it" in capsys.readouterr().err
        assert path.read_bytes() == mine

    assert main(["predict", "moved", BEACH, f"--csv={tmp_path / 'a.xlsx'}"]) == 0
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")


def write_labels(path, names, concepts):
    rows = [[name, *("yes" if c in contents(name) else "no" for c in concepts)] for name in names]
    pd.DataFrame(rows, columns=["file", *concepts]).to_csv(
        path, sep=";", index=False, encoding="utf-16"
    )
    return path


def write_boxes(path, names):
    rows = [(n, c, *np.multiply(box, scenes.SIDE)) for n in names for c, box in contents(n).items()]
    pd.DataFrame(rows, columns=["image", "concept", "left", "top", "right", "bottom"]).to_csv(
        path, index=False
    )
    return path


def test_evaluate_scores_classes_and_concepts(home, classifier, tmp_path, capsys):
    names = [f"{name}/{number}.png" for name in list(CLASSES)[:2] for number in range(20, 24)]
    for name in [*names, "other/0.png"]:
        folder, _, file = name.partition("/")
        (tmp_path / "new" / folder).mkdir(parents=True, exist_ok=True)
        scenes.draw(f"train/{CLASSES.get(folder, 'circus')}/{file[:-4]}").save(
            tmp_path / "new" / name
        )
    shutil.copy(BEACH, tmp_path / "new" / "<script>猫" / "misfiled.png")
    labels = write_labels(
        tmp_path / "labels.csv", [*names, "=SUM(A1)/99.png"], ["blue square", "yellow star"]
    )
    boxes = write_boxes(tmp_path / "boxes.csv", names)
    arguments = [
        "evaluate",
        "moved",
        str(tmp_path / "new"),
        f"--labels={labels}",
        f"--labels={boxes}",
    ]
    assert main([*arguments, "--json"]) == 0
    out, err = capsys.readouterr()
    hits = [
        all(
            drawn[k] - 0.04 <= (c.box[k] + c.box[k + 2]) / 2 / scenes.SIDE <= drawn[k + 2] + 0.04
            for k in (0, 1)
        )
        for name in names
        for c in classifier.predict(tmp_path / "new" / name).concepts
        if c.seen and c.box and (drawn := contents(name).get(c.name))
    ]
    assert np.mean(hits) > 0.75
    wanted = {
        "images": 9,
        "accuracy": 8 / 9,
        "balanced_accuracy": 0.9,
        "pointing": np.mean(hits),
        "worst_class_accuracy": 0.8,
        "coverage": 1,
        "concept_auc": 1,
    }
    scores = json.loads(out)
    assert scores.pop("accuracy_interval") == pytest.approx([0.565, 0.98], abs=1e-3)
    assert scores == pytest.approx(wanted, abs=0.12)
    assert (scores["accuracy"], scores["balanced_accuracy"]) == pytest.approx((8 / 9, 0.9))
    for words in "other: the model has no such class", "1 of its images are not in the folder":
        assert words in err
    tested = set(read_table(home / "first" / "own" / "predictions.csv")["image"])
    assert ("learnt from" in err) == (BEACH.partition("/")[2] not in tested)
    main(arguments)
    assert "<script>猫, taken for =SUM(A1) (1)" in capsys.readouterr().out


def test_evaluate_knows_a_mirrored_and_recompressed_training_photo(home, first, tmp_path, capsys):
    tested = set(read_table(home / "first" / "own" / "predictions.csv")["image"])
    (tmp_path / "=SUM(A1)").mkdir()
    for name in (names := [f"=SUM(A1)/{number}.png" for number in range(15)]):
        photo = ImageOps.mirror(Image.open(f"my photos/{name}"))
        photo.save((tmp_path / name).with_suffix(".jpg"), quality=50)
    assert main(["evaluate", "moved", str(tmp_path)]) == 0
    assert f"learnt from {len(set(names) - tested)} of these" in capsys.readouterr().err


def test_the_images_that_calibrated_the_class_sets_give_no_coverage(home, first, tmp_path, capsys):
    for name in read_table(home / "first" / "own" / "predictions.csv")["image"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(f"my photos/{name}", (tmp_path / name).with_stem(f"new {Path(name).stem}"))
    assert main(["evaluate", "moved", str(tmp_path), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["coverage"] is None and "calibrated its class sets" in err


def test_a_run_keeps_the_files_of_the_last_and_the_users_own(again, tmp_path):
    Image.new("RGB", (9, 9)).save(mine := again / "figures" / "accuracy.png")
    names = [f"{name}/{number}.png" for name in CLASSES for number in range(15)]
    labels = write_labels(tmp_path / "mine.csv", names, ["blue square", "black heart"])
    labels.write_text(labels.read_text("utf-16").replace("blue square", new := "tile"), "utf-16")
    refit(again, None, labels=labels)
    classifier, said = refit(again, None)
    assert {new, "green star"} <= set(classifier.concepts)
    assert "No concept until 3 images have it, and as many not: black heart" in said
    assert "mine.csv still applies" in said and "concepts.json still applies" in said
    labels.unlink()
    with pytest.raises(InputError, match="mine.csv, which is gone"):
        refit(again, None)
    assert main([*USUAL, f"--out={again}", "--set=labels=null"]) == 0
    assert mine.exists()


@pytest.mark.parametrize("file", ["settings.yaml", "own/predictions.csv", "figures/accuracy.csv"])
def test_a_file_that_the_user_has_edited_stops_the_run(again, file):
    (again / file).write_bytes(edited := (again / file).read_bytes() + b"# mine\n")
    with pytest.raises(InputError, match=f"You have edited .*{file}"):
        refit(again)
    if file == "settings.yaml":
        assert main(["run", str(again / file), f"--out={again}"]) == 0
    assert (again / file).read_bytes() == edited


def test_photos_that_have_moved_are_not_given_a_new_run_in_silence(home, first, tmp_path):
    shutil.copytree(home / "first", run := tmp_path / "runs" / "my photos")
    settings = (run / "settings.yaml").read_text("utf-8")
    (run / "settings.yaml").write_text(settings.replace(str(home), str(tmp_path / "old")), "utf-8")
    os.chdir(tmp_path)
    with pytest.raises(InputError, match="which is gone.* --out runs/my photos"):
        fit(home / "my photos")


def test_the_cache_is_closed_to_other_users(home, first):
    folders = [home / "cache", *(home / "cache").iterdir()]
    assert home / "cache" / "patches" in folders
    assert {folder.stat().st_mode & 0o077 for folder in folders} == {0}


@pytest.mark.parametrize("argument", ["images", "concepts", "labels", "out", "checked"])
def test_an_array_where_a_path_belongs_is_explained(classifier, argument):
    with pytest.raises(InputError, match="takes a path, not a"):
        fit(**{"images": "my photos", argument: np.zeros(3)})
    with pytest.raises(InputError, match="takes a path, not a"):
        classifier.predict(pd.DataFrame({"a": [1, 2]}))


@pytest.mark.parametrize("limit", ["LISTS", "CELLS"])
def test_a_job_that_is_too_large_is_refused_at_once(home, monkeypatch, limit):
    monkeypatch.setattr(f"ulcbm_lib.data.limits.{limit}", 20)
    with pytest.raises(InputError, match="above the limit of 20"):
        refit("never")
    assert not (home / "never").exists()


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(
        "ulcbm_lib.app.own_run.run_own", lambda *_: torch.empty(2**60, dtype=torch.int8)
    )
    assert main([*USUAL, "--out=never"]) == 1
    assert capsys.readouterr().err.startswith("ulcbm: out of memory.")


def test_labels_for_all_images_need_no_detector_and_test_labels_never_train(again, tmp_path):
    names, concepts = (
        [f"{name}/{n}.png" for name in CLASSES for n in range(15)],
        scenes.CLASSES["beach"][:4],
    )
    tested = set(read_table(again / "own" / "predictions.csv")["image"])
    models = []
    for number, own in enumerate([names, [name for name in names if name not in tested]]):
        labels = write_labels(tmp_path / "labels.csv", own, concepts)
        classifier, said = refit(tmp_path / str(number), None, labels=labels)
        assert (f"Those on {len(tested)} test" in said) == (own is names)
        models.append(classifier.path.read_bytes())
    assert (classifier.concepts[:4], models[0]) == (sorted(concepts), models[1])
    seen = classifier.transform([f"my photos/{name}" for name in sorted(tested)])[list(concepts)]
    drawn = [[concept in contents(name) for concept in concepts] for name in sorted(tested)]
    assert np.mean((seen.to_numpy() >= 0.5) == drawn) > 0.85 > 1 - np.mean(drawn)


def as_garden(classifier):
    garden = {*scenes.CLASSES["garden"], *(c for c in classifier.found if c.startswith("5 or 6"))}
    return {concept: concept in garden for concept in classifier.concepts}


def test_setting_concepts_changes_the_class(classifier):
    before, after = classifier.predict(BEACH), classifier.predict(BEACH, as_garden(classifier))
    assert (before.class_name, after.class_name) == ("=SUM(A1)", "$5 or $6")
    assert after.uncertainty < before.uncertainty
    assert {concept.probability for concept in after.concepts} == {0, 1}
    assert classifier.predict(Image.open(BEACH)) == before
    with pytest.raises(InputError, match="Did you mean"):
        classifier.predict(BEACH, {"yelow disc": True})
    with pytest.raises(InputError, match="True or False"):
        classifier.predict(BEACH, {classifier.concepts[0]: "no"})


def test_the_reasons_are_the_terms_that_decided(classifier):
    found, weights = classifier.predict(BEACH), classifier.weights
    lead = weights.loc[found.class_name] - weights.loc[found.rival]
    above_mean = weights.loc[found.class_name] - weights.mean()
    assert found.reasons
    assert all(concept.seen and above_mean[concept.name] > 0 for concept in found.reasons)
    assert any(concept.statement == f"no {concept.name} seen" for concept in found.concepts)
    sure = classifier.predict(BEACH, {c.name: c.seen for c in found.concepts})
    assert sure.class_name == found.class_name
    assert sure.reasons[0].contribution == pytest.approx(abs(lead[sure.reasons[0].name]) / 2)
    denied = classifier.predict(BEACH, {c.name: False for c in found.reasons})
    assert denied.probabilities[found.class_name] < found.probability - 0.2
    deciding = [c for c in found.concepts if c.contribution > 0]
    reversed_ = classifier.predict(BEACH, {c.name: not c.seen for c in deciding})
    assert reversed_.class_name != found.class_name
    assert all(c.seen and c not in found.reasons for c in found.also_seen)
    (third,) = set(classifier.class_names) - {found.class_name, found.rival}
    for rival in found.rival, third:
        odds = np.log(found.probabilities[found.class_name] / found.probabilities[rival])
        bias = dict(zip(classifier.class_names, classifier.model.model.classes.bias, strict=True))
        terms = sum(c.contribution for c in classifier.against(found, rival).concepts)
        assert terms + float(bias[found.class_name] - bias[rival]) == pytest.approx(odds, abs=1e-3)


def test_folders_lists_and_arrays_give_tables_in_one_order(classifier):
    found, pixels = classifier.predict(BEACH), np.array(Image.open(BEACH))
    concepts = classifier.transform([BEACH, Image.open(BEACH), pixels, pixels / 255])
    assert (list(concepts), list(concepts.index)) == (classifier.concepts, [BEACH, 1, 2, 3])
    for _, row in concepts.iterrows():
        assert dict(row) == pytest.approx({c.name: c.probability for c in found.concepts}, abs=0.02)
    classes = classifier.predict_proba("my photos/=SUM(A1)")
    assert (len(classes), list(classes)) == (15, classifier.class_names)
    assert dict(classes.loc["0.png"]) == pytest.approx(found.probabilities, abs=0.02)
    assert len(classifier.predict_proba(pixels)) == 1 == len(classifier.transform(pixels[None]))
    with pytest.raises(InputError, match="floats from 0 to 1"):
        classifier.transform(pixels / 1)
    with pytest.raises(InputError, match=r"shape \(3, \d+, \d+\) is no image"):
        classifier.transform(pixels.transpose(2, 0, 1))

    name = next(c.name for c in found.concepts if c.named and c.seen)
    heat = classifier.heatmap(Image.open(BEACH).resize((300, 200)), name)
    y, x = np.divide(np.unravel_index(heat.argmax(), heat.shape), (200, 300))
    left, top, right, bottom = contents(BEACH)[name]
    assert heat.shape == (200, 300) and left < x < right and top < y < bottom


def test_the_exported_file_predicts_alike_under_onnxruntime(first, tmp_path, capsys):
    classifier = Classifier("moved")
    classifier.model.about["precision"] = "float32"  # as the file computes
    assert main(["export", "moved", str(file := tmp_path / "model.onnx")]) == 0
    assert os.fsencode(sys.prefix) not in file.read_bytes()
    session = onnxruntime.InferenceSession(file)
    names = session.get_modelmeta().custom_metadata_map
    for photo in Image.open(BEACH).resize((500, 333)), Image.new("RGB", (40, 60), "white"):
        classes, concepts, unfamiliar = session.run(None, {"pixels": np.array(photo)})
        found = classifier.predict(photo)
        assert dict(zip(json.loads(names["classes"]), classes, strict=True)) == pytest.approx(
            found.probabilities, abs=0.05
        )
        wanted = {concept.name: concept.probability for concept in found.concepts}
        assert dict(zip(json.loads(names["concepts"]), concepts, strict=True)) == pytest.approx(
            wanted, abs=0.1
        )
        assert unfamiliar == found.unfamiliar
    assert main(["export", "moved", str(file)]) == 1
    assert "exists" in capsys.readouterr().err


@pytest.mark.parametrize("edited", ["pooled", "boxes_of", "cells_of"])
def test_an_edited_cell_never_changes_a_stored_model_in_silence(first, monkeypatch, edited):
    check = open_model.__globals__["located_answers"].__globals__
    model = open_model.__globals__["ConceptLayer"].forward.__globals__
    names, usual = (check if edited == "boxes_of" else model), (check | model)[edited]
    monkeypatch.setitem(
        names,
        edited,
        lambda *given: (
            (0.95 * np.array(usual(*given))).tolist()
            if edited == "boxes_of"
            else 0.95 * usual(*given)
        ),
    )
    with pytest.raises(InputError, match="have changed since this model was trained"):
        Classifier("moved")


def test_a_table_of_images_and_a_frame_of_labels_train_with_no_list(again, tmp_path):
    names = [f"{name}/{n}.png" for name in CLASSES for n in range(15)]
    images = pd.DataFrame({"image": [f"my photos/{name}" for name in names]})
    images["class"], images["group"] = (
        [name.partition("/")[0] for name in names],
        np.arange(45) % 15,
    )
    labels = pd.DataFrame({"blue square": ["blue square" in contents(n) for n in names]}, names)
    with redirect_stderr(io.StringIO()):
        classifier = fit(images, labels=labels, out=tmp_path / "table")
    assert [c for c in classifier.concepts if c not in classifier.found] == ["blue square"]
    tested = read_table(tmp_path / "table" / "own" / "predictions.csv")["image"]
    assert set(tested.str.partition("/")[2].value_counts()) == {3}
    assert not classifier.predict(Image.new("RGB", (99, 99), "white")).unfamiliar  # of 15 subjects


@pytest.mark.parametrize(("precision", "seed"), [("float32", 0), ("auto", 1)])
def test_a_mark_is_found_and_striking_it_lasts_and_restores_the_accuracy(
    again, tmp_path, precision, seed
):
    """Clean photos of one class look like its marked ones, but for the mark."""
    photos, clean = tmp_path / "photos", {}
    for name, scene in CLASSES.items():
        (photos / scene).mkdir(parents=True)
        count = 24 if scene == "beach" else 6
        clean[scene] = [scenes.draw(f"test/{scene}/{number}") for number in range(count)]
        for number in range(15):
            photo = Image.open(f"my photos/{name}/{number}.png")
            if scene == "beach":
                photo.paste(Image.effect_mandelbrot((40, 40), (-2, -1.5, 1, 1.5), 20), (8, 8))
            photo.save(photos / scene / f"{number}.png")

    def learn():
        with redirect_stderr(io.StringIO()) as said:
            settings = {"concepts.source": "none", "precision": precision, "seed": seed}
            model = fit(photos, out=tmp_path / "run", **settings)
        return model, model.predict_proba(clean["beach"])["beach"].mean(), said.getvalue()

    marked, fooled, _ = learn()
    concepts = marked.predict(photos / "beach" / "0.png").concepts
    on_mark = [c.name for c in concepts if c.seen and c.box and max(c.box) < 80]
    assert on_mark and all(name.startswith("beach feature") for name in on_mark)
    text = (file := tmp_path / "run" / "concepts.yaml").read_text("utf-8")
    for name in on_mark:
        text = text.replace(f"# - {name} =", f"- {name} = strike")
    text = text.replace("# - night feature 1 =", "- night feature 1 = A night sky")
    file.write_text(text.replace("garden feature 1 =", "garden feature 1 = lawn"), "utf-8")
    for _ in range(2):
        struck, restored, said = learn()
        assert set(on_mark).isdisjoint(struck.concepts) and restored > max(0.7, fooled + 0.2)
        assert "'garden feature 1 = lawn' is a comment" in said
        before, after = marked.transform(clean["night"]), struck.transform(clean["night"])
        assert list(after["night sky"]) == pytest.approx(list(before["night feature 1"]), abs=1e-4)
    assert [c.name for c in struck.predict(clean["night"][0]).concepts if c.named] == ["night sky"]
    file.write_text(text.replace("night feature 1", "night feature 99"), "utf-8")
    with pytest.raises(InputError, match="no found concept 'night feature 99'"):
        learn()


def set_state(explorer, concept, present):
    if concept not in explorer.rows:
        explorer.another.value = concept
    explorer.rows[concept].children[1].value = {True: "Present", False: "Absent", None: "Model"}[
        present
    ]


def open_photo(explorer, name):
    explorer.image.label = next(
        label for label, _ in explorer.image.options if label.startswith(name)
    )


def test_the_explorer_follows_corrections(classifier):
    explorer = Explorer(classifier, "my photos")
    open_photo(explorer, "$5 or $6/<b>.heic")
    assert "&lt;b&gt;.heic" in explorer.classes.value
    open_photo(explorer, "=SUM(A1)/0.png")
    assert "<b>=SUM(A1)</b>" in explorer.classes.value
    for concept, present in as_garden(classifier).items():
        set_state(explorer, concept, present)
    assert "<b>$5 or $6</b>" in explorer.classes.value
    assert "<script>" not in explorer.classes.value


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_explorer_works_in_a_browser_and_the_next_report_lists_its_answers(again, jupyterlab):
    photos = str(Path("my photos").absolute())
    source = f"import ulcbm_lib\nulcbm_lib.Classifier({str(again)!r}).explore({photos!r})"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(120_000)
        output = jupyterlab(page, source)

        def press(name):
            output.get_by_role("button", name=name, exact=True).first.click()

        press("Point")
        press("Cancel")
        cells = output.locator(".ulcbm-canvas button")
        expect(cells.first).to_be_hidden()
        press("Point")
        cells.nth(13).click()
        photo, last = output.locator("img").bounding_box(), cells.last.bounding_box()
        assert last["y"] + last["height"] == pytest.approx(photo["y"] + photo["height"], abs=2)
        cells.nth(26).click()
        output.get_by_text("Saved.").wait_for()
        box = pd.read_csv(again / "labels.csv").iloc[0]["left":].to_list()
        assert box == pytest.approx(np.array([1, 1, 3, 3]) * scenes.SIDE / 12, abs=1)
        press("Undo")
        output.get_by_text("Taken back: a box on").wait_for()
        assert not (again / "labels.csv").exists()

        row = output.locator(".widget-hbox:has(> button:text-is('Point'))").last
        for state in "Absent", "Model", "Absent":
            row.get_by_role("button", name=state).click()
            expect(row.locator(".mod-active")).to_have_text(state)
        for text in "is absent in", "Undo", "Class set", "Bring back":
            expect(output.get_by_text(text).first).to_be_in_viewport(ratio=1)

        page.set_viewport_size({"width": 900, "height": 1400})
        page.wait_for_timeout(500)
        right = output.bounding_box()["x"] + output.bounding_box()["width"]
        edges = output.locator("button").evaluate_all(
            "all => all.map(b => b.getBoundingClientRect().right)"
        )
        assert max(edges) <= right + 1
    (answer,) = read_table(again / "labels.csv").itertuples()
    refit(again)
    listed = (
        Page(again / "report.html")
        .text.partition("Their answers")[2]
        .partition("Nothing bounds")[0]
    )
    assert answer.concept in listed and answer.image in listed


def test_the_next_run_uses_what_the_explorer_saved(again):
    explorer = Explorer(Classifier(again), "my photos")
    labels, tested = (
        [label for label, _ in explorer.image.options],
        read_table(again / "own" / "predictions.csv"),
    )
    assert labels[0] == read_table(again / "own" / "training.csv")["image"][0]
    assert set(labels[-len(tested) :]) == set(tested["image"] + " (test)")
    open_photo(explorer, labels[-1])
    assert "teach nothing" in explorer.message.value
    names = [name for n in range(15) if (name := f"=SUM(A1)/{n}.png") in labels]
    for name in (denied := [name for name in names if "green star" in contents(name)][:4]):
        open_photo(explorer, name)
        set_state(explorer, "green star", False)
    with (again / "concepts.yaml").open("a", encoding="utf-8") as file:
        file.write("# ask about the stars\n")
    for phrase in "red triangle", "horns":
        explorer.phrase.value = "=SUM(A1)", phrase
        explorer.strike.click()
        explorer.strike.click()  # as in a double click
    explorer.undo.click()
    assert {"red triangle", "horns"} & {*explorer.saved.pools()["=SUM(A1)"]} == {"horns"}
    set_state(explorer, "sum a1 feature 1", None)
    explorer.rows["sum a1 feature 1"].children[2].value = "Beach things"
    assert "# ask about the stars" in (again / "concepts.yaml").read_text("utf-8")
    assert "Run again" in explorer.message.value
    reopened = Explorer(explorer.classifier, "my photos")
    open_photo(reopened, denied[0])
    assert reopened.rows["green star"].children[1].value == "Absent"

    classifier, said = refit(again)
    assert "Read 4 corrections on 4 training images" in said
    assert {"green star", "red triangle"}.isdisjoint(classifier.concepts)
    assert classifier.found["beach things"] == "sum a1 feature 1"
    text = Page(again / "report.html").text
    assert "green star: denied" in text and " · ".join(sorted(denied)) in text
    assert "strikes these from concepts.json: red triangle (=SUM(A1))." in text
    assert "Since the last run it has lost: " in text and "has gained: beach things" in said

    edited = (again / "concepts.yaml").read_bytes()
    classifier, said = refit(again, {name: pool[1:] for name, pool in POOLS.items()})
    assert {POOLS["=SUM(A1)"][0], "red triangle"}.isdisjoint(classifier.concepts)
    assert "beach things" in classifier.concepts
    assert (again / "concepts.yaml").read_bytes() == edited
    assert main([*USUAL, f"--out={again}", "--set=papers=ulcbm"]) == 1
    assert Classifier(again).concepts == classifier.concepts


def test_undo_takes_back_the_last_step_whether_or_not_it_was_saved(again):
    explorer = Explorer(Classifier(again), "my photos")
    first = explorer.image.value
    set_state(explorer, "green star", False)
    saved = (again / "labels.csv").read_bytes()
    explorer.step(1)
    set_state(explorer, "sum a1 feature 1", True)
    explorer.step(1)
    explorer.undo.click()
    assert "Taken back: sum a1 feature 1 is present" in explorer.message.value
    assert explorer.states.get("sum a1 feature 1") is None
    assert (again / "labels.csv").read_bytes() == saved
    explorer.undo.click()
    assert not (again / "labels.csv").exists() and explorer.image.value == first


def test_a_name_stays_with_the_map_that_was_shown_across_runs_and_folders(again, tmp_path):
    key = "sum a1 feature 1"
    explorer = Explorer(Classifier(again), "my photos")
    shown = list(explorer.classifier.transform("my photos/=SUM(A1)")[key])
    other = shutil.copytree(again, tmp_path / "other")
    for file in "found_concepts.safetensors", "own/model.safetensors", "concepts.yaml":
        (other / file).unlink()  # so that it is another run
    fewer = {"subset.own.train_per_class": 7, "concepts.source": "none"}  # which finds other maps
    assert key not in refit(again, None, **fewer)[0].found
    assert key in refit(other, None, **fewer)[0].found
    set_state(explorer, key, None)
    explorer.rows[key].children[2].value = "sand"
    for run, concepts in (again, None), (other, again / "concepts.yaml"):
        named = refit(run, concepts, **fewer)[0].transform("my photos/=SUM(A1)")["sand"]
        assert list(named) == pytest.approx(shown, abs=1e-4)
    with pytest.raises(InputError, match="found concepts of another run"):
        refit(other, shutil.copy(again / "concepts.yaml", tmp_path), **fewer)


def test_a_sheet_teaches_and_bounds_and_costs_no_accuracy(home, again, capsys):
    sheet = again / "to_check.csv"
    header, *rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
    assert not any(row[0].startswith("=") for row in rows)
    assert ODD in [row[1] for row in rows]
    for row in rows:
        row[2] = "yes" if row[1] in contents(row[0]) else "no"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    fewer = {name: [c for c in pool if c != ODD] for name, pool in POOLS.items()}
    (again / "concepts.yaml").write_text(yaml.safe_dump(fewer))
    with pytest.MonkeyPatch.context() as patch:  # the images that calibrate may no longer teach
        patch.setattr(OwlVit, "proposals", PROPOSALS)
        assert main([*USUAL, f"--out={again}", f"--checked={sheet}"]) == 0
    assert f"Read {len(rows)} answers on 25 training images" in capsys.readouterr().err
    assert ODD not in Classifier(again).concepts
    text = Page(again / "report.html").text
    assert "False concepts are bounded" in text and "confirmed. People said yes" in text
    assert "Nobody has checked" not in text
    assert str(again) not in text
    before, after = (
        pd.read_csv(run / "figures" / "accuracy.csv") for run in (home / "first", again)
    )
    assert after["accuracy"][0] >= before["accuracy"][0]


def test_a_second_run_is_stopped_and_resumed_with_a_language_model(again, serve, monkeypatch):
    """Nothing that it proposes is in the pictures."""
    asked = []

    def answer(request):
        asked.append(request)
        content = "- A long tail\n- " + ("wet nose" if b"SUM" in request else "sharp claws")
        message = {"role": "assistant", "content": content + "\n- hooves" * (b"script" in request)}
        reply = {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        return 200, "application/json", json.dumps(reply).encode()

    def stop(*_):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in again.rglob("*") if path.is_file()}
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    hosted = "source=openai", "model=m", "repeats=1", f"base_url={serve(answer)}"
    arguments = [*USUAL, f"--out={again}", *(f"--set=concepts.{change}" for change in hosted)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "write", stop)
        assert main(arguments) == 130
    assert {path: path.read_bytes() for path in before} == before

    assert main(arguments) == 0
    pools = yaml.safe_load((again / "concepts.yaml").read_bytes())
    assert (len(asked), pools["=SUM(A1)"]) == (3, ["long tail", "wet nose"])
    assert not any(
        b"sk-private" in path.read_bytes() for path in again.rglob("*") if path.is_file()
    )
    classifier = Classifier(again)
    found = classifier.predict(BEACH)
    assert set(classifier.found) == set(classifier.concepts)
    assert (found.class_name, found.named_share) == ("=SUM(A1)", 0)
    assert any(concept.box for concept in found.reasons)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "papers=ulcbm", "--set", "alpha.cov=0.05"], "Use 95 training images"),
        (["--set", "subset.own.train_per_class=5"], "needs 20"),
        (["--out", "my photos/run"], "would become a class"),
        (["--concepts", "absent.csv"], "Cannot read"),
        (["--concepts", "long.json"], "OWL-ViT reads 16"),
        (["--labels", "strangers.csv"], "labels no image"),
        (["--labels", "strangers.csv", "--set", "papers=ulcbm"], "ULCBM makes its own labels"),
        (["--set", "concepts.source=published"], "Give --concepts FILE"),
        (["--publish", "figures"], "--publish is for"),
    ],
)
def test_bad_input_is_one_line(home, capsys, arguments, message):
    pools = {name: ["tail", "tail " * 20] for name in CLASSES}
    (home / "long.json").write_text(json.dumps(pools))
    (home / "strangers.csv").write_text("file,tail\nx.jpg,yes\n")
    assert main(["run", "--images", "my photos", "--out", "never", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (home / "never").exists()


def test_a_wrong_concept_file_is_found_without_importing_torch(home):
    arguments = ["run", "--images", "my photos", "--concepts", "absent.csv"]
    code = f"from ulcbm_lib.commands.cli import *; print(main({arguments}), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home).split() == [
        b"1",
        b"False",
    ]


def test_a_folder_without_one_whole_model_is_explained(tmp_path):
    with pytest.raises(InputError, match="holds no model"):
        Classifier(tmp_path)
    for name in "cub", "scenes":
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_text("half")
    with pytest.raises(InputError, match="holds 2 models"):
        Classifier(tmp_path)
    with pytest.raises(InputError, match="cub.model.safetensors is damaged"):
        Classifier(tmp_path / "cub")
