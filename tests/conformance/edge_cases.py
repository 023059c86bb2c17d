"""Recorded cases for wrong types, rare settings and odd servers."""

from cases import (
    BOTH,
    EXTENSIONS,
    POLICY,
    REPO,
    TRACKER,
    deny,
    extension,
    project,
    repo,
    rules,
    servers,
    text,
)
from workspace import PROJECT, SYSTEM, TRUST, USER, Case, stub

FILES = {"files": stub("write_file", "read_file=ro", "glob", trust=True)}
HEADLESS = ["--headless"]


def listing(name: str, /, **tool: object) -> Case:
    """A server whose second tool has these fields, beside a sound server."""
    tools = [
        {"name": "ok", "inputSchema": {"type": "object"}},
        {"name": "odd", "inputSchema": {"type": "object"}, **tool},
    ]
    entries = {"odd": stub("--catalog", "@ROOT@/tools.json"), "tracker": stub(*TRACKER)}
    return project(name, entries, {"tools.json": {"tools": tools}})


def from_env(name: str, value: str, files: dict | None = None, **env: str) -> Case:
    return project(
        name, {"repo": stub("always", "--from-env", "SETS", env={"SETS": value})}, files, env=env
    )


EDGE_CASES = [
    # Wrong types
    Case("servers-null", {PROJECT: {"mcpServers": None}, USER: servers(BOTH)}),
    Case("servers-as-list", {PROJECT: {"mcpServers": [stub("find")]}}),
    project("entry-null", {**BOTH, "repo": None}),
    project("entry-as-string", {**BOTH, "repo": "npx repo"}),
    project("tools-null", BOTH, tools=None),
    project("tools-as-list", BOTH, tools=["read_file"]),
    project("tools-core-as-string", BOTH, tools={"core": "read_file"}),
    project("tools-exclude-as-string", BOTH, tools={"exclude": "read_file"}),
    project("tools-exclude-empty-name", BOTH, tools={"exclude": [""]}),
    project("mcp-excluded-as-string", BOTH, mcp={"excluded": "repo"}),
    project("mcp-allowed-as-string", BOTH, mcp={"allowed": "repo"}),
    project("mcp-excluded-as-true", BOTH, mcp={"excluded": True}),
    project(
        "policy-paths-as-string",
        BOTH,
        {"work/p.toml": rules(deny(toolName="mcp_repo_*"))},
        policyPaths="p.toml",
    ),
    project("approval-mode-unknown", BOTH, general={"defaultApprovalMode": "careful"}),
    project(
        "trust-as-text",
        {"repo": stub(*REPO, trust="false"), "tracker": stub(*TRACKER, trust="TRUE")},
        args=HEADLESS,
    ),
    repo("include-with-number", includeTools=["search_code", 5, "read_file"]),
    repo("include-as-empty-string", includeTools=""),
    repo("exclude-as-true", excludeTools=True),
    repo("timeout-as-text", timeout="20000"),
    from_env("env-as-number", 5),
    text("text-open-comment", '{"mcpServers": {"repo": <repo>}} /* never closed'),
    text("text-root-is-list", "[]"),
    # Trust and modes
    project("trust-file-broken", BOTH, {TRUST: "{"}),
    project("trust-level-unknown", BOTH, {TRUST: {"@ROOT@/work": "YES"}}),
    project(
        "untrusted-ignores-plan",
        BOTH,
        {TRUST: {"@ROOT@/work": "DO_NOT_TRUST"}},
        args=["--approval-mode", "plan"],
    ),
    project(
        "yolo-disabled", BOTH, args=["--approval-mode", "yolo"], security={"disableYoloMode": True}
    ),
    project(
        "plan-disabled",
        BOTH,
        args=["--approval-mode", "plan"],
        general={"plan": {"enabled": False}},
    ),
    project("headless-plan", BOTH, args=[*HEADLESS, "--approval-mode", "plan"]),
    project("headless-auto-edit", BOTH, args=[*HEADLESS, "--approval-mode", "auto_edit"]),
    project("headless-hides-builtin-namesakes", FILES, args=HEADLESS),
    project("headless-auto-allow", BOTH, args=HEADLESS, mcp={"autoAllowInHeadless": True}),
    project(
        "headless-tools-allowed",
        BOTH,
        args=HEADLESS,
        tools={
            "allowed": ["mcp_repo_read_file", "run_shell_command(git)"],
            "confirmationRequired": ["mcp_tracker_get_issue"],
        },
    ),
    project("headless-extension-trust-ignored", {}, extension("kit", FILES), args=HEADLESS),
    # Built-in tools
    project(
        "builtin-switches",
        BOTH,
        general={"topicUpdateNarration": False},
        experimental={"taskTracker": True},
    ),
    project("builtin-older-model", BOTH, model={"name": "gemini-2.5-pro"}),
    project(
        "builtin-skills-off", BOTH, skills={"enabled": False}, experimental={"enableAgents": False}
    ),
    project(
        "builtin-class-names",
        BOTH,
        tools={"exclude": ["ShellTool", "search_file_content", "WebFetchTool"]},
    ),
    project(
        "tools-core-patterns",
        FILES,
        tools={"core": ["run_shell_command(ls)", "GlobTool", "activate_skill", "mcp_files_*"]},
    ),
    project(
        "tools-core-in-plan-mode", BOTH, args=["--approval-mode", "plan"], tools={"core": ["glob"]}
    ),
    project(
        "tools-core-and-allowed",
        BOTH,
        tools={"core": [], "allowed": ["activate_skill", "mcp_repo_read_file"]},
    ),
    project("resources-of-filtered-server", {"repo": stub(*REPO, "--resources", includeTools=[])}),
    # Policies
    project(
        "policy-bad-rule-loses-file",
        BOTH,
        {POLICY: rules(deny(toolName="mcp_repo_*"), deny(toolName="glob", priority=1000))},
    ),
    project("policy-with-bom", BOTH, {POLICY: "\ufeff" + rules(deny(toolName="mcp_repo_*"))}),
    project(
        "policy-for-subagent", BOTH, {POLICY: rules(deny(toolName="mcp_repo_*", subagent="helper"))}
    ),
    project("policy-bare-name", FILES, {POLICY: rules(deny(toolName="glob"))}),
    project("policy-empty-tool-name", BOTH, {POLICY: rules(deny(toolName=""))}),
    project(
        "policy-tie",
        BOTH,
        {
            POLICY: rules(
                {"decision": "allow", "toolName": "mcp_repo_read_file"}, deny(toolName="mcp_*")
            )
        },
    ),
    project(
        "policy-admin-path",
        BOTH,
        {
            "work/admin.toml": rules(
                {"decision": "allow", "toolName": "mcp_repo_read_file", "priority": 1}
            ),
            POLICY: rules(deny(toolName="mcp_*", priority=999)),
        },
        adminPolicyPaths=["admin.toml"],
    ),
    project(
        "policy-paths-add-up",
        BOTH,
        {
            USER: {"policyPaths": ["~/mine.toml"]},
            "home/mine.toml": rules(deny(toolName="mcp_repo_*")),
            "work/p.toml": rules(deny(toolName="mcp_tracker_get_issue")),
        },
        policyPaths=["p.toml"],
    ),
    # Extensions
    project(
        "extension-without-version",
        {},
        {f"{EXTENSIONS}/kit/gemini-extension.json": {"name": "kit", "mcpServers": BOTH}},
    ),
    project(
        "extension-with-comment",
        {},
        {
            f"{EXTENSIONS}/kit/gemini-extension.json": (
                '// x\n{"name": "kit", "version": "1", "excludeTools": ["glob"]}'
            )
        },
    ),
    project(
        "extensions-share-a-server",
        {},
        {**extension("one", {"repo": stub("a")}), **extension("two", {"repo": stub("b")})},
    ),
    project(
        "extension-disabled-but-named",
        {"repo": {"includeTools": ["read_file"]}},
        extension("kit", BOTH),
        args=["--extensions", "none"],
    ),
    project(
        "extension-settings",
        {},
        {
            **extension(
                "kit",
                {"kit": stub("always", "--from-env", "KIT_KEY")},
                settings=[{"name": "key", "envVar": "KIT_KEY"}],
            ),
            f"{EXTENSIONS}/kit/.env": "KIT_KEY=alpha\n",
        },
    ),
    project(
        "extension-not-on-allow-list",
        {},
        extension("kit", BOTH),
        security={"allowedExtensions": ["corp"]},
    ),
    project(
        "env-of-other-types",
        {
            name: stub("a", env={"VALUE": value})
            for name, value in {
                "number": 3000,
                "zero": 0,
                "yes": True,
                "no": False,
                "null": None,
                "list": [],
            }.items()
        },
    ),
    project(
        "timeout-not-positive",
        {"zero": stub("a", timeout=0), "minus": stub("a", timeout=-1), "fine": stub("a")},
    ),
    # Variables
    from_env("variable-unset-in-env", "a${MISSING}b"),
    from_env("variable-empty-takes-default", "${EMPTY:-alpha}", EMPTY=""),
    from_env(
        "dotenv-syntax",
        "$A,$B,$C,$D",
        {"work/.env": "export A='one'\r\nB: two\nC=three#x\nD=\"four\" # y\n"},
    ),
    from_env("dotenv-in-home", "$A", {"home/.gemini/.env": "A=one\n"}),
    project(
        "variable-under-github",
        {"repo": stub("always", "--from-env", "SETS")},
        env={"SETS": "alpha", "GITHUB_SHA": "1"},
    ),
    project(
        "variable-blocked-in-env",
        {"repo": stub("always", "--from-env", "CLASSPATH", env={"CLASSPATH": "alpha"})},
    ),
    project(
        "system-server-in-open-folder",
        BOTH,
        {SYSTEM: servers({"repo": {"command": "sh", "args": ["/tmp/"]}})},
    ),
    # Tool lists
    listing("tool-hint-as-text", annotations={"readOnlyHint": "true"}),
    listing("tool-description-null", description=None),
    listing("tool-property-true", inputSchema={"type": "object", "properties": {"x": True}}),
    listing("tool-output-is-list", outputSchema={"type": "array"}),
    listing("tool-without-name", name=""),
    listing(
        "tool-sizes",
        description="é 🔍 \u2028 \x07",
        inputSchema={
            "type": "object",
            "properties": {
                "wait_for_previous": {"type": "string"},
                "n": {"enum": [1.0, 1e21, 1e-7, 0.00001, 2**63, 1.5e300]},
                "m": {"type": ["null", "integer"], "nullable": False},
            },
        },
    ),
]
