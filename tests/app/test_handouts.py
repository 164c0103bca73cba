from ulcbm_lib.app.handouts import Handouts
from ulcbm_lib.data.checks import Checks
from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.files import digest
from ulcbm_lib.run.settings import Settings


def pets(names=range(200), pixels=range(200)):
    pictures = [Picture(f"{n}.jpg", digest(p), None) for n, p in zip(names, pixels, strict=True)]
    return Dataset("own", ["cat", "dog"], Split(pictures, [0] * 100 + [1] * 100), Split([], []))


POOLS = {name: [f"{name} {n}" for n in range(20)] for name in ("cat", "dog")}


def hand_out(out, dataset, **settings):
    sheet = Handouts(out).sheet(dataset, POOLS, Settings(alpha={"false_presence": 0.1}, **settings))
    Handouts(out).write_sheet(sheet, dataset)
    return sheet


def fill_in(path):
    path.write_bytes(path.read_bytes().replace(b",,", b",no,"))
    return path.read_bytes()


def answered(out, dataset):
    checks = Checks.read(out / "to_check.csv", dataset, Handouts(out).seen(dataset))
    return {dataset.train.pictures[image].digest for image in checks.images}


def test_the_sheet_is_a_short_draw_of_each_images_own_candidates(tmp_path):
    rows = hand_out(tmp_path, pets()).rows
    assert (len({image for image, _ in rows}), len(rows)) == (25, 150)
    assert all((int(image.name[:-4]) < 100) == text.startswith("cat") for image, text in rows)
    assert len({concept for _, concept in rows}) > 30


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
    assert answered(tmp_path, pets(pixels=range(200, 400))) == set()


def test_other_images_get_a_sheet_of_their_own(tmp_path):
    hand_out(tmp_path, pets())
    filled = fill_in(tmp_path / "to_check.csv")
    sheet = hand_out(tmp_path, pets(pixels=range(200, 400)))
    assert (sheet.name, sheet.edited) == ("to_check_2.csv", False)
    assert (tmp_path / "to_check.csv").read_bytes() == filled
