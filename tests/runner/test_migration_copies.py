"""A migration that corrects a mistaken one leaves a way back to what that one dropped."""

import json
import subprocess

from tests.support import COMMAND, jsonl, make_rows, parse


def test_a_second_migration_keeps_the_copy_that_the_first_made(tmp_path):
    def call(command, state, column):
        config = {"input": {"paths": ["p.jsonl"]}, "truth": {"paths": ["t.jsonl"]}, "state": state}
        (tmp_path / "c.yaml").write_text(json.dumps(config | {"group_by": [column]}))
        return subprocess.check_output([*COMMAND, command, "c.yaml"], cwd=tmp_path, text=True)

    rows = make_rows(40)
    (tmp_path / "p.jsonl").write_text(jsonl(rows))
    (tmp_path / "t.jsonl").write_text(jsonl(rows[:30]))
    lines = parse(call("run", "s.json", "model"))
    assert lines[0]["pending"] == 10

    call("migrate", "s.json", "modle")
    call("migrate", "s.json", "model")

    assert parse(call("run", "s.json.before.1", "model")) == lines
