import pytest

from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.own.splits import draw
from ulcbm_lib.store.files import digest


def draw_for(numbers, known=None, grouped=True):
    """Four photos of each patient, of which two are cats."""
    classes = {
        name: sorted(
            (Picture(str(n), digest(n), None) for n in numbers if n % 2 == odd),
            key=lambda picture: picture.digest,
        )
        for odd, name in enumerate(["dog", "cat"])
    }
    groups = {digest(n): f"patient {n // 4}" for n in numbers} if grouped else {}
    return draw(classes, known or {}, groups)


def on_test(sides):
    return {n for n in range(200) if sides.get(digest(n)) == "test"}


def test_a_group_stays_on_one_side_while_others_come_and_go():
    sides = draw_for(range(60))
    tested = on_test(sides)
    assert 4 <= len(tested) <= 28 and len(tested) == 4 * len({n // 4 for n in tested})
    assert on_test(draw_for(range(20, 200), sides)) & set(range(60)) == tested


@pytest.mark.parametrize("known", [draw_for(range(60), grouped=False), {digest(0): "test"}])
def test_no_earlier_split_puts_a_subject_on_both_sides(known):
    tested = on_test(draw_for(range(60), known))
    assert tested and len(tested) == 4 * len({n // 4 for n in tested})
