from dataclasses import dataclass

import pytest

from jupyter_planner.plan.model import Plan, PlanStatus, Step
from tests.ui.puppet import Puppet


@dataclass
class Published:
    data: dict
    update: bool

    @property
    def html(self):
        return self.data["text/html"]


@pytest.fixture
def published(monkeypatch):
    """What the views have displayed, in order."""
    outputs = []

    def publish(data, update=False, **_):
        outputs.append(Published(data, update))

    monkeypatch.setattr("IPython.display.publish_display_data", publish)
    return outputs


@pytest.fixture
def run():
    steps = [Step("Clean"), Step("Plot")]
    return Puppet(Plan("Weigh the penguins", "Masses", status=PlanStatus.REVIEW, steps=steps))
