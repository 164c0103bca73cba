"""The `verified` scorer: the detector says where, and the encoder checks the phrase there.

It is the project's own addition, and reads only pixels and strings. Shapes: N images, P concepts
in the largest pool, d embedding dimensions. `members` [N, P] numbers each image's phrases, and is
padded with -1.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ulcbm_lib.method.labo import LOGIT_SCALE
from ulcbm_lib.method.rivals import FORMS, contests

DETECTOR_POWER = 0.25  # enough to tell a missing part from one of another colour

Embed = Callable[[Sequence[str]], Tensor]


def against_rivals(
    views: Tensor,
    members: Tensor,
    phrases: Sequence[str],
    embed: Embed,
    forms: Sequence[str] = FORMS,
) -> Tensor:
    """The probability [N, P] that the encoder gives each phrase among its rivals; -1 for padding.

    `views` [N, P, d] embeds what each phrase is checked in. Several contests count by their
    geometric mean.
    """
    each = [contests(phrase, forms) for phrase in phrases]
    texts = sorted({text for own in each for contest in own for claim in contest for text in claim})
    embedding = dict(zip(texts, embed(texts), strict=True))
    found = torch.full(members.shape, -1.0)
    for index, own in enumerate(each):
        seen, wins = views[members == index].float(), []
        for contest in own:
            claims = [torch.stack([embedding[text] for text in claim]).mean(0) for claim in contest]
            wins.append((LOGIT_SCALE * seen @ torch.stack(claims).T).log_softmax(dim=1)[:, 0])
        found[members == index] = torch.stack(wins).mean(dim=0).exp()
    return found


def verify(
    boxes: Tensor,
    images: Tensor,
    regions: Tensor,
    members: Tensor,
    phrases: Sequence[str],
    embed: Embed,
) -> Tensor:
    """The detector's `boxes` [N, P, 3, 5], with verified scores in place of its own.

    `images` [N, d] embeds the whole pictures, and `regions` [N, P, d] each phrase's best box.
    The other two boxes keep their share of the best one's score.
    """
    scores = boxes[..., 4]
    best = scores[..., :1].clamp(min=1e-30)
    checked = against_rivals((images[:, None] + regions) / 2, members, phrases, embed)
    verified = checked[..., None] * best**DETECTOR_POWER * (scores / best)
    return torch.cat([boxes[..., :4], verified.where(scores >= 0, -1)[..., None]], dim=-1)
