"""A chat model on this machine, through transformers."""

import torch
from torch import Tensor

from ulcbm_lib.pretrained.hub import load, load_network
from ulcbm_lib.pretrained.language import Message, Reply

MAX_NEW_TOKENS, TOP_K = 96, 50


class LocalLlm:
    def __init__(self, model: str, device: torch.device, dtype: torch.dtype) -> None:
        self.tokenizer = load("AutoTokenizer", model, padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model = load_network("AutoModelForCausalLM", model, dtype=dtype)
        self.model.to(device).eval()

    def chats(
        self, conversations: list[list[Message]], temperature: float, seeds: list[int]
    ) -> list[Reply]:
        """A step reads all the weights whatever the batch, so many replies cost little more than
        one. Each draws from a generator of its own, and so does not depend on the others.
        """
        inputs = self.tokenizer.apply_chat_template(
            conversations,
            add_generation_prompt=True,
            padding=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self.model.device)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]

        def draw(_: Tensor, logits: Tensor) -> Tensor:
            """With Gumbel noise, the greedy choice is a sample."""
            best = logits.topk(TOP_K)
            noise = torch.stack([torch.empty(TOP_K).exponential_(generator=g) for g in generators])
            noisy = best.values / temperature - noise.log().to(logits)
            return torch.full_like(logits, -torch.inf).scatter(1, best.indices, noisy)

        pad = self.tokenizer.pad_token_id
        output = self.model.generate(
            **inputs,
            do_sample=False,
            logits_processor=[draw],
            max_new_tokens=MAX_NEW_TOKENS,
            pad_token_id=pad,
        )
        return [
            Reply(
                self.tokenizer.decode(new, skip_special_tokens=True),
                int((new != pad).sum()) >= MAX_NEW_TOKENS,
            )
            for new in output[:, inputs["input_ids"].shape[1] :]
        ]
