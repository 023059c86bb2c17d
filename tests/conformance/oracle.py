"""What Gemini CLI does with one call, worked out from a case's files without mcpbudget's model.

It knows only the settings that closure_cases.py writes. The recordings keep it honest.
"""

import re
import tomllib
from dataclasses import dataclass

from workspace import PROJECT, USER

from mcpbudget.gemini.names import sent_name

MANIFEST = "home/.gemini/extensions/kit/gemini-extension.json"
EXTENSION_POLICY = "home/.gemini/extensions/kit/policies/rules.toml"
USER_POLICY = "home/.gemini/policies/rules.toml"

NOT_PLAN = ["default", "autoEdit", "yolo"]
READ_ONLY = {"readOnlyHint": True}
SHIPPED = [
    {"toolName": "*", "decision": "allow", "strength": 1998, "modes": ["yolo"]},
    {"toolName": "*", "decision": "deny", "strength": 1040, "modes": ["plan"]},
    {
        "toolName": "mcp_*",
        "decision": "ask_user",
        "strength": 1050,
        "modes": ["plan"],
        "interactive": True,
        "toolAnnotations": READ_ONLY,
    },
]


@dataclass(frozen=True)
class Session:
    mode: str
    client: str  # "terminal", "editor" or "headless"


class Oracle:
    """`files` are by their path in the case. Settings are values, and policies are text."""

    def __init__(self, files, flags=()):
        self.files = files
        user, project = files[USER], files[PROJECT]
        self.in_settings = user["mcpServers"] | project["mcpServers"]
        self.servers = dict(self.in_settings)
        for name, entry in files[MANIFEST]["mcpServers"].items():
            self.servers[name] = entry | self.in_settings.get(name, {})
        self.tools = user["tools"]
        self.auto_allow = user["mcp"].get("autoAllowInHeadless")
        self.excluded = project.get("mcp", {}).get("excluded", [])
        self.allowed = _values(flags, "--allowed-mcp-server-names") or user["mcp"].get("allowed")

        paths = user.get("policyPaths", []) + project.get("policyPaths", [])
        rules = self._read(user["adminPolicyPaths"], 5000)
        rules += self._read(_values(flags, "--policy") or paths or [USER_POLICY], 4000)
        for rule in self._read([EXTENSION_POLICY], 2000):
            if rule["decision"] != "allow" and "yolo" not in rule.get("modes", ()):
                rules.append(rule)
        rules += [*SHIPPED, *self._rules_of_settings()]
        if user["security"].get("disableAlwaysAllow"):
            rules = [rule for rule in rules if rule["strength"] % 1000 != 950]
        self.rules = sorted(rules, key=lambda rule: -rule["strength"])
        self._named = {}

    def starts(self, server):
        return server not in self.excluded and (not self.allowed or server in self.allowed)

    def is_sent(self, server, tool, session):
        """`tool` is as the stub takes it: NAME, or NAME=ro."""
        bare = tool.removesuffix("=ro")
        if not self.starts(server) or bare not in self.servers[server].get("includeTools", [bare]):
            return False
        if sent_name(server, bare) in self.tools.get("exclude", ()):
            return False
        for rule in self._matching(server, server, tool, session, None):
            if rule["decision"] != "deny" or "argsPattern" not in rule:
                return rule["decision"] != "deny"
        return session.client != "headless"

    def outcome(self, server, tool, session, word, subagent=None):
        """Whether the tool is hidden, or a call with this word as argument runs, asks or fails."""
        if not self.is_sent(server, tool, session):
            return "hidden"
        decision = "ask_user"
        if session.client == "editor" and not subagent:
            # An editor's call is first judged as if the server's name were a tool's.
            seen_as = re.sub(r"[^\w.:-]", "_", "mcp_" + server.removeprefix("mcp_"))
            decision = _decide(self._matching(seen_as, server, tool, session, None), word)
        if decision == "ask_user":
            decision = _decide(self._matching(server, server, tool, session, subagent), word)
        if decision == "allow":
            return "runs"
        if decision == "deny" or session.client == "headless":
            return "fails"
        return "runs" if self.servers[server].get("trust") else "asks"

    def _matching(self, seen_as, server, tool, session, subagent):
        if (seen_as, server, tool) not in self._named:
            name = sent_name(server, tool.removesuffix("=ro"))
            named = [rule for rule in self.rules if _names(rule, seen_as, name)]
            self._named[seen_as, server, tool] = named
        interactive = session.client != "headless"
        for rule in self._named[seen_as, server, tool]:
            if (
                session.mode in rule.get("modes", [session.mode])
                and rule.get("interactive", interactive) == interactive
                and rule.get("subagent", subagent) == subagent
                and ("toolAnnotations" not in rule or tool.endswith("=ro"))
            ):
                yield rule

    def _read(self, paths, tier):
        rules = []
        for written in paths:
            path = written.replace("@ROOT@/", "").replace("~", "home")
            if path.startswith(".gemini"):
                path = f"work/{path}"
            if not path.endswith(".toml"):
                path += "/rules.toml"
            for table in tomllib.loads(self.files[path]).get("rule", ()):
                names = table["toolName"]
                for name in [names] if isinstance(names, str) else names:
                    rule = table | {"toolName": name, "strength": tier + table["priority"]}
                    if "mcpName" in table:
                        rule["toolName"] = f"mcp_{table['mcpName']}_{name}".replace("*_*", "*")
                    rules.append(rule)
        return rules

    def _rules_of_settings(self):
        def rule(name, decision, strength, **conditions):
            return {"toolName": name, "decision": decision, "strength": strength, **conditions}

        for name in self.tools.get("exclude", ()):
            yield rule(name, "deny", 4400)
        for name in self.tools.get("confirmationRequired", ()):
            yield rule(name, "ask_user", 4350)
        for name in self.tools.get("allowed", ()):
            yield rule(name, "allow", 4300)
        if "core" in self.tools:
            for name in self.tools["core"]:
                yield rule(name, "allow", 4250, modes=NOT_PLAN)
            yield rule("*", "deny", 4240, modes=NOT_PLAN)
        for server, entry in self.in_settings.items():
            if entry.get("trust"):
                yield rule(f"mcp_{server}_*", "allow", 4200, modes=NOT_PLAN)
            if self.auto_allow:
                yield rule(f"mcp_{server}_*", "allow", 4100, modes=NOT_PLAN, interactive=False)
        for server in self.allowed or ():
            yield rule(f"mcp_{server}_*", "allow", 4100, modes=NOT_PLAN)


def _values(flags, flag):
    return [word.removeprefix(f"{flag}=") for word in flags if word.startswith(f"{flag}=")]


def _names(rule, server, name):
    if rule.get("mcpName", "*") not in ("*", server):
        return False
    prefix = f"mcp_{server}_"
    if rule["toolName"] == f"{prefix}*":
        return name.startswith(prefix)
    return rule["toolName"] in ("*", "mcp_*", name, prefix + name)


def _decide(rules, word):
    for rule in rules:
        if rule.get("argsPattern", "") in word:
            return rule["decision"]
    return "ask_user"
