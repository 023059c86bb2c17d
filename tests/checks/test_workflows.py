"""Workflows that run Gemini CLI, and the manifests of extensions."""

import json
import textwrap

import pytest
from jsonschema import validate
from support import REPO, SECRET, SETTINGS, TRACKER, USER, listed, stub

import mcpbudget
from mcpbudget.syntax.schema import load_schema

WORKFLOW = ".github/workflows/review.yml"
MANIFEST = "kit/gemini-extension.json"
HEAD = 'on: push\nenv:\n  GEMINI_CLI_TRUST_WORKSPACE: "true"\njobs:\n'
USES = "      - uses: google-github-actions/run-gemini-cli@v0\n"
FORGE = '{"mcpServers": {"forge": {"command": "forge-server"}}}'


def block(settings):
    if not isinstance(settings, str):
        settings = json.dumps(settings, indent=2)
    return "|-\n" + textwrap.indent(settings, " " * 12)


def step(scalar):
    return f"{USES}        with:\n          settings: {scalar}\n          prompt: review\n"


def job(name, *steps):
    return f"  {name}:\n    steps:\n{''.join(steps)}"


def workflow(*settings):
    return HEAD + job("review", *[step(block(one)) for one in settings])


def servers(**entries):
    return {"mcpServers": entries}


def text_at(text, finding, length):
    return text.split("\n")[finding["line"] - 1][finding["column"] - 1 :][:length]


def test_a_step_runs_headless_and_yolo_in_the_place_of_the_projects_settings(box):
    box.servers({"own": listed("a")})
    box.servers({"mine": listed("b")}, USER)
    box.write(WORKFLOW, workflow(servers(forge=listed("push"))))
    done = box.check(box.path(WORKFLOW), status=0, cwd=box.root)
    assert (done.loaded, done.rules) == (["mcp_forge_push"], [])
    assert "run_shell_command" in done.json["builtin_tools"]
    assert "ask_user" not in done.json["builtin_tools"]
    validate(done.json, load_schema("report"))


@pytest.mark.parametrize("inputs", ["", "        with: {settings: ''}\n"])
def test_a_step_without_settings_has_the_repositorys(box, inputs):
    box.servers({"own": listed("a")})
    box.write(WORKFLOW, HEAD + job("review", USES + inputs))
    assert box.check(WORKFLOW, status=0).loaded == ["mcp_own_a"]


STYLES = [
    block(FORGE),
    block(FORGE.replace(" {", "\n\n  {")).replace("|-", "&shared !!str |+ # {"),
    block(FORGE.replace(" {", "\n{")).replace("|-", ">"),
    block(FORGE).replace("|-", "|2"),
    f"'{FORGE}'",
    """'{"ui": {"theme": "it''s é😀"},\n             """ + FORGE[1:] + "'",
    json.dumps(FORGE.replace(" {", "\n\t{")),
    '"\\x7b\\u0020\\\n            \\ ' + json.dumps(FORGE)[2:],
    "/**/" + FORGE.replace(": ", ":"),
    block('{"telemetry": {"enabled": ${{ vars.A != \'}}"\' }}}, ' + FORGE[1:]),
    block('{"model": {"name": "a-${{ vars.B || \'"\' }}"}, // ${{ x }}\n' + FORGE[1:]),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("scalar", STYLES)
def test_findings_point_into_the_yaml(box, scalar, newline):
    text = HEAD + job("review", step(scalar))
    box.write(WORKFLOW, text.replace("\n", newline))
    [finding] = box.check(WORKFLOW, "--isolated", status=1).json["findings"]
    assert (finding["rule"], finding["file"]) == ("unknown-tool-count", WORKFLOW)
    assert text_at(text, finding, 7) in ('"forge"', '\\"forge')


def test_every_format_has_the_same_place(box, snapshot):
    box.write(WORKFLOW, workflow(FORGE))

    def report(format):
        return box.run("check", WORKFLOW, "--format", format, status=1).out

    snapshot("workflow", report("text"))
    assert f"file={WORKFLOW},line=10,col=29," in report("github")
    assert f"{WORKFLOW}:10:29" in report("markdown")
    [result] = json.loads(report("sarif"))["runs"][0]["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 10, "startColumn": 29, "endLine": 10, "endColumn": 36}


def test_each_step_has_its_own_annotation(box):
    box.write(WORKFLOW, workflow(FORGE, FORGE))
    assert box.run("check", WORKFLOW, "--format", "github").out.count("::error") == 2


@pytest.mark.parametrize("shared", ["${{ env.SETTINGS }}", "*settings"])
def test_settings_that_are_written_elsewhere_in_the_file(box, shared):
    head = HEAD.replace("env:\n", f"env:\n  SETTINGS: &settings '{FORGE}'\n")
    box.write(WORKFLOW, head + job("one", step(shared)) + job("two", step(shared)))
    report = box.check(WORKFLOW, status=1).json
    assert [finding["line"] for finding in report["findings"]] == [3]
    assert [one["step"] for one in report["steps"]] == [
        f"{WORKFLOW}, job one",
        f"{WORKFLOW}, job two",
    ]


def test_the_workflows_variables_are_filled_in(box):
    settings = '{"mcpServers": {"a": {"command": "x", "includeTools": [${{ env.ONE }}, "$TWO"]}}}'
    box.write(WORKFLOW, workflow(settings).replace("env:\n", "env:\n  ONE: '\"b\"'\n  TWO: c\n"))
    done = box.check(WORKFLOW, status=0)
    assert [tool["loaded"] for tool in done.json["tools"]] == [True, True]
    assert done.rules == []


@pytest.mark.parametrize(
    "settings",
    [
        "${{ vars.SETTINGS }}",
        '{"mcpServers": ${{ steps.a.outputs.servers }}}',
        '{"mcpServers": {"${{ matrix.name }}": {"command": "x"}}}',
        '{"mcpServers": {"a": {"command": "x", "includeTools": ${{ vars.TOOLS }}}}}',
        '{"mcpServers": {"a": {"command": "x", "includeTools": ["${{ inputs.tool }}"]}}}',
        '{"mcp": {"excluded": ["$FROM_AN_EARLIER_STEP"]}}',
        '{"ui": {} ${{ vars.MORE }}}',
        '{${{ vars.MORE }} "ui": {}}',
    ],
)
def test_settings_that_cannot_be_known(box, settings):
    text = workflow(settings)
    box.write(WORKFLOW, text)
    done = box.check(WORKFLOW, status=0, env={"TOOLS": "a", "SETTINGS": "{}"})
    assert (done.rules, done.json["totals"]["exact"]) == (["unknown-settings"], False)
    assert "$" in text_at(text, done.json["findings"][0], 2)
    box.check(WORKFLOW, "--strict", status=1)


def test_expressions_that_decide_nothing_are_no_problem(box):
    entry = (
        '"command": "x", "includeTools": ["a"], "timeout": ${{ vars.WAIT }}, '
        '"env": {"API_TOKEN": "${{ secrets.TOKEN }}", "B": ${{ toJSON(vars.B) }}, "C": "$C"}'
    )
    box.write(WORKFLOW, workflow('{"mcpServers": {"forge": {' + entry + "}}}"))
    done = box.check(WORKFLOW, status=0)
    assert (done.rules, done.loaded) == ([], ["mcp_forge_a"])


def test_a_step_is_not_told_to_ask_for_confirmation(box):
    box.write(WORKFLOW, workflow({**servers(forge=listed("a")), "tools": {"core": ["read_file"]}}))
    [finding] = box.check(WORKFLOW, status=1).json["findings"]
    assert finding["fix"].startswith('add "mcp_forge_a" to tools.core;')
    box.edit('"read_file"', '"read_file", "mcp_forge_a"', WORKFLOW)
    assert box.check(WORKFLOW, status=0).loaded == ["mcp_forge_a"]


def test_extensions_make_the_count_inexact(box):
    box.write(WORKFLOW, workflow({}) + "          extensions: '[\"kit\"]'\n")
    done = box.check(WORKFLOW, status=0)
    assert (done.rules, done.json["totals"]["exact"]) == (["unknown-settings"], False)


def test_a_step_that_does_not_trust_its_folder_gets_a_note(box):
    box.write(WORKFLOW, workflow({}).replace("GEMINI_CLI_TRUST", "GEMINI_TRUST"))
    assert box.check(WORKFLOW, "--strict", status=0).rules == ["untrusted-workflow"]


LEAKY = json.dumps(servers(forge={"env": {"API_TOKEN": SECRET}, "command": "x"}))


@pytest.mark.parametrize(
    "steps",
    [
        step(block(LEAKY)),
        step(json.dumps(LEAKY) + f" # {SECRET}"),
        step(block(LEAKY.replace('"x"', f"\"${{{{ vars.A || '{SECRET}' }}}}\""))),
        step(block(LEAKY.replace('"env"', "env"))),
        step(f"${{{{ vars.A || '{SECRET}' }}}}"),
        f"{USES}        with: {{gemini_api_key: {SECRET}, settings: '{LEAKY}', b: {SECRET}}}\n",
        f"{USES}        with: {{key: {SECRET}, extensions: {SECRET}}}\n",
        f"{USES}        with: *{SECRET}\n",
        f"{USES}        with: {SECRET}: {SECRET}\n",
    ],
)
def test_excerpts_are_masked(box, steps):
    box.write(WORKFLOW, HEAD + job("review", steps))
    text = box.run("check", WORKFLOW).text
    assert f"--> {WORKFLOW}:" in text
    assert SECRET[:6] not in text


@pytest.mark.parametrize("flags", [["--fix"], ["--fix", "--unsafe-fixes"], ["--diff"]])
def test_a_workflow_is_never_fixed(box, flags):
    text = workflow('{"mcp": {"excluded": ["a",]}}')
    box.write(WORKFLOW, text)
    assert "by hand" in box.run("check", WORKFLOW, *flags, status=2).err
    box.run("check", "--workflows", *flags)
    assert box.read(WORKFLOW) == text
    [finding] = box.check(WORKFLOW, status=1).json["findings"]
    assert (finding["fixable"], text_at(text, finding, 2)) == (None, ",]")


def with_aliases(count):
    jobs = "".join(f"  j{number}: *job\n" for number in range(count))
    return f"a: &step {{run: x}}\nb: &job {{steps: [{'*step, ' * count}]}}\njobs:\n{jobs}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a: [", "not valid YAML", id="open"),
        pytest.param(b"a: \xff", "not valid YAML", id="bytes"),
        pytest.param('a: "\\UFFFFFFFF"', "not valid YAML", id="escape"),
        pytest.param("a: " + "[" * 5000, "nested deeper", id="deep"),
        pytest.param(with_aliases(300), "more steps", id="aliases"),
        pytest.param("jobs: &a {b: {steps: [*a, 1, {uses: [x]}]}}", "no step", id="cycle"),
        pytest.param("", "no step", id="empty"),
        pytest.param(HEAD + job("a", step(FORGE)), "is not text", id="mapping"),
    ],
)
def test_bad_workflows(box, text, message):
    box.write(WORKFLOW, text)
    assert message in box.run("check", WORKFLOW, status=2).err


def test_workflows_finds_them_all(box):
    box.servers({"own": listed("a")})
    box.write(WORKFLOW, workflow({}, FORGE))
    box.write(".github/workflows/broken.yaml", USES + "[")
    box.write(".github/workflows/other.yml", "[")
    box.write(".github/actions/ask/action.yml", f"runs:\n    steps:\n{USES}")
    done = box.check("--workflows", "--all-profiles", status=1)
    assert [(one["step"], one["ok"]) for one in done.json["steps"]] == [
        (".github/workflows/broken.yaml", True),
        (f"{WORKFLOW}, job review", True),
        (f"{WORKFLOW}, job review #2", False),
        (".github/actions/ask/action.yml, job runs", True),
    ]
    assert done.rules == ["unknown-settings", "unknown-tool-count", "untrusted-workflow"]
    assert done.loaded == ["mcp_own_a"]
    assert not mcpbudget.check(box.work, isolated=True, workflows=True).ok


def test_a_plain_check_notes_them_without_reading_yaml(box):
    box.write(WORKFLOW, workflow(FORGE))
    done = box.check("--strict", status=0, new_python=True, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.rules == ["unchecked-workflow"]
    assert "mcpbudget.project" in done.err
    assert "yaml" not in done.err
    box.write("mcpbudget.toml", '[rules]\nunchecked-workflow = "off"\n')
    assert box.check().rules == []


def test_a_workflow_cannot_give_consent_for_itself(box):
    box.trust(None)
    box.write(WORKFLOW, workflow(servers(repo=stub(*REPO))))
    assert "nothing was started" in box.run("check", WORKFLOW, "--probe", status=2).err
    assert len(box.check(WORKFLOW, "--probe", "--trust", status=0).loaded) == len(REPO)
    assert box.check(WORKFLOW, status=0).json["totals"]["exact"]
    box.check(WORKFLOW, "--isolated", status=1)


def test_the_lock_holds_each_steps_servers_beside_the_projects(box):
    box.servers({"repo": stub("own")})
    steps = [servers(repo=stub(*REPO)), servers(repo=stub(*TRACKER))]
    box.write(WORKFLOW, workflow(*steps))
    box.run("probe", "--lock", status=0)
    assert "--lock --workflows" in box.run("check", "--isolated", "--workflows", status=1).out
    box.run("probe", "--lock", "--workflows", "--check", status=1)
    box.run("probe", "--lock", "--workflows", status=0)
    report = box.check("--isolated", "--workflows", status=0).json
    totals = [part["totals"] for part in (report, *report["steps"])]
    assert [total["mcp_tools"] for total in totals] == [1, len(REPO), len(TRACKER)]
    assert all(total["exact"] for total in totals)

    # Neither a plain probe, nor settings that cannot be known or read, lose an entry.
    lock = box.read("mcpbudget.lock")
    box.run("probe", "--lock", status=0)
    box.write(WORKFLOW, workflow("${{ vars.SETTINGS }}", "{,}"))
    box.run("probe", "--lock", "--workflows", status=0)
    box.write(WORKFLOW, USES + "[")
    box.run("probe", "--lock", "--workflows", status=2)
    assert box.read("mcpbudget.lock") == lock

    box.write(WORKFLOW, workflow(servers(repo=stub("other"))))
    assert box.check(WORKFLOW, "--isolated", status=1).rules == ["stale-lock"]
    box.run("probe", "--lock", "--workflows", status=0)
    assert "get_issue" not in box.read("mcpbudget.lock")


def test_locking_needs_consent_and_takes_expressions_from_the_shell(box):
    box.trust(None)
    box.write(WORKFLOW, workflow(servers(repo=stub("a", "${{ vars.TOOL }}"))))
    command = ["probe", "--lock", "--workflows"]
    assert "nothing was started" in box.run(*command, status=2).err
    assert not box.path("mcpbudget.lock").exists()
    box.run(*command, "--trust", env={"TOOL": "b"}, status=0)
    assert box.check(WORKFLOW, "--isolated", status=0).loaded == ["mcp_repo_a", "mcp_repo_b"]


def manifest(**fields):
    return {"name": "kit", "version": "1", **fields}


def test_a_manifest_is_checked_as_if_installed(box):
    box.servers({"own": listed("a")}, f"kit/{SETTINGS}")
    box.write("kit/tools.json", {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]})
    entry = stub("--catalog", "${extensionPath}${/}tools.json", includeTools=["find"])
    entry["env"] = {"KEY": "$KIT_KEY"}
    settings = [{"name": "Key", "description": "A key", "envVar": "KIT_KEY"}]
    box.write(MANIFEST, manifest(mcpServers={"docs": entry}, settings=settings))
    done = box.check(MANIFEST, "--probe", status=0)
    assert (done.loaded, done.rules, done.json["totals"]["exact"]) == (["mcp_docs_find"], [], True)

    # An installed extension's server does not start in the extension's folder.
    box.edit("${extensionPath}${/}", "", MANIFEST)
    assert "probe-failed" in box.check(MANIFEST, "--probe", status=1).rules


@pytest.mark.parametrize(
    ("content", "rule"),
    [
        (manifest(name="my kit"), "invalid-settings"),
        ('{"name": "kit", // no comments\n"version": "1"}', "invalid-settings"),
        (manifest(mcpServers={"docs": {"command": "x"}}), "unknown-tool-count"),
        (manifest(mcpServers={"my_docs": listed("a")}), "underscore-server-name"),
        (manifest(mcpServers={"docs": listed("a", env={"A": "$UNDECLARED"})}), "unset-variable"),
        (manifest(mcpServers={"docs": listed("a", env={"API_TOKEN": SECRET})}), "literal-secret"),
    ],
)
def test_faults_of_a_manifest(box, content, rule):
    box.write(MANIFEST, content)
    [finding] = box.check(MANIFEST).json["findings"]
    assert (finding["rule"], finding["file"]) == (rule, MANIFEST)


def test_a_manifests_servers_need_consent(box):
    box.trust(None)
    box.write(MANIFEST, manifest(mcpServers={"docs": stub(*TRACKER)}))
    assert "nothing was started" in box.run("check", MANIFEST, "--probe", status=2).err


def test_a_tab_that_the_library_rejects_is_named(box):
    box.write(WORKFLOW, workflow(servers(forge=listed("push"))).replace("push\n", "push\t# a\n", 1))
    assert "write a space" in box.check(WORKFLOW, status=2).err


def test_settings_that_an_earlier_script_writes_are_unknown(box):
    box.write(
        WORKFLOW, HEAD + job("review", "      - run: cp ci.json .gemini/settings.json\n", USES)
    )
    assert box.check(WORKFLOW).rules == ["unknown-settings"]


@pytest.mark.parametrize("name", ["action.yml", ".github/actions/ai/review/action.yml"])
def test_an_action_is_found_at_the_root_and_one_folder_down(box, name):
    box.write(name, "runs:\n  steps:\n" + USES)
    assert box.check().rules == ["unchecked-workflow"]
