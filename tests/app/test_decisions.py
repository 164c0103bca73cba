"""After any edits, clicks and runs, no decision is lost or moved.

A run here reads and writes the real files. In place of training, it draws new found concepts.
"""

import json
import random

import pytest
import torch

from ulcbm_lib.app.archive import Archive, FoundConcept
from ulcbm_lib.app.concept_lists import choose
from ulcbm_lib.app.corrections import Corrections
from ulcbm_lib.app.found import FoundDecisions
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.images import Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.maps import Maps
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import content_hash, digest, write_json

CLASSES = ["cat", "dog"]
PHOTOS = [Picture(f"{number}.jpg", digest(number), None) for number in range(3)]


class Folder:
    def __init__(self, home):
        self.out = home / "run"
        self.out.mkdir()
        (self.out / "settings.yaml").touch()
        self.file = home / "lists.json"
        self.copy = self.out / "concepts.yaml"
        self.settings = load_settings("own", {"images": "x", "concepts.file": str(self.file)})
        self.drawn = 0
        self.give({name: ["eyes", "paws", "tail"] for name in CLASSES})

    def give(self, lists):
        self.given = lists
        self.file.write_text(json.dumps(lists))

    def run(self):
        """Returns the lists, and each decision by the number of its map."""
        lists = choose(CLASSES, self.settings, ReviewFiles(self.out), labelled=False)
        archive = Archive.read(self.out)
        decided = FoundDecisions.read([self.file, self.copy], CLASSES, self.out, archive)
        ids = list(decided.kept)
        for name in CLASSES:
            self.drawn += 1
            its_map = Maps(torch.ones(1, 2), torch.tensor([float(self.drawn)]))
            ids.append(archive.id_of(FoundConcept(name, "", "", its_map), {*ids, *decided.names}))
        archive.write(self.out)
        self.found = {key: archive.concepts[key].class_name for key in ids}
        self.numbers = {key: int(archive.concepts[key].map.bias) for key in ids}
        files = ReviewFiles(self.out)
        files.write_pools(lists.pools, lists.source, self.found, archive.run_id, lists.copied)
        names = {int(decided.concepts[key].map.bias): name for key, name in decided.names.items()}
        return lists.pools, names

    def explore(self):
        model = self.out / "own" / "model.safetensors"
        about = {"method": "located", "found": self.found}
        return Corrections(model, CLASSES, about), self.numbers


@pytest.mark.parametrize("seed", range(20))
def test_every_decision_holds_in_every_later_run(tmp_path, seed):
    draw = random.Random(seed)
    folder = Folder(tmp_path)
    folder.run()
    explorer, shown = folder.explore()
    added, struck, names, answers = set(), set(), {}, {}

    def check():
        pools, named = folder.run()
        given = {(name, phrase) for name in CLASSES for phrase in folder.given[name]}
        assert {(n, phrase) for n in CLASSES for phrase in pools[n]} == (given | added) - struck
        assert named == names
        saved = {
            (p, c): a for p in PHOTOS for row in explorer.of(p) for c, a in row.answers.items()
        }
        assert saved == {pair: answer for pair, answer in answers.items() if answer is not None}

    for step in range(40):
        name = draw.choice(CLASSES)
        new = f"part {step}"
        match draw.randrange(11):
            case 0:
                folder.give(folder.given | {name: [*folder.given[name], new]})
            case 1:
                folder.give(folder.given | {name: folder.given[name][1:]})
            case 2:  # by hand, in the run's copy
                text = folder.copy.read_text()
                folder.copy.write_text(text.replace(f"{name}:\n", f"{name}:\n- {new}\n"))
                added.add((name, new))
            case 3 if offered := explorer.pools()[name]:
                phrase = draw.choice(offered)
                explorer.strike(name, phrase)
                struck.add((name, phrase))
            case 4 if offered := [c for c in explorer.struck()[name] if (name, c) in struck]:
                phrase = draw.choice(offered)
                explorer.restore(name, phrase)
                struck.remove((name, phrase))
                if phrase not in ReviewFiles(folder.out).record["copied"][name]:
                    added.add((name, phrase))
            case 5:
                key = draw.choice(list(shown))
                names[shown[key]] = draw.choice([new, "strike"])
                explorer.decide(key, names[shown[key]])
            case 6:
                explorer.decide(draw.choice(list(shown)), "a slip").undo()
            case 7:
                pair = draw.choice(PHOTOS), draw.choice(["eyes", "tail"])
                answers[pair] = draw.choice([True, False, None])
                explorer.label(*pair, answers[pair])
            case 8:
                explorer, shown = folder.explore()
            case _:
                check()
    check()


def test_two_names_for_one_concept_stop_the_run(tmp_path):
    folder = Folder(tmp_path)
    folder.run()
    folder.explore()[0].decide("cat feature 1", "ears")
    folder.give(folder.given | {"cat": ["cat feature 1 = nose"]})
    with pytest.raises(InputError, match="calls a found concept 'nose'.*'cat feature 1 = ears'"):
        folder.run()


@pytest.mark.parametrize(
    ("passed_over", "cat"), [(False, ["eyes", "fur"]), (True, ["eyes", "paws"])]
)
def test_a_copy_that_was_edited_under_format_4_keeps_its_effect(tmp_path, passed_over, cat):
    folder = Folder(tmp_path)
    folder.give({"cat": ["eyes", "paws"], "dog": []})
    folder.copy.write_text("cat: [eyes, fur]\ndog:\n")
    files = ReviewFiles(folder.out)
    record = {"used": {"cat": ["eyes", "fur", "paws"], "dog": []}}
    record["passed_over"] = passed_over and content_hash(folder.copy.read_bytes())
    write_json(files.path, record)
    assert folder.run()[0]["cat"] == cat == folder.run()[0]["cat"]
