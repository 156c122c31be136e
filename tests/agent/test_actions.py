import pytest

from jupyter_planner.agent.actions import json_in


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('```json\n{"steps": ["Load"]}\n```', {"steps": ["Load"]}),
        ("{'steps': ['Load',],}", {"steps": ["Load"]}),
        ('{"arguments": {"code": "a = 1\nb = 2"}', {"arguments": {"code": "a = 1\nb = 2"}}),
        ('{"steps": ["Load", "Plo', {}),
        ('It would be {"steps": []}', {}),
    ],
)
def test_a_reply_is_read_as_an_object_only_if_it_is_one_from_end_to_end(reply, read):
    assert json_in(reply) == read
