"""Gets the tools of the servers in catalogs.toml from their pinned packages.

catalogs.py install FOLDER   installs the packages, without running their install scripts
catalogs.py probe FOLDER     writes FOLDER/SERVER.json; run it through tests/offline.py
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from harness import MCPBUDGET, Project

SERVERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
UV = Path(sys.executable).with_name("uv")


def install(server, home):
    """Each server has a folder of its own, since their requirements conflict."""
    if "npm" in server:
        flags = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        packages = server["npm"].split()
        subprocess.run(["npm", "install", *flags, "--prefix", home, *packages], check=True)
        return
    subprocess.run([UV, "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
    flags = ["--quiet", "--no-build", "--python", home]
    subprocess.run([UV, "pip", "install", *flags, server["pypi"]], check=True)


def probe(name, server, home, output):
    program, *arguments = server["command"]
    programs = home / "bin"
    if "npm" in server:
        programs = home / "node_modules" / ".bin"
    entry = {"command": str(programs / program), "args": arguments, "env": server.get("env", {})}
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch), {name: entry})
        command = [MCPBUDGET, "probe", name, "--timeout", "120", "--output", "-"]
        listed = subprocess.check_output(command, cwd=project.work, env=project.env)
    output.write_bytes(listed)


def main():
    if len(sys.argv) != 3 or sys.argv[1] not in ("install", "probe"):
        sys.exit(__doc__)
    folder = Path(os.path.abspath(sys.argv[2]))
    for name, server in SERVERS.items():
        print(sys.argv[1], name, flush=True)
        home = folder / "packages" / name
        if sys.argv[1] == "install":
            install(server, home)
        else:
            probe(name, server, home, folder / f"{name}.json")


if __name__ == "__main__":
    main()
