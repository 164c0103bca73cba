import pytest
from PIL import Image

from ulcbm_lib.app.inputs.finder import ImageFinder, KnownImage
from ulcbm_lib.app.inputs.labels import joined, read_labels
from ulcbm_lib.errors import InputError

HEADER = "image,concept,left,top,right,bottom\n"
EARS = {(0, "ear"): [[0.1, 0.2, 0.3, 0.4], [0.5, 0, 1, 1]]}


@pytest.fixture
def read(tmp_path):
    """The photo is stored on its side, and larger than it is read."""
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (1000, 2000)).save(photo := tmp_path / "a.jpg", exif=exif)

    def labels(text):
        (tmp_path / "a.csv").write_text(text)
        return read_labels(
            tmp_path / "a.csv", ImageFinder([KnownImage("a.jpg", "", "cat", photo)], tmp_path)
        )

    return labels


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.jpg,ear,200,200,600,400\na.jpg,ear,1000,-3,2004,1000",
        "Top;Left;Bottom;Right;Present;File;Concept\n"
        "200,0;200;400;600;yes;a;Ear\n0;1000;1000;2000;yes;a;ear\n;;;;?;a;tail",
    ],
)
def test_a_box_says_yes_and_where_in_the_upright_photo(read, text):
    assert joined([read(text)]) == ({(0, "ear"): True}, EARS)


def test_a_later_file_outranks_an_earlier_one(read):
    boxes, denial = read(HEADER + "a.jpg,ear,2,2,6,4"), read("image,concept,present\na,ear,no")
    assert joined([boxes, denial]) == ({(0, "ear"): False}, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a.jpg,ear,200,200,50,50", "line 2: 200, 200, 50, 50 is no box"),
        (HEADER + "a.jpg,ear,200,200,,", "is no box"),
        (
            "image,left,top,right,bottom\n" + "a.jpg,2,2,6,4\n" + "a.jpg,3,2,7,4",
            "concepts: left, top",
        ),
        ("image,concept,xmin,ymin,xmax,ymax\na.jpg,ear,2,2,6,4\na.jpg,ear,3,2,7,4", "all of left"),
        (HEADER + "a.jpg,ear,0.1,0.2,0.3,0.4", "look like shares"),
        (HEADER + "a.jpg,ear,200,200,600,1900", "outside its image of 2000 by 1000"),
        ("present," + HEADER + "no,a.jpg,ear,2,2,6,4", "says no, and has a box"),
    ],
)
def test_a_box_that_cannot_be_meant_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
