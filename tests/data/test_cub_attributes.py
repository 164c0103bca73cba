import pytest

from ulcbm_lib.data import cub_attributes, cub_files
from ulcbm_lib.errors import InputError

TABLE = "class,has_wing_color::red,has_size::small\n003.night,1,1\n001.beach,0,1\n002.garden,1,0\n"


@pytest.fixture
def root(tmp_path, write_cub):
    root = write_cub(tmp_path, train=3, test=2)
    (root / "cub" / "class_concepts.csv").unlink()
    return root


def read(root):
    dataset = cub_files.read(root, None)
    found = cub_attributes.read(root, dataset.class_names)
    return found, found.labels(dataset.test)[::2].astype(int)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace(",", ";") + ";;\n",
        TABLE.replace(",", ", ").replace("\n", ",\n"),
        "Has Wing Color::Red,Class,size::small \n1,night,1\n0,beach,1\n1,garden,0\n",
    ],
)
def test_the_table_is_matched_by_name(root, text):
    (root / "cub" / "class_concepts.csv").write_text(text, encoding="utf-8", newline="\r\n")
    found, labels = read(root)
    assert (found.names, found.groups) == (
        ["wing color: red", "size: small"],
        ["wing color", "size"],
    )
    assert labels.tolist() == [[0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("0,1\n", "0,\n"), "'' in the row '001.beach' and the column 'has_size"),
        (TABLE.replace("0,1\n", "2,1\n"), "'2' in the row '001.beach' and the column 'has_wing"),
        (TABLE.replace("small", "small,large"), "the column 'large'"),
        ("<html>", "needs a header"),
        ("", "Save it as CSV"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(root, text, cause):
    (root / "cub" / "class_concepts.csv").write_text(text)
    with pytest.raises(InputError, match=f"class_concepts.csv.*{cause}"):
        read(root)


@pytest.mark.parametrize("place", ["cub", "cub/CUB_200_2011", "cub/CUB_200_2011/attributes"])
def test_training_images_vote(root, place):
    folder = root / "cub/CUB_200_2011/attributes"
    folder.mkdir()
    (root / place / "attributes.txt").write_text(
        "".join(f"{n} has_a::{n}\n" for n in range(1, 313))
    )
    # Images 1 to 3 train, and 4 and 5 test. The fields: image, attribute, present, certainty.
    votes = [
        *("1 2 1 4 1.5", "2 2 0 1 1.5", "3 2 0 1 1.5"),  # the two against could not see it
        *("1 5 1 4 1.5", "2 5 0 3 0  1.509", "3 5 0 3 1.5", "4 5 1 4 1.5", "5 5 1 4 1.5"),
    ]
    (folder / "image_attribute_labels.txt").write_text("\n".join(votes))
    found, labels = read(root)
    assert (len(found.names), found.names[:2], labels[0, :2].tolist()) == (
        112,
        ["a: 2", "a: 5"],
        [1, 0],
    )


def test_missing_labels_name_the_remedy(root):
    with pytest.raises(InputError, match="attributes.txt.*papers=ulcbm"):
        read(root)
