"""Exported from notebooks/appendix/audit.ipynb. Edit the cells there."""

from collections.abc import Callable
from collections.abc import Sequence
from torch import Tensor
from ulcbm_lib.method.rivals import FORMS
from ulcbm_lib.method.rivals import contests
import torch


Embed = Callable[[Sequence[str]], Tensor]


def against_rivals(
    views: Tensor,
    members: Tensor,
    phrases: Sequence[str],
    embed: Embed,
    forms: Sequence[str] = FORMS,
) -> Tensor:
    """`views` [images, pool, d] embeds where each phrase is checked. `members` numbers those."""
    each = [contests(phrase, forms) for phrase in phrases]
    texts = sorted({text for own in each for contest in own for claim in contest for text in claim})
    embedding, found = dict(zip(texts, embed(texts), strict=True)), torch.full(members.shape, -1.0)
    for index, own in enumerate(each):
        seen, wins = views[members == index].float(), []
        for contest in own:
            claims = [torch.stack([embedding[text] for text in claim]).mean(0) for claim in contest]
            wins.append((100 * seen @ torch.stack(claims).T).log_softmax(dim=1)[:, 0])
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
    """The detector's `boxes` [images, pool, 3, 5], with verified scores in place of its own."""
    scores, best = boxes[..., 4], boxes[..., :1, 4].clamp(min=1e-30)
    checked = against_rivals((images[:, None] + regions) / 2, members, phrases, embed)
    verified = checked[..., None] * best**0.25 * (scores / best)
    return torch.cat([boxes[..., :4], verified.where(scores >= 0, -1)[..., None]], dim=-1)
