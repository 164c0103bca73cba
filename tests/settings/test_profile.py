import pytest

from ulcbm_lib.errors import InputError
from ulcbm_lib.settings.profile import load_settings, parse_change

CLEAN = "trials: 4\nalpha:\n  div: 0.5\ntraining:\n  learning_rate: 0.001\n"


def load(tmp_path, text, **how):
    (tmp_path / "mine.yaml").write_text(text, **how)
    return load_settings(tmp_path / "mine.yaml")


@pytest.mark.parametrize("profile", ["demo", "cpu", "paper"])
def test_changes_win_over_each_profile(profile):
    settings = load_settings(profile, dict(map(parse_change, ["trials=7", "datasets=cub,scenes"])))
    assert (settings.trials, settings.datasets) == (7, ["cub", "scenes"])


@pytest.mark.parametrize(
    ("text", "how"),
    [
        (CLEAN, {"encoding": "utf-8-sig", "newline": "\r\n"}),
        (CLEAN, {"encoding": "utf-16"}),
        (f"{CLEAN}filters:\n  # max_characters: 9", {}),
        ("trials: '4'\nalpha.div: .5\ntraining: {learning_rate: 1e-3}", {}),
    ],
)
def test_a_profile_as_people_save_it(tmp_path, text, how):
    assert load(tmp_path, text, **how) == load(tmp_path, CLEAN) != load(tmp_path, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "no setting 'trails'. Did you mean 'trials'"),
        ("div: 0.3", "Did you mean 'alpha.div'"),
        ("alpha: {div: 20}", "alpha.div cannot be 20: it should lie between 0 and 1"),
        ("alpha: {div: .nan}", "alpha.div cannot be nan"),
        ("alpha:\n  div:0.3", "alpha is a group of settings, and cannot be 'div:0.3'"),
        ("trials: yes", "trials cannot be true or false"),
        ("trials: 3\ntrials: 4", "line 2: 'trials' is given twice"),
        ("alpha:\n\tdiv: 0.3", "line 2"),
        ("trials=3", "holds no settings"),
    ],
)
def test_a_bad_profile_names_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_own_images_run_alone_under_any_profile():
    settings = load_settings("paper", {"images": "birds", "trials": 7})
    assert (settings.datasets, settings.papers, settings.trials) == (["own"], ["located"], 7)
    assert (settings.alpha.div, settings.detector.backend) == (0.7, "grounding_dino")
    with pytest.raises(InputError, match="--images DIR"):
        load_settings("own")


def test_a_stored_profile_of_the_audit_opens_and_says_what_is_gone(tmp_path, capsys):
    old = "scorer: verified\ncontrol: false_presence\nchecked: a.csv\nappendix: audit\n"
    assert load(tmp_path, old + "training: {folds: 2}") == load(tmp_path, "")
    assert capsys.readouterr().err.count("no longer have") == 4
    with pytest.raises(InputError, match="edit BETA in 05_training.ipynb"):
        load(tmp_path, "training: {beta: 0.5}")


def test_the_fewest_trials_that_any_setting_allows_are_trained():
    def trained(dataset, **changes):
        return load_settings("cpu", changes).trained_trials(dataset)

    assert (trained("cub"), trained("cifar100"), trained("cub", trials=2)) == (10, 3, 2)
