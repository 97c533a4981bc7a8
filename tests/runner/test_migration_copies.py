"""A migration that corrects a mistaken one leaves a way back to what that one dropped."""

from tests.support import make_rows


def test_a_second_migration_keeps_the_copy_that_the_first_made(folder):
    rows = make_rows(40)
    job = {"state": "s.json", "truth": {"paths": [folder.write("truth", rows[:30])]}}
    lines = folder.read(rows, **job, group_by=["model"]).lines
    assert lines[0]["pending"] == 10

    folder.migrate("log", **job, group_by=["modle"])
    folder.migrate("log", **job, group_by=["model"])

    assert folder.run("log", **job | {"state": "s.json.before.1"}, group_by=["model"]).lines == lines
