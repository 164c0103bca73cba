"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    whitening: float = 0.45  # the power of the variances by which the features are divided
    top_cells: int = 4  # that decide whether a map's concept is present
    first_cells: int = 100  # and as many when training starts
    steps: int = 200  # at least
    learning_rate: float = 0.01
    weight_decay: float = 3  # at that many steps, and less with more
    balance: float = 0.7  # at 1, the yes and the no of a class's map weigh the same in all
    locality: float = 5  # the weight of the loss that keeps a class's map to a place
    box_heat: float = 0.4  # a box holds the cells with this share of the peak's heat
    sharpness: float = 2  # of the probabilities that the class layer reads
    named_penalty: float = 0.15  # on the class layer's weights, as is the next
    found_penalty: float = 0.05
    focus: float = 3  # the power of a map's heat by which its pixels count
    colour_weight: float = 0.6  # of a colour's share of those pixels, in a concept's logit
    colour_label: float = 0.1  # the weight of that share in a concept's label
    chroma: float = 1.9  # how much more vivid a colour's name is than its pixels
    trace_share: float = 0.003  # of a part's pixels, under which an image lacks a colour
    least_share: float = 0.04  # of a part's pixels, to verify a colour that other classes lack
    plain_share: float = 0.12  # and to verify one that they have too
    common_share: float = 0.3  # in most classes, from which none is taught to lack a colour
    contrast: float = 1.5  # how many times as much of a colour counts as clearly more
    least_score: float = 2.8  # of the detector, for a part
    slack: float = 1.2  # how far a part may score below the common nouns that fit best
    least_lacking: float = 1 / 3  # of the other classes, for a bare part to be a concept
    cutout: tuple[float, ...] = (0.2, 0.6)  # the least and the largest side of a cover or a crop
    reader_penalty: float = 0.15
    enough: int = 3  # answers that overrule a class's list
