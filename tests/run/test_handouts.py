from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.run.handouts import Handouts
from ulcbm_lib.run.settings import Settings

TRAIN = Split([Picture(f"{n}.jpg", str(n), None) for n in range(200)], [0] * 100 + [1] * 100)
PETS = Dataset("own", ["cat", "dog"], TRAIN, Split([], []))
POOLS = {name: [f"{name} {n}" for n in range(20)] for name in PETS.class_names}


def test_the_sheet_is_a_short_draw_of_each_images_own_candidates(tmp_path):
    Handouts(tmp_path).write_sheet(PETS, POOLS, Settings(alpha={"false_presence": 0.1}))
    rows = Handouts(tmp_path).rows
    assert (len({image for image, _ in rows}), len(rows)) == (25, 150)
    assert all((int(image[:-4]) < 100) == concept.startswith("cat") for image, concept in rows)
    assert len({concept for _, concept in rows}) > 30


def test_a_sheet_with_answers_is_never_written_over(tmp_path):
    sheet = tmp_path / "to_check.csv"
    Handouts(tmp_path).write_sheet(PETS, POOLS, Settings())
    blank = sheet.read_bytes()
    Handouts(tmp_path).write_sheet(PETS, POOLS, Settings(seed=1))
    assert sheet.read_bytes() != blank
    sheet.write_bytes(answered := sheet.read_bytes().replace(b",\r\n", b",no\r\n", 1))
    Handouts(tmp_path).write_sheet(PETS, POOLS, Settings())
    assert sheet.read_bytes() == answered
