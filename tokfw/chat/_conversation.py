"""Renders checked messages through a template: whole, in part, or left open for the model to go on."""

import secrets
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tokfw._errors import InputError
from tokfw.chat._labels import all_labelled, join, labels_of
from tokfw.chat._messages import REASONING, Message
from tokfw.chat._template import Rendering, Template

# It marks the end of a message that is to be continued. It is random, so that no text can imitate it.
_END = secrets.token_hex(16)


class Conversation:
    """The inputs of one call. All its renderings share one time, since a template may write the date."""

    def __init__(
        self,
        template: Template,
        messages: list[Message],
        variables: dict[str, Any],
        traced: bool,
        prompt: bool = False,
        open_field: str | None = None,
    ) -> None:
        """`open_field` names the field of the last message that the model is to continue."""
        self.template, self.messages, self.prompt, self.open_field = template, messages, prompt, open_field
        self._variables, self._traced, self._now = variables, traced, datetime.now()

    def render(self) -> Rendering:
        if self.open_field is None:
            return self.render_with(self.messages, self.prompt)
        if not self.messages:
            raise InputError("continue_final_message needs a message to continue")
        # Whatever the template writes after the message's text is cut off: its end marker, and all else.
        last = _with_end_mark(self.messages[-1], self.open_field)
        rendering = self.render_with([*self.messages[:-1], last], prompt=False)
        end = rendering.text.rfind(_END)
        if end < 0 or rendering.text.count(_END) > 1:
            raise InputError(
                f'the final message cannot be continued: the chat template does not write the end of its "'
                f'{self.open_field}" once, as it is'
            )
        # The space after the mark shows whether the template trims the text.
        is_trimmed = not rendering.text.startswith(_END + " ", end)
        return rendering.up_to(len(rendering.text[:end].rstrip()) if is_trimmed else end)

    def render_with(self, messages: list[Message], prompt: bool) -> Rendering:
        """The template's text for other messages, with the same variables."""
        errors = []
        for attempt in _with_missing_content_filled(messages):
            variables = self._variables | {"messages": attempt, "add_generation_prompt": prompt}
            try:
                return self.template.render(variables, self._now, self._traced)
            except InputError as error:
                errors.append(error)
        raise errors[-1]


def _with_missing_content_filled(messages: list[Message]) -> Iterator[list[Message]]:
    """Beside tool calls, some templates want no content, some None, and some an empty string."""
    yield messages
    if any("content" not in message for message in messages):
        for empty in (None, ""):
            yield [message if "content" in message else message | {"content": empty} for message in messages]


def _with_end_mark(message: Message, field: str) -> Message:
    value = message.get(field)
    if isinstance(value, str):
        # The reasoning stands under several names, and the template may read any of them.
        names = [name for name in REASONING if name in message] if field in REASONING else [field]
        return message | dict.fromkeys(names, _marked(value))
    parts = list(value) if isinstance(value, list | tuple) else []
    for i, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            parts[i] = part | {"text": _marked(part["text"])}
            return message | {field: parts}
    raise InputError(f'the final message cannot be continued: it has no text in "{field}"')


def _marked(text: str) -> str:
    return join([text, all_labelled(_END + " ", ord(labels_of(text)[-1]) if text else 0)])
