"""Recorded cases for how Gemini CLI starts: trust, `.env`, older keys, extensions and policies."""

from cases import BOTH, EXTENSIONS, POLICY, REPO, TRACKER, deny, extension, project, rules, servers
from workspace import TRUST, USER, Case, stub

HEADLESS = ["--headless"]
SKIP_TRUST = ["--skip-trust"]
DOTENV = "work/.gemini/.env"
FROM_ENV = stub("always", "--from-env", "SETS")
SETTING = [{"name": "Sets", "description": "d", "envVar": "SETS"}]
TRUSTED_REPO = {"repo": stub(*REPO, trust=True)}
OWN_SERVERS = {USER: servers({"wiki": stub("page", trust=True), "repo": stub("mine", trust=True)})}
UNDECIDED = {TRUST: {}, **OWN_SERVERS}
UNTRUSTED = {TRUST: {"@ROOT@/work": "DO_NOT_TRUST"}, **OWN_SERVERS}
NO_TRUST_CHECK = {USER: {"security": {"folderTrust": {"enabled": False}}}}


def allow(tool: str, **conditions: object) -> dict:
    return {"decision": "allow", "mcpName": "repo", "toolName": tool, **conditions}


def sets(value: str) -> dict:
    """A server with a tool for each name in the value that it receives."""
    return {**FROM_ENV, "env": {"SETS": value}}


def allowed_by_patterns(name: str, *patterns: str) -> Case:
    """A headless run, which sends the tool `tN` only if the rule with pattern N is loaded."""
    tools = [f"t{index}" for index in range(len(patterns))]
    tables = []
    for tool, pattern in zip(tools, patterns, strict=True):
        tables.append(allow(tool, argsPattern=pattern))
    return project(name, {"repo": stub(*tools)}, {POLICY: rules(*tables)}, args=HEADLESS)


def installed_from(name: str, source: str) -> dict:
    record = {"type": "git", "source": source}
    return {
        **extension(name, {name: stub("find")}),
        f"{EXTENSIONS}/{name}/.gemini-extension-install.json": record,
    }


SAVED = {"home/.gemini/policies/auto-saved.toml": rules(allow("read_file", priority=950))}

# Gemini CLI does not start in these, for lack of trust.
REFUSED_CASES = [
    project("undecided-folder-headless", TRUSTED_REPO, UNDECIDED, args=HEADLESS),
    project("untrusted-folder-headless", TRUSTED_REPO, UNTRUSTED, args=HEADLESS),
    project(
        "dotenv-cannot-trust-headless",
        TRUSTED_REPO,
        {**UNDECIDED, DOTENV: "GEMINI_CLI_TRUST_WORKSPACE=true\n"},
        args=HEADLESS,
    ),
    project(
        "project-switches-trust-check-on",
        TRUSTED_REPO,
        {TRUST: {}, **NO_TRUST_CHECK},
        args=HEADLESS,
        security={"folderTrust": {"enabled": True}},
    ),
]

STARTUP_CASES = [
    *REFUSED_CASES,
    # Trust
    project("trust-from-dotenv-false", BOTH, {DOTENV: "GEMINI_CLI_TRUST_WORKSPACE=false\n"}),
    project("skip-trust-headless", TRUSTED_REPO, UNDECIDED, args=[*HEADLESS, *SKIP_TRUST]),
    project("skip-trust-interactive", BOTH, UNDECIDED, args=SKIP_TRUST, tools={"core": []}),
    project(
        "skip-trust-untrusted-yolo",
        BOTH,
        UNTRUSTED,
        args=[*SKIP_TRUST, "--approval-mode", "yolo"],
    ),
    project(
        "skip-trust-loads-dotenv-late",
        {},
        {
            TRUST: {},
            USER: servers({"in-args": stub("${SETS:-unset}"), "inherits": FROM_ENV}),
            DOTENV: "SETS=alpha\n",
        },
        args=SKIP_TRUST,
    ),
    project(
        "restricted-mode-without-trust-check",
        TRUSTED_REPO,
        NO_TRUST_CHECK,
        env={"GEMINI_RESTRICTED_MODE": "true"},
        args=HEADLESS,
    ),
    # Settings and built-in tools
    project("experimental-plan-false", BOTH, experimental={"plan": False}),
    project("model-auto-2-5", BOTH, model={"name": "auto-gemini-2.5"}),
    project("model-as-list", {}, model={"name": ["pro", " gemini-2.5-pro "]}),
    project(
        "older-mode-key-in-stronger-file",
        BOTH,
        {USER: {"general": {"defaultApprovalMode": "auto_edit"}}},
        tools={"approvalMode": "plan"},
    ),
    project(
        "null-section-drops-weaker-values",
        BOTH,
        {USER: {"mcp": {"allowed": ["repo"]}}},
        args=HEADLESS,
        mcp=None,
    ),
    project("security-null", BOTH, security=None),
    project("advanced-null", BOTH, advanced=None),
    project(
        "tools-exclude-string-joins-list",
        BOTH,
        {USER: {"tools": {"exclude": ["glob"]}}},
        tools={"exclude": "read_file"},
    ),
    project("shell-allowed-without-command", {}, tools={"allowed": ["run_shell_command()"]}),
    project(
        "confirmation-by-class-name",
        {},
        args=HEADLESS,
        tools={"confirmationRequired": ["ShellTool"]},
    ),
    # Policies
    project("auto-saved-headless", BOTH, SAVED, args=HEADLESS),
    project(
        "auto-saved-disabled-headless",
        BOTH,
        SAVED,
        args=HEADLESS,
        security={"disableAlwaysAllow": True},
    ),
    project(
        "policy-allow-with-lookahead",
        BOTH,
        {POLICY: rules(allow("*", argsPattern="^(?!.*main)"))},
        args=HEADLESS,
    ),
    allowed_by_patterns(
        "policy-patterns",
        r'"path":"\pL+\z',
        r"(a)\1",
        r"(?:ab)+",
        r"(ab)+",
        r"(a+)+",
        r".{0,1000}",
        r".{0,900}",
        r"a{1001}",
        r"\u0041",
        r"[[:alpha:]]\Q(\E",
        r"(?<name>a)(?i)b",
        r"a*+",
        "a" * 2049,
    ),
    project(
        "policy-command-keys",
        {"repo": stub("no_prefix", "bad_regex", "prefix_wins")},
        {
            POLICY: rules(
                allow("no_prefix", commandPrefix=[]),
                allow("bad_regex", commandRegex="git (?=push)"),
                allow("prefix_wins", commandPrefix="git", argsPattern="("),
            )
        },
        args=HEADLESS,
    ),
    project(
        "extension-policy-in-yolo",
        {**TRUSTED_REPO, "tracker": stub(*TRACKER)},
        {
            **extension("kit", {}),
            f"{EXTENSIONS}/kit/policies/p.toml": rules(deny(toolName="mcp_*", priority=999)),
        },
        args=["--approval-mode", "yolo"],
    ),
    # Extensions
    project(
        "extension-folder-named-otherwise",
        {},
        {
            f"{EXTENSIONS}/kit-main/gemini-extension.json": {
                "name": "kit",
                "version": "1",
                "settings": SETTING,
                "mcpServers": {"kit": FROM_ENV},
            },
            f"{EXTENSIONS}/kit-main/.env": "SETS=alpha\n",
        },
    ),
    project(
        "extension-config-off",
        {},
        {
            **extension("kit", {"kit": FROM_ENV}, settings=SETTING),
            f"{EXTENSIONS}/kit/.env": "SETS=alpha\n",
        },
        experimental={"extensionConfig": False},
    ),
    project(
        "extension-enablement-one-bad-entry",
        {},
        {
            **extension("kit", BOTH),
            f"{EXTENSIONS}/extension-enablement.json": {
                "kit": {"overrides": ["!@ROOT@/*"]},
                "other": {"enabled": False},
            },
        },
    ),
    project(
        "extension-source-read-as-path",
        {},
        {
            **installed_from("anchored", "https://example.com/one/kit"),
            **installed_from("loose", "https://example.com/two/kit"),
        },
        security={"allowedExtensions": ["^https://example.com/one/", "example.com/two/"]},
    ),
    project(
        "extension-oddities",
        {},
        {
            **extension(
                "kit",
                {
                    "loader": stub("always", "--from-env", "CLASSPATH"),
                    "bare": stub("$pathSeparator", "a${pathSeparator}b"),
                },
                settings=[{"name": "Path", "description": "d", "envVar": "CLASSPATH"}],
            ),
            f"{EXTENSIONS}/kit/.env": "CLASSPATH=alpha\n",
            f"{EXTENSIONS}/kit.lock/gemini-extension.json": {"name": "kit", "version": "1"},
        },
    ),
    # Variables
    project(
        "env-second-expansion",
        {
            "no-colon": sets("${UNSET-alpha}"),
            "holds-dollar": sets("$PASS"),
            "escaped": sets("ab\\$cd"),
        },
        env={"PASS": "ab$cd"},
    ),
    project(
        "env-second-expansion-operators",
        {
            "if-set": sets("${ONE:+yes},${UNSET+no}x"),
            "digit": sets("a$1b"),
            "chain": sets("$OUTER"),
            "dollars": sets("${DOLLARS-none}"),
            "itself": sets("$SELF"),
        },
        env={"ONE": "1", "OUTER": "$INNER", "INNER": "x${ONE}", "DOLLARS": "a$$", "SELF": "s$SELF"},
    ),
    project(
        "dotenv-moves-home",
        BOTH,
        {
            DOTENV: "GEMINI_CLI_HOME=@ROOT@/other\n",
            "other/.gemini/mcp-server-enablement.json": {"tracker": {"enabled": False}},
        },
    ),
    project(
        "dotenv-moves-policies-not-settings",
        BOTH,
        {
            USER: servers({"wiki": stub("page")}),
            POLICY: rules(deny(toolName="mcp_tracker_*")),
            DOTENV: "GEMINI_CLI_HOME=@ROOT@/other\n",
            "other/.gemini/policies/p.toml": rules(deny(toolName="mcp_repo_*")),
            "other/.gemini/extensions/kit/gemini-extension.json": {
                "name": "kit",
                "version": "1",
                "mcpServers": {"kit": stub("find")},
            },
        },
    ),
]
