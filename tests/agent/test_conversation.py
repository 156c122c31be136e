"""The size of a conversation can be taken whatever its text."""

from jupyter_planner.agent.conversation import Conversation
from jupyter_planner.models.interface import Message, ToolCall


def size_with(text):
    conversation = Conversation()
    conversation.add(Message("assistant", text, (ToolCall("1", "read_file", {"path": text}),)))
    return conversation.size


def test_half_a_surrogate_pair_counts_as_one_character():
    assert size_with("caf\udce9.csv") == size_with("cafe.csv") > size_with("")
