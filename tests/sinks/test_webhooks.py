"""Webhooks, against real receivers on loopback."""

import base64
import gc
import json
import logging
import pickle
import re
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import streamprf
from streamprf import Monitor
from streamprf.config import config
from streamprf.errors import ConfigError
from streamprf.sinks import outbox
from streamprf.state import document
from tests.support import MovableClock, free_port, pairs, until

SECRET = "T0-s3cret"
HANG, HANG_UP = "hang", "hang up"
# Each hit or miss is a snapshot of its own, so alternating them makes an event of every row.
FLAPPING = {"every": 1, "windows": [1], "alerts": [{"name": "low", "metric": "recall", "below": 0.5}]}
NOTIFY = {"notify": [{"webhook": "${HOOK}"}]}


class Receiver(ThreadingHTTPServer):
    """Gives each of `answers` once, and then `answer` for ever."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"
        self.answers, self.answer, self.released = [], 204, threading.Event()
        self.posts, self.accepted, self.requests, self.retry_after = [], [], [], "0"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    @property
    def numbers(self):
        return [post["events"] for post in self.accepted]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, post = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = server.answers.pop(0) if server.answers else server.answer
        server.requests.append(self)
        server.posts.append(post)
        if answer == HANG:
            server.released.wait()
        elif answer != HANG_UP:
            server.accepted += [post] * (answer < 300)
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.send_header("Retry-After", server.retry_after)
            self.end_headers()

    def log_message(self, *arguments):
        pass


class FastClock(MovableClock):
    """Its 25 seconds of waiting are over in about half a second."""

    def monotonic(self):
        self.skip(0.5)
        return super().monotonic()


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as server:
        monkeypatch.setenv("HOOK", server.url)
        yield server


def flaps(count):
    return pairs(*((1, number % 2) for number in range(count)))


def waiting(folder):
    outboxes = document.read(folder / "state").checkpoint["outlets"]["/webhooks"]
    return [len(each.get("events", ())) for each in outboxes]


def run_in_vain(folder, count, **settings):
    folder.clock = FastClock()
    result = folder.read(flaps(count), **FLAPPING | NOTIFY | settings)
    folder.clock = MovableClock()
    return result


def test_every_answer_but_2xx_is_retried_in_order_with_the_same_id(folder, receiver):
    receiver.answers = [500, 200, 404, 204, 307, 201, HANG_UP]
    result = folder.read(flaps(4), state="state", **FLAPPING, **NOTIFY)
    assert [post["events"] for post in receiver.posts] == [1, 1, 2, 2, 3, 3, 4, 4]
    assert receiver.posts[::2] == receiver.posts[1::2]
    assert len({post["id"] for post in receiver.posts}) == 4
    assert [post["status"] for post in receiver.accepted] == ["firing", "cleared"] * 2
    assert {(each.path, each.headers["Content-Type"]) for each in receiver.requests} == {
        (f"/{SECRET}", "application/json")
    }
    assert "undelivered" not in result.said
    folder.run("log", state="state", **FLAPPING, **NOTIFY)
    assert len(receiver.posts) == 8


def test_a_request_that_hangs_is_made_again(folder, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "TIMEOUT", 0.5)
    receiver.answers = [HANG]
    folder.read(flaps(1), **FLAPPING, **NOTIFY)
    assert receiver.posts[0] == receiver.posts[1] == receiver.accepted[0]


def test_a_hanging_receiver_holds_up_neither_counting_nor_another_receiver(folder, receiver):
    receiver.answer = HANG
    with Receiver() as other:
        notify = [{"webhook": "${HOOK}"}, {"webhook": other.url}]
        with folder.stepping(folder.write("log", flaps(50)), state="state", notify=notify, **FLAPPING) as run:
            assert run.poll()["events"] == 50
            until(lambda: run.poll() and waiting(folder) == [50, 0])
            assert other.numbers == list(range(1, 51))
            receiver.answer = 200
            receiver.released.set()
            until(lambda: run.poll() and waiting(folder) == [0, 0])
    assert receiver.accepted == other.accepted


def test_a_dead_receiver_is_reported_and_served_when_it_comes_back(folder, monkeypatch):
    port = free_port()
    monkeypatch.setenv("HOOK", f"http://127.0.0.1:{port}/{SECRET}")
    with folder.stepping(folder.write("log", flaps(3)), **FLAPPING, **NOTIFY) as run:
        until(lambda: run.poll() and "webhook 1 (HOOK): it cannot be reached" in run.terminal.said)
        with Receiver(port) as receiver:
            until(lambda: receiver.numbers == [1, 2, 3])
    assert SECRET not in run.terminal.said


def test_events_survive_kill_9(folder, receiver):
    receiver.answers, receiver.answer = [200, 200], HANG
    config = folder.configure(folder.write("log", flaps(6)), state="state", **FLAPPING, **NOTIFY)
    with folder.process("run", config, "--follow", stderr=subprocess.DEVNULL):
        until(lambda: len(receiver.posts) >= 3 and waiting(folder) == [4])
    receiver.answer = 200
    folder.append("log", flaps(2))
    folder.call("run", config)
    assert receiver.numbers == list(range(1, 9))
    assert receiver.accepted[2] == receiver.posts[2]


def test_a_stopped_follow_says_what_is_undelivered(folder, receiver):
    receiver.answer = HANG
    config = folder.configure(folder.write("log", flaps(2)), state="state", **FLAPPING, **NOTIFY)
    with folder.process("run", config, "--follow", stderr=subprocess.PIPE, text=True) as process:
        until(lambda: receiver.posts)
        process.send_signal(signal.SIGTERM)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert "2 alert events undelivered" in said
    assert waiting(folder) == [2]


def test_the_state_keeps_what_is_undelivered_for_a_mended_url(folder, receiver):
    notify = [{"webhook": f"http://127.0.0.1:{free_port()}/{SECRET}"}]
    result = run_in_vain(folder, 3, state="state", notify=notify)
    assert result.status == 3
    assert "webhook 1 has 3 alert events undelivered" in result.said
    assert SECRET not in result.said + result.out + (folder / "state").read_text()
    folder.run("log", state="state", **FLAPPING, **NOTIFY)
    assert receiver.numbers == [1, 2, 3]


def test_waiting_events_stay_with_their_webhook_when_the_list_changes(folder, receiver):
    receiver.answer = 503
    run_in_vain(folder, 2, state="state")
    receiver.answer = 200
    with Receiver() as new:
        folder.run("log", state="state", notify=[{"webhook": new.url}, {"webhook": "${HOOK}"}], **FLAPPING)
    assert (new.numbers, receiver.numbers) == ([], [1, 2])


def test_taking_a_webhook_away_says_what_is_dropped(folder, receiver):
    receiver.answer = 503
    run_in_vain(folder, 2, state="state")
    assert "dropped 2 alert events" in folder.run("log", state="state", **FLAPPING).said
    assert "dropped" not in folder.run("log", state="state", **FLAPPING).said


def test_past_the_limit_the_oldest_are_dropped_and_counted(folder, receiver):
    receiver.answer = 503
    said = run_in_vain(folder, 10, state="state", limits={"undelivered": 3}).said
    assert said.count("more than limits.undelivered (3)") == 1
    assert "3 alert events undelivered, and 7 more dropped" in said
    receiver.answer = 200
    assert "7 of its events were dropped" in folder.run("log", state="state", **FLAPPING, **NOTIFY).said
    assert receiver.numbers == [8, 9, 10]


def test_a_login_in_the_url_is_sent_as_basic_authentication(folder, receiver):
    folder.read(flaps(1), notify={"webhook": receiver.url.replace("//", "//me:p%40ss€@")}, **FLAPPING)
    login = receiver.requests[0].headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(login).decode() == "me:p@ss€"


def test_the_environments_proxy_is_used(folder, receiver, monkeypatch):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{receiver.server_port}")
    monkeypatch.setenv("no_proxy", "")
    with Receiver() as behind:
        url = behind.url.replace("127.0.0.1", "127.1")  # the same address, by a name that is not exempt
        folder.read(flaps(1), notify={"webhook": url}, **FLAPPING)
    assert ([each.path for each in receiver.requests], behind.posts) == ([url], [])


def test_log_text_is_inert_in_the_chat_text_and_exact_in_the_group(folder, receiver):
    values = ["<!channel> & <@U1>", "@here #room", "*a* _b_ ~c~ `d`", "[x](http://a.test) :x:", "a\n> b"]
    rows = [{"y_true": 1, "y_pred": 0, "g": value} for value in values]
    folder.read(rows, group_by=["g"], alerts=FLAPPING["alerts"], **NOTIFY)
    assert {post["group"]["g"] for post in receiver.posts if post["group"]} == set(values)
    for post in receiver.posts:
        assert "low" in post["text"]
        assert not re.search(r"[<>@#*~`\[\n]|_b_|://|a\.test|:x:|&(?!amp;|lt;|gt;)", post["text"])


def test_check_names_every_missing_variable_and_calls_nobody(folder, receiver, monkeypatch):
    monkeypatch.setenv("HOOK_B", "")
    log, notify = folder.write("log", flaps(1)), [{"webhook": "${HOOK_A}"}, {"webhook": "${HOOK}/${HOOK_B}"}]
    said = folder.call("check", folder.configure(log, notify=notify), status=2).said
    assert "notify.webhook: the environment variables HOOK_A, HOOK_B are unset" in said
    result = folder.call("check", folder.configure(log, **FLAPPING, **NOTIFY))
    assert SECRET not in result.out + result.said
    assert not receiver.posts


@pytest.mark.parametrize(
    "value",
    [
        f"[{{webhook: 'ftp://127.0.0.1/{SECRET}'}}]",
        f"[{{webhook: 'http://127.0.0.1:{SECRET}'}}]",
        f"[{{webhook: 'http://127.0.0.1/{SECRET}/${{A:-b}}'}}]",
        f"[{{webhook:http://127.0.0.1/{SECRET}}}]",
        f"[{{url: 'http://127.0.0.1/{SECRET}'}}]",
        f"[http://127.0.0.1/{SECRET}",
        f"http://127.0.0.1/{SECRET}",
    ],
)
def test_a_refusal_does_not_cite_the_url(value):
    with pytest.raises(ValueError, match="notify") as refusal:
        config.load(None, [config.from_assignment(f"notify={value}")])
    assert SECRET not in str(refusal.value)


def test_a_monitor_posts_what_on_alert_gets_and_keeps_no_secret(folder, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answers, events = [500], []
    notify = [{"webhook": receiver.url}]
    with Monitor(notify=notify, state=folder / "state", on_alert=events.append, **FLAPPING) as monitor:
        monitor.update_many([1, 1, 1], [0, 1, 0])
        with monitor.copy() as twin:
            twin.update(1, 1)
    assert receiver.accepted == events
    assert (len(events), waiting(folder)) == (3, [0])
    kept = [streamprf.dumps(monitor), pickle.dumps(monitor), (folder / "state").read_text(), caplog.text]
    assert SECRET not in str(kept)


def test_a_discarded_monitor_logs_what_is_undelivered(receiver, caplog):
    receiver.answer = 503
    Monitor(**FLAPPING, **NOTIFY).update(1, 0)
    until(lambda: gc.collect() is None or "1 alert event undelivered" in caplog.text)


def test_a_monitor_delivers_at_exit_and_its_forked_child_repeats_nothing(receiver):
    receiver.answer = 500
    script = f"""
import os, streamprf
monitor = streamprf.Monitor(**{FLAPPING | NOTIFY})
monitor.update(1, 0)
input()
if os.fork():
    os.wait()
    monitor.update(1, 1)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
        until(lambda: receiver.posts)
        process.stdin.write(b"\n")
        process.stdin.close()
        receiver.answer = 200
    assert process.returncode == 0
    assert sorted(receiver.numbers) == [1, 2]


@pytest.mark.parametrize("text", ["notfy=[{webhook: URL}]", "webhook=URL", "[{webhook: URL}]"])
def test_a_misspelt_flag_does_not_cite_the_url(text):
    with pytest.raises(ConfigError) as error:
        config.load(None, [config.from_assignment(text.replace("URL", f"http://127.0.0.1/{SECRET}"))])
    assert SECRET not in str(error.value)


def test_a_monitor_that_outlives_the_modules_ends_quietly(receiver):
    """Python empties the modules that are still in use at exit, and the monitor is held by the last."""
    program = (
        "import sys, streamprf; "
        f"sys.kept = list(sys.modules.values()); monitor = streamprf.Monitor(**{FLAPPING | NOTIFY}); "
        "monitor.update(1, 0)"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert "Traceback" not in ended.stderr
    assert (ended.returncode, receiver.numbers) == (0, [1])


@pytest.mark.parametrize(("header", "pause"), [("7", 7), ("86400", 300), ("soon", 0.25), ("0", 0.25)])
def test_retry_after_is_honoured_up_to_five_minutes(receiver, monkeypatch, header, pause):
    receiver.answers, receiver.retry_after, pauses = [429], header, []
    box = outbox.Outbox(SimpleNamespace(url=receiver.url, name="hook"), 10, print)
    monkeypatch.setattr(box._closed, "wait", pauses.append)
    box.add(["{}"])
    assert until(lambda: receiver.accepted) and pauses == [pause]
