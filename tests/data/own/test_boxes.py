import pytest
from PIL import Image

from ulcbm_lib.data.own.finder import ImageFinder, KnownImage
from ulcbm_lib.data.own.labels import joined, read_labels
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
        "image,concept,left,top,right,bottom\na.jpg,ear,0.1,0.2,0.3,0.4\na.jpg,ear,.5,0,1.002,1",
        "image,concept,left (%),top,right,bottom\na.jpg,ear,10,20,30,40\na.jpg,ear,50,0,100.2,100",
        HEADER + "a.jpg,ear,10%,20%,30%,40%\na.jpg,ear,50%,0%,100%,100%",
        "image,concept,x,y,width,height\na.jpg,ear,200,200,400,200\na.jpg,ear,1000,0,1000,1000",
        "file,label,x1,y1,x2,y2,score\na,ear,200,200,600,400,1\na,ear,1000,0,2000,1000,1",
        "image,concept,present,x_min,y_min,x_max,y_max\n"
        "a,ear,yes,200,200,600,400\na,ear,yes,1000,0,2000,1000",
        "filename,width,height,class,xmin,ymin,xmax,ymax\n"  # drawn on a copy of half the size
        "a.jpg,1000,500,ear,100,100,300,200\na.jpg,1000,500,ear,500,0,1000,500",
        "image,concept,cx,cy,w,h\na.jpg,ear,400,300,400,200\na.jpg,ear,1500,500,1000,1000",
        "Top;Left;Bottom;Right;Present;File;Concept\n"
        "200,0;200;400;600;yes;a;Ear\n0;1000;1000;2000;yes;a;ear\n;;;;?;a;tail",
    ],
)
def test_a_box_says_yes_and_where_in_the_upright_photo(read, text):
    assert joined([read(text)]) == ({(0, "ear"): True}, EARS)


def test_a_later_file_outranks_an_earlier_one(read):
    boxes, denial = read(HEADER + "a.jpg,ear,2,2,600,4"), read("image,concept,present\na,ear,no")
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
        ("image,concept,present,xmin,ymin,xmax\na.jpg,ear,yes,2,2,6", "give no box"),
        (HEADER + "a.jpg,ear,.1,.2,.3,.4\na.jpg,ear,2,2,600,400", "line 2 has shares, and others"),
        (HEADER + "a.jpg,ear,30,20,70,60", "in percent or in pixels"),
        ("image,concept,x,y,w,h\na.jpg,ear,.5,.5,.2,.2", "corner or its centre"),
        (
            "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,1000,2000,ear,2,2,600,400",
            "the upright photo is 2000 by 1000",
        ),
        (HEADER + "a.jpg,ear,200,200,600,1900", "outside its image of 2000 by 1000"),
        ("present," + HEADER + "no,a.jpg,ear,2,2,6,4", "says no, and has a box"),
    ],
)
def test_a_box_that_cannot_be_meant_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_size_is_no_concept_and_is_named_as_unused(read):
    labels = read("image,width,height,ear\na.jpg,256,333,yes\nb.jpg,341,256,no\nc.jpg,341,256,no")
    assert labels.answers == {(0, "ear"): True}
    assert "Not read as concepts: width, height." in labels.remarks
