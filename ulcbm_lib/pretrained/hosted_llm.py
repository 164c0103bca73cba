"""Any OpenAI-compatible endpoint, through `openai`. The key comes from OPENAI_API_KEY."""

import os
from typing import Any, cast

import openai

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.language import Message, Reply

OPENAI = "https://api.openai.com/v1"
REMEDIES = {
    400: "Check that concepts.model is a chat model that accepts concepts.temperature.",
    401: "Set OPENAI_API_KEY to a valid key.",
    403: "Use a key that may call this model.",
    404: "The model may be retired: check concepts.model and concepts.base_url.",
    429: "Wait or raise your quota, then run again; the answers so far are kept.",
}


class HostedLlm:
    def __init__(self, model: str, base_url: str | None) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and base_url is None:
            raise InputError(
                "OPENAI_API_KEY is not set. Set it, or name your own server in concepts.base_url."
            )
        # Servers that people run themselves often need no key, but the client insists on one.
        self.client = openai.OpenAI(
            base_url=base_url or OPENAI, api_key=key or "none", max_retries=4
        )
        self.model = model

    def chats(
        self, conversations: list[list[Message]], temperature: float, seeds: list[int]
    ) -> list[Reply]:
        pairs = zip(conversations, seeds, strict=True)
        return [self.chat(messages, temperature, seed) for messages, seed in pairs]

    def chat(self, messages: list[Message], temperature: float, seed: int) -> Reply:
        """`seed` is not sent, since many servers refuse it. Stored answers repeat a run."""
        # The server's own words are not passed on: they can quote the key.
        try:
            completion = self.client.chat.completions.create(
                model=self.model, messages=cast(Any, messages), temperature=temperature
            )
        except openai.APIStatusError as error:
            remedy = REMEDIES.get(
                error.status_code, "Run again later; the answers so far are kept."
            )
            raise InputError(
                f"{self.client.base_url} answered {error.status_code} for the model "
                f"'{self.model}'. {remedy}"
            ) from None
        except openai.APIConnectionError:
            raise InputError(
                f"Could not reach {self.client.base_url}. Check concepts.base_url and the network."
            ) from None
        if not getattr(completion, "choices", None):
            raise InputError(
                f"{self.client.base_url} is not a chat endpoint. Check concepts.base_url."
            )
        choice = completion.choices[0]
        return Reply(choice.message.content or "", choice.finish_reason == "length")
