"""Any OpenAI-compatible endpoint, through `openai`, with OPENAI_API_KEY and OPENAI_BASE_URL."""

import os
import sys
from typing import Any, cast

import openai

from ulcbm_lib.errors import InputError
from ulcbm_lib.pretrained.language import Message, Reply, endpoint

WHERE = "Check concepts.base_url or OPENAI_BASE_URL"
REMEDIES = {
    400: "Check that concepts.model is a chat model.",
    401: "Set OPENAI_API_KEY to a valid key.",
    402: "The account has no credit left. Add some; the answers so far are kept.",
    403: "Use a key that may call this model.",
    404: "The model may be retired: check concepts.model and concepts.base_url.",
    429: "Wait or raise your quota, then run again; the answers so far are kept.",
}


class HostedLlm:
    def __init__(self, model: str, base_url: str | None) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and endpoint(base_url) is None:
            raise InputError(
                "OPENAI_API_KEY is not set. Set it, or name your own server in concepts.base_url."
            )
        # Servers that people run themselves often need no key, but the client insists on one.
        self.client = openai.OpenAI(base_url=base_url, api_key=key or "none", max_retries=4)
        self.model = model
        self.server = endpoint(str(self.client.base_url))
        self.takes_temperature = True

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
                model=self.model,
                messages=cast(Any, messages),
                temperature=temperature if self.takes_temperature else openai.omit,
            )
            if failure := getattr(completion, "error", None):  # as gateways report one, with a 200
                code = failure.get("code") if isinstance(failure, dict) else None
                raise self._refusal(int(str(code)) if str(code).isdecimal() else None)
            choice = completion.choices[0]
            content: Any = choice.message.content or ""
            if not isinstance(content, str):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except openai.APIStatusError as error:
            if self.takes_temperature and error.status_code == 400 and "temperature" in str(error):
                print(f"{self.model} refuses a temperature, and uses its own.", file=sys.stderr)
                self.takes_temperature = False
                return self.chat(messages, temperature, seed)
            raise self._refusal(error.status_code) from None
        except InputError:
            raise
        except openai.APIConnectionError:
            raise InputError(f"Could not reach {self.server}. {WHERE} and the network.") from None
        except (ValueError, LookupError, AttributeError, TypeError):
            raise InputError(
                f"{self.server} is not a chat endpoint: its reply is no chat completion. {WHERE}."
            ) from None
        if choice.finish_reason == "content_filter":  # half a list is none, and is asked for again
            return Reply("(Stopped by the server's content filter.)", cut_off=True)
        return Reply(content, choice.finish_reason == "length")

    def _refusal(self, status: int | None) -> InputError:
        remedy = REMEDIES.get(status or 0, "Run again later; the answers so far are kept.")
        answer = status or "with an error"
        return InputError(f"{self.server} answered {answer} for the model '{self.model}'. {remedy}")
