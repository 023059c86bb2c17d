"""Whatever happens during a switch, the user's settings come back."""

import json
import random
import subprocess
import sys

import pytest
from random_json import commented
from support import MCPBUDGET, ROOT, SETTINGS, USER, listed, posix

from mcpbudget.jobs.current import named_profile
from mcpbudget.jobs.limits import Limits
from mcpbudget.jobs.switching import Switcher
from mcpbudget.jsonc import edit, parse_text
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot, Store
from mcpbudget.project import Project

# The exit statuses that interrupted.py reports.
KILLED = -9
SUCCEEDED = 0
FAILED = 2
ENDED_BEFORE_THE_FAULT = 99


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
    """Switch to a profile in this process, or switch it off if the name is None."""
    project = Project(box.work, env=box.env)
    profile = None
    if name is not None:
        profile = named_profile(project, name)
    change = Switcher(project, profile, Limits()).run(lambda *_: None, dry_run=False)
    assert not change.objections


def random_settings(rng):
    servers = {"repo": listed("read", "write", env={"A": "$A"}), "wiki": listed("find")}
    if rng.random() < 0.5:
        del servers["repo"]["includeTools"]
    optional = {
        "mcp": rng.choice([{}, {"excluded": []}, {"excluded": ["elsewhere"]}]),
        "policyPaths": rng.choice([[], ["policies"], "policies"]),
        "ui": {"theme": "日本"},
    }
    members = [("mcpServers", servers)]
    for member in optional.items():
        if rng.random() < 0.5:
            members.append(member)
    return dict(rng.sample(members, len(members)))


def add_a_setting(text, step):
    return edit.set_value(text, ("ui", f"k{step}"), step)


def add_a_server(text, step):
    return edit.set_value(text, ("mcpServers", f"s{step}"), listed())


def exclude_a_server(text, step):
    return edit.extend(text, ("mcp", "excluded"), [f"x{step}"])


def add_a_comment(text, step):
    return f"// note {step}\n{text}"


HAND_EDITS = [add_a_setting, add_a_server, exclude_a_server, add_a_comment]


@pytest.mark.parametrize("seed", range(60))
def test_random_switches_and_edits_lose_nothing(box, seed):
    rng = random.Random(seed)
    original = expected = commented(rng, random_settings(rng))
    box.write(SETTINGS, original)
    edits_by_hand = seed % 3 != 0
    for step in range(10):
        if edits_by_hand and rng.random() < 0.4:
            hand_edit = rng.choice(HAND_EDITS)
            box.write(SETTINGS, hand_edit(box.read(), step))
            expected = hand_edit(expected, step)
        else:
            switch(box, rng.choice(["a", "b", "c", "d", None]))
    switch(box, None)
    assert parse_text(box.read()).root.value == parse_text(expected).root.value
    assert sorted(edit.comments_in(box.read())) == sorted(edit.comments_in(expected))
    if expected == original:
        assert box.read() == original


def start_driver(box, fault):
    """Run interrupted.py with `use` imported, so that its hundreds of forks do not import it."""
    script = str(ROOT / "tests" / "interrupted.py")
    program = f"import runpy, mcpbudget.cli.use; runpy.run_path({script!r}, run_name='__main__')"
    return box.spawn([sys.executable, "-c", program, fault], stdout=subprocess.PIPE)


@posix
@pytest.mark.parametrize(
    ("fault", "has_settings", "fewest_stops"),
    [
        ("kill", True, 30),
        ("kill", False, 30),
        ("once", True, 30),
        ("full", True, 30),
        ("timed", True, 200),
    ],
)
@pytest.mark.slow
def test_a_kill_or_a_fault_at_any_step_is_recovered_from(box, fault, has_settings, fewest_stops):
    own = box.read()
    if not has_settings:
        box.path(SETTINGS).unlink()
        own = None
    driver = start_driver(box, fault)
    attempts = [json.loads(line) for line in driver.stdout]
    assert driver.wait() == 0
    statuses = [attempt["status"] for attempt in attempts]
    assert statuses.count(KILLED) + statuses.count(FAILED) >= fewest_stops
    assert set(statuses) <= {KILLED, SUCCEEDED, FAILED, ENDED_BEFORE_THE_FAULT}
    for attempt in attempts:
        assert attempt["intact"]
        assert attempt["recovered"] == [SUCCEEDED, own]


def test_eight_switches_at_once(box):
    own = box.read()
    names = ["a", "b", "c", "--off"] * 2
    processes = [box.spawn([*MCPBUDGET, "use", name], stdout=subprocess.DEVNULL) for name in names]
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
        own = f"// {number}\n{box.read()}"
        box.write(SETTINGS, own)
        switch(box, "a")
        switch(box, "b")
    backups = sorted(box.path(".gemini/.mcpbudget/backups").iterdir())
    assert len(backups) == 5
    assert backups[-1].read_bytes().decode() == own
    box.write(".gemini/.mcpbudget/settings.state.json", "{")
    assert "backups" in box.run("use", "--off", status=2).err
