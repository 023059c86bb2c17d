"""Whatever happens during a switch, the user's settings come back."""

import json
import random
import subprocess
import sys
from dataclasses import dataclass, replace

import pytest
from random_json import commented
from repository import commit_all, git, start_repository
from support import MCPBUDGET, ROOT, SETTINGS, USER, listed, posix

from mcpbudget.profiles.current import active_switch, named_profile
from mcpbudget.profiles.store import ChangedMeanwhileError, Snapshot, Store
from mcpbudget.profiles.use import Switcher
from mcpbudget.project import Limits, open_project
from mcpbudget.syntax.edit import Editor, comments_in
from mcpbudget.syntax.jsonc import parse_text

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
    project = open_project(box.work, env=box.env)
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
    members.extend(member for member in optional.items() if rng.random() < 0.5)
    return dict(rng.sample(members, len(members)))


def add_a_setting(text, step):
    editor = Editor(text)
    editor.set_value(("ui", f"k{step}"), step)
    return editor.text


def add_a_server(text, step):
    editor = Editor(text)
    editor.set_value(("mcpServers", f"s{step}"), listed())
    return editor.text


def exclude_a_server(text, step):
    editor = Editor(text)
    editor.extend(("mcp", "excluded"), [f"x{step}"])
    return editor.text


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
    assert sorted(comments_in(box.read())) == sorted(comments_in(expected))
    if expected == original:
        assert box.read() == original


@dataclass(frozen=True)
class Version:
    """What a version of the settings stands for: the user's own text, and the profile in it."""

    own: str
    profile: str | None = None
    is_exact: bool = True  # false after an edit under a profile, which may change the layout


class History:
    """Does things to a repository, and keeps track of what its settings should stand for."""

    def __init__(self, box, rng):
        self.box = box
        self.rng = rng
        self.now = self.committed = Version(box.read())
        self.stashed = None
        self.steps = 0

    def use(self):
        name = self.rng.choice(["a", "b", "c", "d", None])
        switch(self.box, name)
        self.now = replace(self.now, profile=name)

    def edit(self):
        hand_edit = self.rng.choice(HAND_EDITS)
        self.box.write(SETTINGS, hand_edit(self.box.read(), self.steps))
        is_exact = self.now.is_exact and self.now.profile is None
        self.now = Version(hand_edit(self.now.own, self.steps), self.now.profile, is_exact)

    def commit(self):
        if self.stashed is None:  # or else popping it could conflict
            commit_all(self.box)
            self.committed = self.now

    def stash(self):
        """Stash the changes, or bring back those that were stashed."""
        if self.stashed:
            self.checkout()
            git(self.box, "stash", "pop")
            self.now, self.stashed = self.stashed, None
        elif git(self.box, "status", "--porcelain"):
            git(self.box, "stash")
            self.now, self.stashed = self.committed, self.now

    def checkout(self):
        git(self.box, "checkout", "--", ".")
        self.now = self.committed

    def clean(self):
        git(self.box, "clean", "-xfd")

    def clone(self):
        clone = self.box.root / f"clone{self.steps}"
        git(self.box, "clone", "--config", "core.autocrlf=false", ".", clone)
        self.box.work = clone
        self.now, self.stashed = self.committed, None

    def step(self):
        self.steps += 1
        by_git = [self.commit, self.stash, self.stash, self.checkout, self.clean, self.clone]
        self.rng.choice([self.use] * 4 + [self.edit] * 2 + by_git)()


@pytest.mark.parametrize("seed", range(20))
def test_random_switches_edits_and_git_commands_lose_nothing(box, seed):
    rng = random.Random(seed)
    box.write(SETTINGS, commented(rng, random_settings(rng)))
    start_repository(box)
    history = History(box, rng)
    for _ in range(20):
        history.step()
        active = active_switch(open_project(box.work, env=box.env))
        assert getattr(active, "profile", None) == history.now.profile
    switch(box, None)
    expected = history.now.own
    assert parse_text(box.read()).root.value == parse_text(expected).root.value
    assert sorted(comments_in(box.read())) == sorted(comments_in(expected))
    if history.now.is_exact:
        assert box.read() == expected


@posix
@pytest.mark.parametrize(
    ("fault", "has_settings", "fewest_stops"),
    [
        ("kill", True, 30),
        ("kill", False, 30),
        ("once", True, 30),
        ("full", True, 30),
        ("timed", True, 100),
    ],
)
@pytest.mark.slow
def test_a_kill_or_a_fault_at_any_step_is_recovered_from(box, fault, has_settings, fewest_stops):
    own = box.read()
    if not has_settings:
        box.path(SETTINGS).unlink()
        own = None
    command = [sys.executable, ROOT / "tests" / "interrupted.py", fault]
    driver = box.spawn(command, stdout=subprocess.PIPE)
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
    store = Store(box.path(SETTINGS), box.env)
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
    for record in box.path("~/.local/state/mcpbudget/switches").iterdir():
        record.write_text("{")
    assert "backups" in box.run("use", "--off", status=2).err
