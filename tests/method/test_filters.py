import torch

from ulcbm_lib.method.filters import earlier_twin, nearest_class


def directions(*degrees):
    angles = torch.tensor(degrees).float().deg2rad()
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def test_a_concept_near_any_class_name_is_matched_to_it():
    assert nearest_class(directions(5, 45, 85), directions(0, 90), 0.9) == [0, None, 1]


def test_a_dropped_concept_drops_no_other():
    assert earlier_twin(directions(0, 20, 40, 41), 0.9) == [None, 0, None, 2]
