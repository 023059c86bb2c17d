"""Records some cases from earlier releases of Gemini CLI, in releases_recorded.json.

`make record-releases` installs them and runs this. It needs Linux and root.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from record import record
from workspace import HERE

RECORDED = HERE / "releases_recorded.json"
RELEASES = ("0.40.1", "0.51.0", "0.61.0")
NAMES = """
    no-filter include exclude-beats-include name-odd-characters name-63-and-64 tool-sizes
    project-replaces-user-entry mcp-allowed-intersects mcp-allowed-disjoint mcp-excluded-adds-up
    flag-allowed-names-vs-excluded extension-narrowed-by-project extension-policy
    tools-exclude-bare-name tools-core-hides-mcp policy-loses-to-trust policy-tie policy-patterns
    policy-allow-with-lookahead policy-command-keys plan-mode headless headless-yolo
    headless-auto-allow headless-mcp-allowed-approves undecided-folder-headless builtin-switches
    server-offers-resources variable-blocked-in-env secret-variable-not-inherited
""".split()


def main():
    path = os.environ["PATH"]
    lines = []
    for release in RELEASES:
        installed = HERE.parents[1] / ".tools" / "releases" / release / "node_modules" / ".bin"
        os.environ["PATH"] = f"{installed}{os.pathsep}{path}"
        with ThreadPoolExecutor(2) as pool:
            for name, recording in zip(NAMES, pool.map(record, NAMES), strict=True):
                lines.append(f"{json.dumps(f'{release} {name}')}: {json.dumps(recording)}")
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
