"""Runs `trial` against a small real model. It shows the plumbing, and measures nothing of Gemini.

run.py LLAMA_SERVER MODEL.gguf [OPTIONS OF TRIAL]
"""

import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from harness import MCPBUDGET, Project  # noqa: E402

SERVERS = {
    "git": {"command": str(Path(sys.executable).with_name("mcp-server-git"))},
    "time": {"command": str(Path(sys.executable).with_name("mcp-server-time"))},
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_loaded(url, server):
    while server.poll() is None:
        try:
            urlopen(f"{url}/health").close()
        except OSError:
            time.sleep(0.5)
        else:
            return
    sys.exit("llama-server ended before it had loaded the model.")


def main():
    program, model, *options = sys.argv[1:]
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "--model", model, "--port", str(port), "--parallel", "1", "--temp", "0"]
    command += ["--ctx-size", "8192", "--jinja", "--chat-template-file", HERE / "template.jinja"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until_loaded(url, server)
        with TemporaryDirectory() as folder:
            project = Project(Path(folder).resolve(), SERVERS)
            project.seconds(MCPBUDGET, "probe")
            trial = [MCPBUDGET, "trial", HERE / "cases.toml", "--sizes", "2,6", "--yes"]
            trial += ["--api", "openai", "--base-url", f"{url}/v1", "--model", Path(model).stem]
            trial += ["--max-output-tokens", "80", *options]
            return subprocess.call(trial, cwd=project.work, env=project.env)
    finally:
        server.kill()


if __name__ == "__main__":
    sys.exit(main())
