"""What is committed agrees with itself."""

import json
import re
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml

from ulcbm_lib.data import DATASETS
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.publish import obstacle
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.settings.schema import dotted, with_sections

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").rglob("*.ipynb"))
NOTEBOOKS = [path for path in NOTEBOOKS if path.parent.name != ".ipynb_checkpoints"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FEWER_BIRDS = {"datasets": "cub", "subset.cub.train_per_class": 15, "subset.cub.test_per_class": 10}
SMALLER_BATCHES = {"probcbm.cub.epochs": 10, "probcbm.cub.batch_size": 32}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_holds_clean_outputs_for_nbval(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    tags = [tag for cell in cells for tag in cell.metadata.get("tags", [])]
    assert "nbval-check-output" in tags
    assert "injected-parameters" not in tags
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert "stderr" not in [output.get("name") for cell in cells for output in cell.outputs]
    assert str(ROOT) not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", [*PAGES, *NOTEBOOKS], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\(([\w./-]+\.\w+)[)#]", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md", *NOTEBOOKS], ids=lambda p: p.name)
def test_a_link_into_a_page_leads_to_a_heading(path):
    for page, anchor in re.findall(r"\]\(([\w./-]+\.md)?#([\w-]+)\)", path.read_text("utf-8")):
        text = (path.parent / page if page else path).read_text(encoding="utf-8").lower()
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_version_is_the_changelogs_latest_and_the_one_to_cite():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    released = re.findall(r"^## ([\d.]+) ", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"]
    assert project["version"] == released[0] == cited


def test_the_manual_lists_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| `([\w.]+)` \|", page.partition("## Reference")[2], re.MULTILINE))
    names = dotted(with_sections(*DATASETS)().model_dump())
    assert listed == {re.sub(r"^(subset|probcbm)\.\w+\.", r"\1.NAME.", name) for name in names}


def test_both_environments_hold_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    conda_names = {"pytorch": "torch", "matplotlib-base": "matplotlib"}

    def names(requirements):
        found = (re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements)
        return {conda_names.get(name, name) for name in found}

    wanted = names(project["dependencies"] + project["optional-dependencies"]["test"])
    assert wanted <= names(conda + pip["pip"])


def test_the_lock_file_holds_the_versions_that_made_the_figures():
    lines = (ROOT / "requirements-lock.txt").read_text(encoding="utf-8").splitlines()
    for path in (ROOT / "figures" / "manifests").iterdir():
        for name, version in json.loads(path.read_bytes())["versions"].items():
            pin = f"{name.replace('_', '-')}=={version.partition('+')[0]}"
            assert pin in lines or name in ("python", "ulcbm"), path.name


@pytest.mark.parametrize(
    ("changes", "folder"),
    [
        ({}, ""),
        ({"papers": "located", "datasets": "cub,things,leaves,blood"}, ""),
        ({"papers": "located", "subset.cub.classes": 100, **FEWER_BIRDS}, "few_photos"),
        ({"papers": "meaning", **FEWER_BIRDS, **SMALLER_BATCHES}, ""),
        ({"datasets": "cub", "discriminability": "dis", "training.trials": 3}, "rescaled"),
    ],
)
def test_the_documented_runs_may_publish_over_the_committed_figures(changes, folder):
    settings = load_settings("cpu", changes)
    planned = {name: stages_for(name, settings) for name in settings.datasets}
    assert obstacle(ROOT / "figures" / folder, settings.model_dump(), planned) == ""


def test_every_committed_figure_has_a_command():
    page = (ROOT / "docs" / "cost.md").read_text(encoding="utf-8")
    table = page.partition("## Make a figure again")[2].partition("\n## ")[0]
    listed = set(re.findall(r"`([\w/]+)`", table))
    for path in (ROOT / "figures").rglob("*.csv"):
        name = path.relative_to(ROOT / "figures").with_suffix("")
        assert {name.as_posix(), f"{name.parent}/"} & listed, name
