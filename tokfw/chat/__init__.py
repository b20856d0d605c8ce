"""From a list of messages to the ids that a chat model expects."""

from tokfw.chat._chat import Chat
from tokfw.chat._encoding import ChatEncoding

__all__ = ["Chat", "ChatEncoding"]
