"""A cloned folder starts nothing and writes nowhere else, unless the user agrees."""

import subprocess

import pytest
from support import REPO, SETTINGS, USER, listed, posix, stub

pytestmark = posix

PRECIOUS = '{"precious": true,}\n'  # with a fault that --fix would repair


def git(box, *args):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=box.work, env=box.env, check=True)


def link(box, name, target):
    path = box.path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def script(box, name):
    """A program that leaves the file `ran` beside the project."""
    box.write(name, f"#!/bin/sh\n: > '{box.root}/ran'\n").chmod(0o755)


def has_run(box):
    return (box.root / "ran").exists()


@pytest.mark.parametrize(
    "command",
    [
        "probe",
        "probe --lock",
        "probe --isolated",
        "check --probe",
        "check --fix --probe",
        "check --all-profiles --probe",
        "tools --probe",
        "use p",
        "use p --via launch",
        "use j --yes",
        "run p -- -i hello",
        "init --probe",
        "suggest s --read-only --probe",
        "profiles --probe",
        "lint --probe",
        "watch --probe",
        "verify",
    ],
)
def test_no_command_starts_a_server_unasked_even_if_the_folder_vouches_for_itself(box, command):
    box.trust(None)
    script(box, "server")
    box.write("../bin/gemini", "#!/bin/sh\necho 0.72.0\n").chmod(0o755)
    box.servers({"a": {"command": "./server"}}, security={"folderTrust": {"enabled": False}})
    box.write(".gemini/.env", "GEMINI_CLI_TRUST_WORKSPACE=true\nGEMINI_CLI_HOME=.\n")
    box.write(".gemini/trustedFolders.json", {str(box.work): "TRUST_FOLDER"})
    box.profile("p", "[servers.a]")
    box.write("profiles/j.json", {"mcpServers": {"b": {"command": "./server"}}})
    done = box.run(*command.split(), env={"PATH": str(box.root / "bin")}, status=2)
    assert "--trust" in done.err
    assert not has_run(box)


def test_verify_asks_even_without_servers_and_names_the_variables(box):
    box.trust(None)
    script(box, "../bin/gemini")
    box.write(".env", "NODE_OPTIONS=--require ./x.js\n")
    done = box.run("verify", env={"PATH": str(box.root / "bin")}, status=2)
    assert "variables from .env: NODE_OPTIONS" in done.err
    assert not has_run(box)


def test_a_gemini_home_inside_the_folder_does_not_make_it_trusted(box):
    script(box, "server")
    box.servers({"a": {"command": "./server"}})
    box.write("inner/.gemini/trustedFolders.json", {str(box.work): "TRUST_FOLDER"})
    box.run("probe", env={"GEMINI_CLI_HOME": "inner"}, status=2)
    assert not has_run(box)


def test_a_json_profile_from_above_a_trusted_subfolder_needs_consent(box):
    git(box, "init", "-q")
    script(box, "server")
    box.write("profiles/j.json", {"mcpServers": {"b": {"command": str(box.path("server"))}}})
    box.path("sub").mkdir()
    box.write("~/.gemini/trustedFolders.json", {str(box.path("sub")): "TRUST_FOLDER"})
    box.run("check", "--profile", "j", "--probe", cwd=box.path("sub"), status=2)
    assert not has_run(box)


def test_the_folders_own_gemini_is_not_found_through_a_relative_path(box):
    script(box, "gemini")
    assert "no gemini command" in box.run("run", env={"PATH": ".:"}, status=2).err
    assert not has_run(box)


@pytest.mark.parametrize(
    ("name", "target", "command"),
    [
        ("mcpbudget.lock", "../outside/new", "probe --lock"),
        ("mcpbudget.lock", "../outside/file.json", "probe --lock"),
        ("mcpbudget.lock", ".git/hooks/mcpbudget.lock", "probe --lock"),
        ("mcpbudget.lock", ".gemini/settings.json", "probe --lock"),
        ("profiles", "../outside", "init"),
        ("profiles", "../outside", "suggest s --read-only --probe --write"),
        (
            "profiles/s.toml",
            "../../outside/file.json",
            "suggest s --read-only --probe --write --force",
        ),
        (
            "profiles/s.toml",
            "../.gemini/settings.json",
            "suggest s --read-only --probe --write --force",
        ),
        ("tools.json", "../outside/new", "probe repo --output tools.json"),
        (SETTINGS, "../../outside/file.json", "check --fix"),
        (SETTINGS, "../../outside/new", "use none"),
        (".gemini/.mcpbudget", "../../outside", "use none"),
        (".gemini/.mcpbudget/backups", "../../../outside", "use none"),
        (".gemini/.mcpbudget/lock", "../../../outside/file.json", "use none"),
    ],
)
def test_a_link_of_the_clone_leads_no_write_elsewhere(box, name, target, command):
    box.servers({"repo": stub(*REPO)})
    box.write("../outside/file.json", PRECIOUS)
    box.write("~/.config/mcpbudget/profiles/none.toml", "")
    git(box, "init", "-q")
    link(box, name, target)
    git(box, "add", "--force", name)

    def others():
        files = box.tree(box.root / "outside") | box.tree(box.path(".git/hooks"))
        return files, box.path(SETTINGS).exists() and box.read()

    before = others()
    box.run(*command.split(), status=2)
    assert others() == before


def test_profiles_dir_leads_outside_only_with_consent_to_the_real_path(box):
    box.write("mcpbudget.toml", 'profiles_dir = "~/.gemini/policies"')
    written = box.path("~/.gemini/policies/default.toml")
    assert str(written) in box.run("init", status=2).err
    box.run("init", "--allow-write", box.root / "other", status=2)
    assert box.in_terminal("init", answer="n\n").status == 2
    assert not written.exists()
    box.run("init", "--allow-write", written.parent, status=0)
    assert written.exists()


def test_the_users_own_profiles_dir_needs_no_consent(box):
    box.write("~/.config/mcpbudget/mcpbudget.toml", f'profiles_dir = "{box.home}/mine"')
    box.servers({"repo": stub(*REPO)})
    box.run("suggest", "s", "--read-only", "--probe", "--write", status=0)
    assert box.path("~/mine/s.toml").exists()


@pytest.mark.parametrize("in_git", [False, True])
def test_settings_that_the_user_linked_into_their_dotfiles_keep_working(box, in_git):
    if in_git:
        git(box, "init", "-q")
        box.trust(None)
    box.servers({"a": listed("x", "y")}, "~/dotfiles/gemini.json")
    own = box.read("~/dotfiles/gemini.json")
    link(box, SETTINGS, box.path("~/dotfiles/gemini.json"))
    box.profile("none", "")
    box.run("use", "none", status=0)
    assert box.read("~/dotfiles/gemini.json") != own
    box.run("use", "--off", status=0)
    assert (box.path(SETTINGS).is_symlink(), box.read()) == (True, own)


def test_a_file_that_is_not_a_lock_is_not_replaced_as_damaged(box):
    box.write(USER, {})
    box.write("mcpbudget.lock", "my notes\n")
    assert "not a lock" in box.run("probe", "--lock", status=2).err
    assert box.read("mcpbudget.lock") == "my notes\n"


def test_only_what_we_made_is_deleted(box):
    box.servers({"a": listed("x")})
    box.profile("none", "")
    names = ["policy-mine.toml", "policy-0123456789ab.toml", ".notes.tmp"]
    names += [f"backups/settings-{number}.json" for number in range(7)]
    names += [f"backups/settings-999999999999999999{number}.json" for number in range(7)]
    planted = [box.write(f".gemini/.mcpbudget/{name}", "mine") for name in names]
    box.run("use", "none", status=0)
    box.run("use", "--off", status=0)
    assert [path for path in planted if not path.exists()] == []
    assert len(list(box.path(".gemini/.mcpbudget/backups").iterdir())) == 15
