"""A messy folder of generated pictures, from the command to predictions, with the real models."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser

import pandas as pd
import psutil
import pytest
import yaml
from PIL import Image

from ulcbm_lib import Classifier, InputError
from ulcbm_lib.app.cli import main
from ulcbm_lib.app.explorer import Explorer
from ulcbm_lib.data import scenes
from ulcbm_lib.files import read_table

CLASSES = {"=SUM(A1)": "beach", "<script>猫": "night", "$5 or $6": "garden"}
ODD = "<img src=x> $a_$"
SMALL = "subset.own.detector_size=224", "trials=1"


def ulcbm(home, *arguments, start=subprocess.run):
    environment = os.environ | {"ULCBM_CACHE": str(home / "cache"), "LC_ALL": "C"}
    command = [sys.executable, "-m", "ulcbm_lib", *arguments]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    return start(command, cwd=home, env=environment, encoding="utf-8", **pipes)


def run(home, *arguments, **options):
    small = [f"--set={change}" for change in SMALL]
    usual = ["run", "--images", "my photos", "--out", "run", *small]
    return ulcbm(home, *usual, *arguments, **options)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("own")
    for name, scene in CLASSES.items():
        (home / "my photos" / name).mkdir(parents=True)
        for number in range(15):
            scenes.draw(f"train/{scene}/{number}").save(home / "my photos" / name / f"{number}.png")
    (home / "my photos" / "$5 or $6" / "<b>.heic").write_text("x")
    pools = {name: [*scenes.CLASSES[scene], ODD] for name, scene in CLASSES.items()}
    (home / "concepts.json").write_text(json.dumps(pools))
    return home


@pytest.fixture(scope="module")
def first(home):
    """What the first run said. Its folder is copied to `moved`, less all but the model."""
    done = run(home, "--concepts", "concepts.json")
    assert done.returncode == 0, done.stderr
    shutil.copytree(home / "run", home / "first")
    (home / "moved").mkdir()
    shutil.copy(home / "run" / "own" / "model.safetensors", home / "moved")
    return done.stderr


@pytest.fixture(scope="module")
def classifier(home, first):
    return Classifier(home / "moved")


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
        assert words in first.partition("01_concepts")[0]
    assert "Nobody has checked these concepts" in first
    assert "Warning" not in first
    methods = set(pd.read_csv(home / "first" / "figures" / "accuracy.csv")["method"])
    assert methods >= {"prob-ulcbm", "linear-probe", "no-detector", "random-concepts"}
    assert methods.isdisjoint({"vlg-cbm", "labo", "ulcbm"})


def test_the_report_stands_alone_and_keeps_text_as_text(home, first):
    page = Page(home / "first" / "report.html")
    assert all(source.startswith(("data:image/", "#")) for source in page.sources)
    assert len(page.sources) > 40
    assert "script" not in page.tags
    for words in *CLASSES, ODD, "<b>.heic", "Nobody has checked these concepts", "Linear probe":
        assert words in page.text


def test_predict_agrees_with_what_the_run_evaluated(home, first):
    evaluated = read_table(home / "first" / "own" / "predictions.csv")
    accuracy = pd.read_csv(home / "first" / "figures" / "accuracy.csv", index_col="method")
    right = (evaluated["class"] == evaluated["predicted"]).mean()
    assert right == pytest.approx(accuracy.loc["prob-ulcbm", "accuracy"], abs=1e-5)

    images = [f"my photos/{name}" for name in evaluated["image"]]
    done = ulcbm(home, "predict", "moved", "concepts.json", *images, "--json")
    found = pd.DataFrame(map(json.loads, done.stdout.splitlines()))
    assert list(found) == ["image", "class", "probability", "class_set", "uncertainty", "concepts"]
    assert list(found["concepts"][0][0]) == ["name", "probability", "uncertainty", "contribution"]
    assert list(found["class"]) == list(evaluated["predicted"])
    assert list(found["probability"]) == pytest.approx(list(evaluated["probability"]), abs=0.01)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "concepts.json" in done.stderr


def as_garden(classifier):
    return {concept: concept in scenes.CLASSES["garden"] for concept in classifier.concepts}


def test_setting_concepts_changes_the_class(home, classifier):
    path = home / "my photos" / "=SUM(A1)" / "0.png"
    before, after = classifier.predict(path), classifier.predict(str(path), as_garden(classifier))
    assert (before.class_name, after.class_name) == ("=SUM(A1)", "$5 or $6")
    assert after.uncertainty < before.uncertainty
    assert {concept.probability for concept in after.concepts} == {0, 1}
    assert classifier.predict(Image.open(path)) == before
    with pytest.raises(InputError, match="Did you mean"):
        classifier.predict(path, {"yelow disc": True})
    with pytest.raises(InputError, match="True or False"):
        classifier.predict(path, {classifier.concepts[0]: "no"})


def test_the_explorer_follows_corrections(home, classifier):
    explorer = Explorer(classifier, home / "my photos")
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


def test_the_sheet_comes_back_with_a_concept_dropped_and_no_detector_pass(home, first):
    sheet = home / "run" / "to_check.csv"
    header, *rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
    assert not any(row[0].startswith("=") for row in rows)
    assert ODD in [row[1] for row in rows]
    for row in rows:
        name, _, file = row[0].lstrip("'").partition("/")
        present = scenes.is_present(f"train/{CLASSES[name]}/{file[:-4]}", row[1])
        row[2] = "yes" if present else "no"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    pools = {name: list(scenes.CLASSES[scene]) for name, scene in CLASSES.items()}
    (home / "fewer.yaml").write_text(yaml.safe_dump(pools))
    shards = set((home / "cache" / "boxes").rglob("*"))

    done = run(home, "--concepts", "fewer.yaml", "--checked", "run/to_check.csv")
    assert done.returncode == 0, done.stderr
    assert "0 images need the detector" in done.stderr
    assert f"Read {len(rows)} answers on 25 images" in done.stderr
    assert set((home / "cache" / "boxes").rglob("*")) == shards
    assert ODD not in Classifier(home / "run").concepts
    text = Page(home / "run" / "report.html").text
    assert "False labels are bounded" in text
    assert "Nobody has checked" not in text


def kill_in_notebook_02(home, out, *arguments):
    with run(home, *arguments, start=subprocess.Popen) as process:
        while not list(out.glob("*/own/02_grounding.ipynb")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        for victim in [*psutil.Process(process.pid).children(), process]:
            victim.kill()


def test_a_second_run_is_killed_and_resumed_with_a_language_model(home, first, serve, monkeypatch):
    """It has the fewest training images, and a folder that papermill would take for a form."""
    asked = []

    def answer(request):
        asked.append(request)
        content = "- A yellow disc\n- green triangle\n- blue square"
        message = {"role": "assistant", "content": content}
        reply = {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        return 200, "application/json", json.dumps(reply).encode()

    for name in "beach", "night":
        (home / "few" / name).mkdir(parents=True)
        for number in range(12):
            scenes.draw(f"train/{name}/{number}").save(home / "few" / name / f"{number}.png")
    out = shutil.copytree(home / "first", home / "{v2}")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    hosted = "source=openai", "model=m", "repeats=1", f"base_url={serve(answer)}"
    arguments = ["--images", "few", "--out", "{v2}", "--set=scorer=detector"]
    arguments += [f"--set=concepts.{change}" for change in hosted]

    kill_in_notebook_02(home, out, *arguments)
    assert {path: path.read_bytes() for path in before} == before
    assert Classifier(out).class_names == sorted(CLASSES)

    done = run(home, *arguments)
    assert done.returncode == 0, done.stderr
    assert "20 training and 4 test" in done.stderr
    assert Classifier(out).class_names == ["beach", "night"]
    saved = out / "concepts.yaml"
    pools = dict.fromkeys(["beach", "night"], ["blue square", "green triangle", "yellow disc"])
    assert (len(asked), yaml.safe_load(saved.read_bytes())) == (2, pools)
    assert not any(b"sk-private" in path.read_bytes() for path in out.rglob("*") if path.is_file())

    saved.write_text(edited := saved.read_text("utf-8").replace("- blue square\n", ""), "utf-8")
    assert "has been edited" in run(home, *arguments).stderr
    assert saved.read_text("utf-8") == edited


def test_a_phrase_that_is_too_long_stops_the_run_at_once(home, first):
    pools = {name: ["tail", "a very " * 10 + "long tail"] for name in CLASSES}
    (home / "long.json").write_text(json.dumps(pools))
    (line,) = run(home, "--concepts", "long.json").stderr.splitlines()
    assert "OWL-ViT reads 16" in line
    assert (home / "run" / "manifest.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "alpha.cov=0.05"], "Use 95 training images"),
        (["--out", "my photos/run"], "would become a class"),
        (["--concepts", "absent.csv"], "Cannot read"),
        (["--set", "concepts.source=published"], "Give --concepts FILE"),
        (["--publish", "figures"], "--publish is for"),
    ],
)
def test_bad_input_is_one_line(home, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(home)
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
