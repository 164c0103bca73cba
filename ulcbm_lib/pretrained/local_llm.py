"""A chat model on this machine, through transformers."""

from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ulcbm_lib.pretrained.hub import load
from ulcbm_lib.pretrained.language import Message, Reply

MAX_NEW_TOKENS = 96


class LocalLlm:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self.tokenizer = load(AutoTokenizer, folder)
        self.model = load(AutoModelForCausalLM, folder, dtype=dtype)
        self.model.to(device).eval()

    def chat(self, messages: list[Message], temperature: float, seed: int) -> Reply:
        inputs = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        ).to(self.model.device)
        torch.manual_seed(seed)
        output = self.model.generate(
            **inputs, do_sample=True, temperature=temperature, max_new_tokens=MAX_NEW_TOKENS
        )
        new = output[0, inputs["input_ids"].shape[1] :]
        return Reply(
            self.tokenizer.decode(new, skip_special_tokens=True), len(new) >= MAX_NEW_TOKENS
        )
