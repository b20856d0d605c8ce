"""The class that users hold."""

import contextlib
import functools
import re
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

from tokfw._errors import InputError
from tokfw._inputs import as_flag, as_list, as_text
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.chat._conversation import Conversation
from tokfw.chat._encoding import Analysis, ChatEncoding
from tokfw.chat._markers import Guard
from tokfw.chat._messages import checked_messages, checked_variables
from tokfw.chat._template import Rendering, Template, compiled
from tokfw.chat._tokens import Tokens
from tokfw.chat._turns import TurnMemory

# Renderings of these show the markers that a template builds from roles.
_SAMPLES = (["user", "assistant"], ["system", "user"], ["user", "assistant", "tool"])


class Chat:
    """Frames messages for a chat model. It is safe to share between threads.

    `template`: Jinja text, "chatml", or the name of one of the tokenizer's. Left out, the tokenizer's own.
    `trust_content`: markers typed into messages become marker tokens, in place of staying plain text.
    """

    def __init__(self, tok: Tokenizer, template: str | None = None, trust_content: bool = False) -> None:
        check_tokenizer(tok)
        self._tok, self._template, self._trust = tok, template, as_flag(trust_content, "trust_content")
        self._templates = {name: compiled(text) for name, text in _sources(tok, template).items()}
        self._defaults = {"tools": None, "documents": None, **tok.named_tokens}
        self._prepared: dict[Template, tuple[str, TurnMemory]] = {}

    def render(
        self,
        /,
        messages: Iterable[Any],
        add_generation_prompt: bool = False,
        *,
        continue_final_message: bool | str = False,
        **variables: Any,
    ) -> str:
        """The conversation as text. The arguments are those of `encode`.

        In text, a typed marker looks like a real one. Use `encode` for a model's input.
        """
        options = (add_generation_prompt, continue_final_message, variables)
        return self._conversation(messages, *options, traced=False).render().text

    def encode(
        self,
        /,
        messages: Iterable[Any],
        add_generation_prompt: bool = False,
        *,
        continue_final_message: bool | str = False,
        **variables: Any,
    ) -> ChatEncoding:
        """The conversation's tokens. Only the template adds markers: the post-processor adds no BOS.

        `add_generation_prompt`: opens a new turn of the assistant at the end.
        `continue_final_message`: ends within the last message, for the model to go on. True stands for
        its "content"; a string names another field, such as "reasoning_content".
        `tools`, `documents` and any other variables go to the template.
        """
        options = (add_generation_prompt, continue_final_message, variables)
        conversation = self._conversation(messages, *options, traced=True)
        encode = functools.partial(self._tokens_of, conversation.template)
        tokens = encode(conversation.render())
        analysis = Analysis(self._tok, conversation, tokens, encode)
        return ChatEncoding(tokens.new_ids(), tokens.rendering.text, analysis.mask, analysis.spans)

    def encode_batch(
        self, /, conversations: Iterable[Iterable[Any]], add_generation_prompt: bool = False, **options: Any
    ) -> list[ChatEncoding]:
        """An encoding for each list of messages. The other arguments are those of `encode`."""
        # An iterator would be used up by the first conversation.
        options |= {
            name: as_list(options[name], name)
            for name in ("tools", "documents")
            if options.get(name) is not None
        }
        encodings = []
        for position, messages in enumerate(as_list(conversations, "the conversations")):
            try:
                encodings.append(self.encode(messages, add_generation_prompt, **options))
            except InputError as error:
                raise InputError(f"conversation {position} of the batch: {error}") from None
        return encodings

    def _conversation(
        self, messages: object, prompt: object, continued: object, variables: dict[str, Any], traced: bool
    ) -> Conversation:
        prompt = as_flag(prompt, "add_generation_prompt")
        if isinstance(continued, str):
            open_field = continued or None
        else:
            open_field = (
                "content" if continued is not None and as_flag(continued, "continue_final_message") else None
            )
        if prompt and open_field:
            raise InputError(
                "add_generation_prompt opens a new turn, and continue_final_message goes on with the last. "
                "Choose one."
            )
        variables = self._defaults | checked_variables(variables, traced)
        template = self._template_for(variables)
        return Conversation(
            template, checked_messages(messages, traced), variables, traced, prompt, open_field
        )

    def _template_for(self, variables: dict[str, Any]) -> Template:
        name = "tool_use" if variables["tools"] is not None and "tool_use" in self._templates else "default"
        if name not in self._templates:
            raise _no_default(self._tok)
        return self._templates[name]

    def _tokens_of(self, template: Template, rendering: Rendering) -> Tokens:
        pipeline = self._tok._pipeline
        if template not in self._prepared:
            known = self._known_text(template)
            self._prepared[template] = known, TurnMemory(pipeline, known)
        known, memory = self._prepared[template]
        guard = None if self._trust else Guard(rendering, pipeline.vocabulary.added, known)
        return Tokens(pipeline, rendering, guard, memory)

    def _known_text(self, template: Template) -> str:
        """Text that the template can write: its strings, and its renderings of a few conversations."""
        texts = [template.literals]
        for roles in _SAMPLES:
            messages = [{"role": role, "content": "x"} for role in roles]
            with contextlib.suppress(InputError):
                texts.append(Conversation(template, messages, self._defaults, False, True).render().text)
        return "\0".join(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Chat, (self._tok, self._template, self._trust)

    def __repr__(self) -> str:
        return f"<Chat of {self._tok!r}{'; trusts content' if self._trust else ''}>"


def _no_default(tok: Tokenizer) -> InputError:
    names = ", ".join(tok.chat_template or ())
    return InputError(f"the tokenizer has no default chat template. Choose one with template=: {names}.")


def _sources(tok: Tokenizer, template: str | None) -> dict[str, str]:
    """The Jinja text to use by default and, if there is another, for tools."""
    own = tok.chat_template
    named = own if isinstance(own, Mapping) else {"default": own} if own else {}
    if template is not None:
        text = as_text(template, "the template")
        if not text:
            raise InputError("the chat template is empty")
        if text not in (*named, "chatml") and re.fullmatch(r"[\w./\\:-]+", text):
            raise InputError(
                f"there is no chat template named {text!r:.80}. Give Jinja text, or one of: "
                f"{', '.join([*named, 'chatml'])}."
            )
        named = {"default": named.get(text, text)}
    if not named:
        raise InputError(
            "the tokenizer has no chat template. Load the model's folder or hub id, where one lies beside "
            'the tokenizer, or give a template: Jinja text, or "chatml".'
        )
    if not named.keys() & {"default", "tool_use"}:
        raise _no_default(tok)
    return {name: _built_in(named[name]) for name in ("default", "tool_use") if name in named}


def _built_in(source: str) -> str:
    if source != "chatml":
        return source
    return resources.files("tokfw.chat").joinpath("chatml.jinja").read_text(encoding="utf-8")
