"""Whatever happens during a switch, the user's settings come back."""

import json
import random
import subprocess
import sys

import pytest
from random_json import commented
from support import MCPBUDGET, ROOT, SETTINGS, USER, listed, posix

from mcpbudget.jobs.checking import Limits, named_profile
from mcpbudget.jobs.switching import Switcher
from mcpbudget.jsonc import edit, parse_text
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot, Store
from mcpbudget.project import Project


@pytest.fixture
def box(box):
    box.servers({"repo": listed("read", "write"), "wiki": listed("find")})
    box.servers({"mail": listed("read", "send")}, USER)
    box.profile("a", '[servers.mail]\ninclude = ["read"]')
    box.profile("b", '[servers.mail]\ninclude = ["send"]')
    box.profile("c", '[servers.repo]\ninclude = ["read"]\n[servers.wiki]')
    box.write("profiles/d.json", {"mcpServers": {"other": listed("x")}, "mcp": {"excluded": []}})
    box.trust(None)  # so that nothing is probed
    return box


def switch(box, name):
    project = Project(box.work, env=box.env)
    switcher = Switcher(project, name and named_profile(project, name), Limits())
    change = switcher.run(lambda *_: None, dry_run=False)
    assert not change.objections
    return change


def random_settings(rng):
    servers = {"repo": listed("read", "write", env={"A": "$A"}), "wiki": listed("find")}
    if rng.random() < 0.5:
        del servers["repo"]["includeTools"]
    optional = {
        "mcp": rng.choice([{}, {"excluded": []}, {"excluded": ["elsewhere"]}]),
        "policyPaths": rng.choice([[], ["policies"], "policies"]),
        "ui": {"theme": "日本"},
    }
    members = [("mcpServers", servers), *(it for it in optional.items() if rng.random() < 0.5)]
    return dict(rng.sample(members, len(members)))


@pytest.mark.parametrize("seed", range(60))
def test_random_switches_and_edits_lose_nothing(box, seed):
    rng = random.Random(seed)
    original = expected = commented(rng, random_settings(rng))
    box.write(SETTINGS, original)
    for step in range(10):
        if seed % 3 and rng.random() < 0.4:
            hand_edit = rng.choice(
                [
                    lambda text, step=step: edit.set_value(text, ("ui", f"k{step}"), step),
                    lambda text, step=step: edit.set_value(
                        text, ("mcpServers", f"s{step}"), listed()
                    ),
                    lambda text, step=step: edit.extend(text, ("mcp", "excluded"), [f"x{step}"]),
                    lambda text, step=step: f"// note {step}\n{text}",
                ]
            )
            box.write(SETTINGS, hand_edit(box.read()))
            expected = hand_edit(expected)
        else:
            switch(box, rng.choice(["a", "b", "c", "d", None]))
    switch(box, None)
    assert parse_text(box.read()).root.value == parse_text(expected).root.value
    assert sorted(edit.comments_in(box.read())) == sorted(edit.comments_in(expected))
    assert expected != original or box.read() == original


@posix
@pytest.mark.parametrize(
    ("fault", "has_settings"),
    [("kill", True), ("kill", False), ("once", True), ("full", True), ("timed", True)],
)
def test_a_kill_or_a_fault_at_any_step_is_recovered_from(box, fault, has_settings):
    if not has_settings:
        box.path(SETTINGS).unlink()
    own = box.read() if has_settings else None
    command = [sys.executable, ROOT / "tests" / "interrupted.py", fault]
    driver = box.spawn(command, stdout=subprocess.PIPE)
    attempts = [json.loads(line) for line in driver.stdout]
    assert driver.wait() == 0
    stopped = [it for it in attempts if it["status"] in (-9, 2)]
    assert len(stopped) >= (200 if fault == "timed" else 30)
    assert {it["status"] for it in attempts} <= {-9, 0, 2, 99}
    assert all(it["intact"] and it["recovered"] == [0, own] for it in attempts)


def test_eight_switches_at_once(box):
    own = box.read()
    names = ["a", "b", "c", "--off"] * 2
    processes = [box.spawn([*MCPBUDGET, "use", it], stdout=subprocess.DEVNULL) for it in names]
    assert [process.wait(120) for process in processes] == [0] * 8
    assert "profile-drift" not in box.check(status=0).rules
    box.run("use", "--off", status=0)
    assert box.read() == own


def test_a_file_that_changed_since_it_was_read_is_left_alone(box):
    store = Store(box.path(SETTINGS))
    read = store.read()
    box.write(SETTINGS, "{} // saved meanwhile")
    with pytest.raises(ChangedMeanwhileError), store.locked():
        store.commit(read, Snapshot(b"{}", None))
    assert box.read() == "{} // saved meanwhile"


def test_a_few_backups_hold_the_users_own_text_when_the_state_is_damaged(box):
    for number in range(8):
        switch(box, None)
        box.write(SETTINGS, own := f"// {number}\n{box.read()}")
        switch(box, "a")
        switch(box, "b")
    backups = sorted(box.path(".gemini/.mcpbudget/backups").iterdir())
    assert (len(backups), backups[-1].read_bytes().decode()) == (5, own)
    box.write(".gemini/.mcpbudget/settings.state.json", "{")
    assert "backups" in box.run("use", "--off", status=2).err
