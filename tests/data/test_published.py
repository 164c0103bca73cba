import pytest

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.published import label_free_answers
from ulcbm_lib.data.spec import Source
from ulcbm_lib.errors import InputError


def read(root, texts):
    folder = root / "concepts" / "label-free-cbm"
    folder.mkdir(parents=True)
    for question, text in zip(("important", "superclass", "around"), texts, strict=True):
        (folder / f"gpt3_cifar10_{question}.json").write_text(text, encoding="utf-8-sig")
    return label_free_answers(Dataset("cifar10", ["cat"], None, None), Source(root))[1]


def test_the_three_questions_join(tmp_path):
    texts = [f'{{"Cat": ["{phrase}"], "dog": ["leash"]}}' for phrase in ("fur", "pet", "bowl")]
    assert read(tmp_path, texts) == {"cat": ["fur", "pet", "bowl"]}


@pytest.mark.parametrize(
    ("text", "cause"), [("<html>", "is not JSON"), ('{"cat": "fur"}', "list of phrases")]
)
def test_a_bad_list_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"important.json .*{cause}"):
        read(tmp_path, [text] * 3)
