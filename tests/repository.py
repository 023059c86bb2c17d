"""Real git, in a sandbox's project."""

import subprocess

CONFIG = ("user.name=Test", "user.email=test@example.invalid", "core.autocrlf=false")


def git(box, *args):
    command = ["git"]
    for setting in CONFIG:
        command += ["-c", setting]
    env = {**box.env, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run([*command, *args], cwd=box.work, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_all(box):
    git(box, "add", "--all")
    git(box, "commit", "--allow-empty", "--message", "Change")


def start_repository(box):
    git(box, "init")
    commit_all(box)
