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

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

from ulcbm_lib import Classifier, InputError, fit
from ulcbm_lib.app import own_report
from ulcbm_lib.app.cli import main
from ulcbm_lib.app.explorer import Explorer
from ulcbm_lib.data import scenes
from ulcbm_lib.files import read_table
from ulcbm_lib.pretrained.owlvit import OwlVit

CLASSES = {"=SUM(A1)": "beach", "<script>猫": "night", "$5 or $6": "garden"}
ODD, PLANTED = "<img src=x> $a_$", ["long horns", "purple circle"]
POOLS = {name: [*scenes.CLASSES[scene][:4], ODD, *PLANTED] for name, scene in CLASSES.items()}
SMALL = {"subset.own.detector_size": 384}
USUAL = ["run", "--images", "my photos", "--set", "subset.own.detector_size=384"]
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
    assert "long horns: the detector found no" in Page(home / "first" / "report.html").text


def test_the_report_stands_alone_and_keeps_text_as_text(home, first):
    page = Page(home / "first" / "report.html")
    assert all(source.startswith(("data:image/", "#")) for source in page.sources)
    assert len(page.sources) > 30
    assert "script" not in page.tags
    for words in *CLASSES, ODD, "<b>.heic", "Nobody has checked these concepts", "linear probe":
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
        assert headings == ["works", "explained", "concepts", "rejected", "checked", "skipped"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.width > 100)")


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
    assert list(found) == fields.split()
    assert " ".join(found["concepts"][0][0]) == "name probability uncertainty contribution box"
    assert list(found["class"]) == list(evaluated["predicted"])
    assert list(found["probability"]) == pytest.approx(list(evaluated["probability"]), abs=0.03)
    assert (err.count("\n"), "concepts.json" in err) == (1, True)
    true = [
        concept["name"] in contents(row.image)
        for row in found.itertuples()
        for concept in row.concepts
        if concept["probability"] >= 0.5
    ]
    assert len(true) > len(images) and np.mean(true) > 0.85


def test_a_box_is_in_the_upright_photos_own_pixels(classifier, tmp_path):
    turned, exif = Image.open(BEACH).resize((2000, 1700)).rotate(90, expand=True), Image.Exif()
    exif[0x0112] = 6
    turned.save(tmp_path / "phone.jpg", exif=exif)
    reasons = classifier.predict(tmp_path / "phone.jpg").reasons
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
    assert after[hidden].uncertainty > before[hidden].uncertainty + 0.2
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
    arguments = ["evaluate", "moved", str(tmp_path / "new"), f"--labels={labels}"]
    assert main([*arguments, "--json"]) == 0
    out, err = capsys.readouterr()
    wanted = {
        "images": 9,
        "accuracy": 8 / 9,
        "worst_class_accuracy": 0.8,
        "coverage": 1,
        "concept_auc": 1,
    }
    assert json.loads(out) == pytest.approx(wanted, abs=0.12)
    assert json.loads(out)["accuracy"] == 8 / 9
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


def test_a_run_keeps_the_files_of_the_last_and_the_users_own(again, tmp_path):
    Image.new("RGB", (9, 9)).save(mine := again / "figures" / "accuracy.png")
    names = [f"{name}/{number}.png" for name in CLASSES for number in range(15)]
    labels = write_labels(tmp_path / "mine.csv", names, [new := scenes.CLASSES["beach"][4]])
    refit(again, None, labels=labels)
    classifier, said = refit(again, None)
    assert {new, "green star"} <= set(classifier.concepts)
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
@pytest.mark.parametrize("value", [pd.DataFrame({"a": [1, 2]}), np.zeros(3)])
def test_a_table_where_a_path_belongs_is_explained(classifier, argument, value):
    with pytest.raises(InputError, match="takes a path, not a"):
        fit(**{"images": "my photos", argument: value})
    with pytest.raises(InputError, match="takes a path, not a"):
        classifier.predict(value)


@pytest.mark.parametrize("limit", ["LISTS", "CELLS"])
def test_a_job_that_is_too_large_is_refused_at_once(home, monkeypatch, limit):
    monkeypatch.setattr(f"ulcbm_lib.limits.{limit}", 20)
    with pytest.raises(InputError, match="above the limit of 20"):
        refit("never")
    assert not (home / "never").exists()


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(
        "ulcbm_lib.app.own.run_own", lambda *_: torch.empty(2**60, dtype=torch.int8)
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
    assert (classifier.concepts, models[0]) == (sorted(concepts), models[1])
    ranked = sorted(classifier.predict(BEACH).concepts, key=lambda concept: concept.probability)
    assert {ranked[0].name} == set(concepts) - contents(BEACH).keys()


def as_garden(classifier):
    return {concept: concept in scenes.CLASSES["garden"] for concept in classifier.concepts}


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


def test_the_explorer_follows_corrections(classifier):
    explorer = Explorer(classifier, "my photos")
    explorer.image.label = "$5 or $6/<b>.heic"
    assert "&lt;b&gt;.heic" in explorer.classes.value
    explorer.image.label = "=SUM(A1)/0.png"
    assert "<b>=SUM(A1)</b>" in explorer.classes.value
    for concept, present in as_garden(classifier).items():
        if concept not in explorer.rows:
            explorer.another.value = concept
        explorer.rows[concept][-1].value = present
    assert "<b>$5 or $6</b>" in explorer.classes.value
    assert "<script>" not in explorer.classes.value


def test_the_next_run_uses_what_the_explorer_saved(again):
    explorer = Explorer(Classifier(again), "my photos")
    tested = set(read_table(again / "own" / "predictions.csv")["image"])
    names = [name for n in range(15) if (name := f"=SUM(A1)/{n}.png") not in tested]
    for name in (denied := [name for name in names if "green star" in contents(name)][:4]):
        explorer.image.label = name
        explorer.rows["green star"][-1].value = False
    explorer.strikes.value = [("=SUM(A1)", "red triangle")]
    with (again / "concepts.yaml").open("a", encoding="utf-8") as file:
        file.write("# ask about the stars\n")
    explorer.button.click()
    assert "# ask about the stars" in (again / "concepts.yaml").read_text("utf-8")
    assert "Run again" in explorer.message.value
    reopened = Explorer(explorer.classifier, "my photos")
    reopened.image.label = denied[0]
    assert reopened.rows["green star"][-1].value is False

    classifier, said = refit(again)
    assert "Read 4 corrections on 4 training images" in said
    assert {"green star", "red triangle"}.isdisjoint(classifier.concepts)
    assert "green star: people answered no" in Page(again / "report.html").text

    edited = (again / "concepts.yaml").read_bytes()
    classifier, said = refit(again, {name: pool[:-1] for name, pool in POOLS.items()})
    assert "red triangle" in classifier.concepts and "kept, but not used" in said
    assert (again / "concepts.yaml").read_bytes() == edited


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
    assert "False concepts are bounded" in text and "People confirmed it" in text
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
        patch.setattr(own_report, "write", stop)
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
    assert classifier.unverified == classifier.concepts
    assert (found.class_name, found.reasons) == ("=SUM(A1)", [])
    assert all(concept.probability < 0.5 and not concept.box for concept in found.concepts)
    assert "could not be verified" in Page(again / "report.html").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "papers=ulcbm", "--set", "alpha.cov=0.05"], "Use 95 training images"),
        (["--set", "subset.own.train_per_class=5"], "needs 20"),
        (["--out", "my photos/run"], "would become a class"),
        (["--concepts", "absent.csv"], "Cannot read"),
        (["--concepts", "long.json"], "OWL-ViT reads 16"),
        (["--labels", "strangers.csv"], "labels no image"),
        (["--labels", "strangers.csv", "--set", "papers=ulcbm"], "--labels teaches located"),
        (["--set", "concepts.source=published"], "Give --concepts FILE"),
        (["--publish", "figures"], "--publish is for"),
    ],
)
def test_bad_input_is_one_line(home, capsys, arguments, message):
    pools = {name: ["tail", "tip of a " * 10 + "long tail"] for name in CLASSES}
    (home / "long.json").write_text(json.dumps(pools))
    (home / "strangers.csv").write_text("file,tail\nx.jpg,yes\n")
    assert main(["run", "--images", "my photos", "--out", "never", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (home / "never").exists()


def test_a_wrong_concept_file_is_found_without_importing_torch(home):
    arguments = ["run", "--images", "my photos", "--concepts", "absent.csv"]
    code = f"from ulcbm_lib.app.cli import *; print(main({arguments}), 'torch' in sys.modules)"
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
