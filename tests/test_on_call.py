"""configs/on-call.yaml, through the incidents that it is there for."""

import random

import yaml

from streamprf.timing import SECOND
from tests.sinks.test_webhooks import Receiver
from tests.support import ROOT, until

QUEUES = ["billing", "login", "shipping"]


class Service:
    """Routes 300 tickets in each five minutes of the follow's clock."""

    def __init__(self, folder, follow, pager):
        self.folder, self.follow, self.pager = folder, follow, pager
        self.rng, self.tickets, self.seen = random.Random(0), 0, 0

    def pages(self, minutes, *, version="v1", broken=None, logs=("predictions", "resolutions")):
        """Those that come in so many minutes."""
        for _ in range(minutes // 5):
            self.folder.clock.skip(300)
            tickets = [self._ticket(version, broken) for _ in range(300)]
            for log in logs:
                self.folder.append(f"logs/{log}.jsonl", [each[log] for each in tickets])
            self.follow.poll()
        until(lambda: len(self.pager.accepted) == self.follow.terminal.said.count("ticket-router: "))
        new, self.seen = self.pager.accepted[self.seen :], len(self.pager.accepted)
        assert all(each["text"].startswith("ticket-router: ") for each in new)
        return {
            (each["alert"], each["group"].get("version"), each.get("class"), each.get("reason", "firing"))
            for each in new
        }

    def _ticket(self, version, broken):
        self.tickets += 1
        queue = self.rng.choice(QUEUES)
        is_right = self.rng.random() < (0.05 if queue == broken else 0.9)
        both = {"ticket": self.tickets, "ts": self.folder.clock.now() // SECOND}
        routed_to = queue if is_right else self.rng.choice([each for each in QUEUES if each != queue])
        return {
            "predictions": both | {"version": version, "routed_to": routed_to},
            "resolutions": both | {"solved_by": queue},
        }


def test_a_regression_a_rollback_a_dead_producer_and_stalled_labels(folder, monkeypatch):
    settings = yaml.safe_load((ROOT / "configs/on-call.yaml").read_text())
    folder.write("logs/predictions.jsonl", ""), folder.write("logs/resolutions.jsonl", "")
    with Receiver() as pager:
        monkeypatch.setenv("PAGER_URL", pager.url)
        with folder.stepping(**settings) as follow:
            service = Service(folder, follow, pager)
            assert service.pages(90) == set()

            assert service.pages(30, version="v2", broken="login") == {
                ("floor", "v2", None, "firing"),
                ("decay", None, None, "firing"),
                ("queue", None, "login", "firing"),
            }
            assert service.pages(90) == {
                ("floor", "v2", None, "group gone"),
                ("decay", None, None, "recovered"),
                ("queue", None, "login", "recovered"),
            }

            assert service.pages(30, logs=[]) == {("silent", None, None, "firing")}
            assert service.pages(5) == {("silent", None, None, "recovered")}

            assert service.pages(130, logs=["predictions"]) == {("labels", None, None, "firing")}
            assert service.pages(5) == {("labels", None, None, "recovered")}
