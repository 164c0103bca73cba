import subprocess
import sys

import pytest
from filelock import FileLock

from ulcbm_lib.commands.cli import main
from ulcbm_lib.folder.staging import default_out
from ulcbm_lib.pretrained import hub


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run dmeo", "Give demo, cpu, siglip, paper or a YAML file"),
        ("run --set alpha.dvi=0.3", "Did you mean 'alpha.div'"),
        ("run --set alpha.div=20", "between 0 and 1"),
        ("run --set trials", "KEY=VALUE"),
        ("run --set datasets=cubb", "one of cifar10, cifar100, cub"),
        ("run --set alpha.cov=0.001", "needs at least 999 calibration images"),
        ("run --set concepts.source=openai", "concepts.model=NAME"),
        ("run --set subset.scenes.classes=9", "scenes has 6 classes"),
        ("run --set papers=probcbm --set datasets=scenes", "probcbm does not run on scenes"),
        ("run --set datasets=awa2 --data .", "Unpack AwA2-data.zip"),
        ("run --checked absent.csv", "--checked bounds the concepts of located"),
        ("run --set scorer=verified", "There is no setting 'scorer'"),
        ("run --set datasets=birds --set encoder.backend=siglip", "birds holds stored numbers"),
        ("run cpu --data absent", "is not a folder"),
        ("run cpu --data .", "leave out --data to download"),
        ("run --trials 3", "--help"),
        ("figures .", "no result table"),
    ],
)
def test_bad_input_is_one_line_before_any_model(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "find_weights", lambda *_: pytest.fail("a model was fetched"))
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", [".", "figures", "settings.yaml"])
def test_a_folder_of_the_users_own_is_refused(tmp_path, monkeypatch, capsys, out):
    monkeypatch.chdir(tmp_path)
    names = [f"furniture/{kind}/{n}.json" for kind in ("chairs", "tables") for n in range(5)]
    for name in *names, "settings.yaml", "figures/accuracy.png":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert main(["run", "--images", "furniture", "--out", out]) == 1
    assert "as --out" in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before
    assert {path.read_text() for path in before if path.is_file()} == {"mine"}


def test_two_image_folders_never_share_a_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cats, cars = tmp_path / "cats" / "train", tmp_path / "cars" / "train"
    first = default_out("train", cats)
    first.mkdir(parents=True)
    (first / "settings.yaml").write_text(f"images: {cats}")
    assert default_out("train", cats) == first != default_out("train", cars)
    assert default_out("demo", tmp_path / "demo") != default_out("demo", None)


def test_two_runs_cannot_share_a_folder(tmp_path, capsys):
    with FileLock(tmp_path / ".lock"):
        assert main(["run", "--out", str(tmp_path)]) == 1
    assert "Another run is writing" in capsys.readouterr().err


def test_settings_are_checked_without_importing_torch():
    code = (
        "from ulcbm_lib.commands.cli import *; main(['run', 'dmeo']); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
