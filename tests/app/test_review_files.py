from types import SimpleNamespace

import pytest

from ulcbm_lib.app.answers import Annotations
from ulcbm_lib.app.concept_lists import choose
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.errors import InputError
from ulcbm_lib.settings.profile import load_settings
from ulcbm_lib.store.files import digest


def pets(names=range(200), pixels=range(200)):
    pictures = [Picture(f"{n}.jpg", digest(p), None) for n, p in zip(names, pixels, strict=True)]
    return Dataset("own", ["cat", "dog"], Split(pictures, [0] * 100 + [1] * 100), Split([], []))


POOLS = {name: [f"{name} {n}" for n in range(20)] for name in ("cat", "dog")}


def own(**settings):
    return load_settings("own", {"images": "pets", **settings})


def hand_out(out, dataset, **settings):
    sheet = ReviewFiles(out).sheet(dataset, POOLS, own(**settings))
    ReviewFiles(out).write_sheet(sheet, dataset, POOLS)
    return sheet


def fill_in(path):
    path.write_bytes(path.read_bytes().replace(b",,", b",no,"))
    return path.read_bytes()


def answered(out, dataset):
    said = Annotations(dataset, own(checked=str(out / "to_check.csv")), ReviewFiles(out))
    return {dataset.train.pictures[image].digest for image in said.checked_images}


def test_the_sheet_is_a_short_draw_of_each_images_own_candidates(tmp_path):
    rows = hand_out(tmp_path, pets()).rows
    assert (len({image for image, _ in rows}), len(rows)) == (25, 150)
    assert all((int(image.name[:-4]) < 100) == text.startswith("cat") for image, text in rows)
    assert len({concept for _, concept in rows}) > 30


def test_a_class_with_no_list_takes_no_place_in_the_sheet(tmp_path):
    rows = ReviewFiles(tmp_path).sheet(pets(), POOLS | {"dog": []}, own()).rows
    assert len({image for image, _ in rows}) == 25


def test_a_sheet_with_answers_is_never_written_over(tmp_path):
    path = tmp_path / hand_out(tmp_path, pets()).name
    blank = path.read_bytes()
    hand_out(tmp_path, pets(), seed=1)
    assert path.read_bytes() != blank
    filled = fill_in(path)
    assert hand_out(tmp_path, pets()).edited
    assert path.read_bytes() == filled


def test_answers_follow_the_pixels(tmp_path):
    asked = {image.digest for image, _ in hand_out(tmp_path, pets()).rows}
    fill_in(tmp_path / "to_check.csv")
    assert answered(tmp_path, pets(names=range(199, -1, -1))) == asked
    replaced = [-1 if digest(pixels) == min(asked) else pixels for pixels in range(200)]
    assert answered(tmp_path, pets(pixels=replaced)) == asked - {min(asked)}


def test_that_holds_for_a_sheet_that_has_lost_its_last_column(tmp_path):
    image, concept = hand_out(tmp_path, pets()).rows[0]
    (tmp_path / "to_check.csv").write_text(f"image,concept,present\n{image.name},{concept},no")
    assert answered(tmp_path, pets()) == {image.digest}
    with pytest.raises(InputError, match="labels no image.* have been replaced"):
        answered(tmp_path, pets(pixels=range(200, 400)))


def test_other_images_get_a_sheet_of_their_own(tmp_path):
    hand_out(tmp_path, pets())
    filled = fill_in(tmp_path / "to_check.csv")
    sheet = hand_out(tmp_path, pets(pixels=range(200, 400)))
    assert (sheet.name, sheet.edited) == ("to_check_2.csv", False)
    assert (tmp_path / "to_check.csv").read_bytes() == filled


def test_concepts_added_after_the_sheet_get_no_bound_until_their_rows_are_filled(tmp_path):
    def with_sheet(name, pools):
        settings = own(checked=str(tmp_path / name), control="false_presence")
        said = Annotations(pets(), settings, ReviewFiles(tmp_path))
        said.fit_to(pools)
        return said, ReviewFiles(tmp_path).extended(
            pets(), pools, settings, said.checks, said.unbounded
        )

    hand_out(tmp_path, pets())
    filled = fill_in(tmp_path / "to_check.csv")
    said, sheet = with_sheet("to_check.csv", POOLS)
    assert (said.unbounded, sheet) == ([], None)

    more = POOLS | {"cat": [*POOLS["cat"], "wings", "dog 1"]}
    said, sheet = with_sheet("to_check.csv", more)
    assert said.unbounded == [("cat", "dog 1"), ("cat", "wings")]
    assert {concept for _, concept in set(sheet.rows) - sheet.answers.keys()} == {"dog 1", "wings"}
    ReviewFiles(tmp_path).write_sheet(sheet, pets(), more)
    assert (tmp_path / "to_check.csv").read_bytes() == filled
    assert with_sheet("to_check_2.csv", more)[0].checks == said.checks
    fill_in(tmp_path / "to_check_2.csv")
    assert with_sheet("to_check.csv", more)[1].edited
    assert with_sheet("to_check_2.csv", more)[0].unbounded == []


def test_a_language_models_lists_stay_once_people_have_answered_on_them(tmp_path, monkeypatch):
    model = SimpleNamespace(name="a model", ask=lambda asked: dict.fromkeys(asked, ["A tail"]))
    monkeypatch.setattr("ulcbm_lib.app.concept_lists.language_model", lambda _: model)
    ReviewFiles(tmp_path).write_pools({"cat": ["soft paws"], "dog": []}, model.name)

    def lists(**settings):
        return choose(["cat", "dog", "fox"], own(**settings), ReviewFiles(tmp_path), False)

    assert lists().pools["cat"] == ["tail"]
    assert lists(checked="a.csv").pools == {"cat": ["soft paws"], "dog": [], "fox": ["tail"]}
    model.name = "another"
    assert lists(checked="a.csv").pools["cat"] == ["tail"]
