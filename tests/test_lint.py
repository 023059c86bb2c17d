"""Scores, and findings about a set of tools."""

import json
import unicodedata

import pytest
from support import REPO, ROOT, stub

from mcpbudget.core.storage import digest


def tool(name, description, **arguments):
    schema = {"type": "object", "properties": arguments, "required": list(arguments)}
    return {"name": name, "description": description, "inputSchema": schema}


def city(note):
    return {"type": "string", "description": note, "minLength": 1}


SAMPLES = [
    tool("get_weather", "Get weather", city={"type": "string"}),
    tool(
        "get_forecast",
        "Looks up the coming three days of temperature, rain and wind for one city. Use this when "
        "someone plans a trip. Do not use it for past weather. Returns a list of days with highs, "
        "lows and rainfall. Read-only, and limited to 60 calls a minute. Example: city=Osaka.",
        city=city("The place to look up, in English"),
    ),
    tool(
        "get_forecast_ja",
        "指定した都市の今後3日間の気温、降水量、風速を調べます。旅行の計画を立てるときに使います。"
        "過去の天気には使わないでください。日ごとの最高気温、最低気温、降水量の一覧を返します。"
        "読み取り専用で、上限は毎分60回です。例: city=Osaka",
        city=city("調べたい場所の英語名"),
    ),
    tool(
        "get_wetter", "Liefert das Wetter für eine Stadt und die nächsten Tage.", city=city("Ort")
    ),
    tool("ping", ""),
    tool(
        "send", "Sends a parcel. Returns it. Useful for gifts.", to=city("To"), note=city("e.g. hi")
    ),
]
# The scores of SAMPLES, and a digest of the code that gives them, for each scoring version.
PINNED = {1: ([6, 100, 100, 92, 25, 61], "326fbce4e5b6b73ad54aed28")}


def lint(box, tools, *args, status=0):
    return box.run("lint", box.write("dump.json", tools), "--format", "json", *args, status=status)


def scores(done):
    return {it["name"]: it["score"] for it in done.json["tools"]}


def test_a_bare_description_scores_low_and_a_complete_one_high_in_both_languages(box):
    done = lint(box, SAMPLES)
    by_name = scores(done)
    assert by_name["get_weather"] <= 35
    assert by_name["get_forecast"] >= 75
    assert abs(by_name["get_forecast_ja"] - by_name["get_forecast"]) <= 15
    for it in done.json["tools"]:
        assert (
            sum(it["points"].values()) == it["score"] == 100 - sum(x["points"] for x in it["lost"])
        )
        assert all(loss["reason"] and loss["remedy"] for loss in it["lost"])
        assert it["wording_judged"] == (it["name"] != "get_wetter")


def test_decomposed_characters_score_alike(box):
    tools = [*SAMPLES, tool("meteo", "Météo détaillée"), tool("vi", "Lấy dữ liệu thời tiết")]
    text = json.dumps(tools, ensure_ascii=False)
    assert scores(lint(box, unicodedata.normalize("NFD", text))) == scores(lint(box, text))


def test_a_change_that_can_move_a_score_raises_the_version(box):
    """If only a comment or a message changed, pin the new digest under the same version."""
    done = lint(box, SAMPLES)
    names = ("lint/scoring", "lint/wording", "lint/repetition", "lint/subject", "core/terms")
    code = [(ROOT / "mcpbudget" / f"{it}.py").read_text(encoding="utf-8") for it in names]
    found = [scores(done)[it["name"]] for it in SAMPLES], digest(code)
    assert found == PINNED[done.json["scoring_version"]]


@pytest.mark.parametrize(
    "wrap", [list, lambda it: {"tools": it}, lambda it: {"result": {"tools": it}}]
)
def test_every_form_of_dump_on_stdin(box, wrap):
    data = json.dumps(wrap(SAMPLES)).encode("utf-16")
    assert len(scores(box.run("lint", "-", "--format", "json", stdin=data, status=0))) == len(
        SAMPLES
    )


@pytest.mark.parametrize("content", ["{", "{}", "[1]", '[{"description": "x"}]'])
def test_a_bad_dump_is_explained(box, content):
    assert "dump.json" in box.run("lint", box.write("dump.json", content), status=2).err


def test_odd_definitions_are_scored_and_named(box):
    odd = [
        {"name": "a", "description": 5, "inputSchema": {"properties": {"x": True}}},
        {"name": "b"},
    ]
    assert lint(box, odd).rules == ["malformed-tool"]


def test_a_repeated_note_and_repeated_defs_are_one_finding_each(box):
    note = " Use this when you hold a valid licence key for the enterprise edition of the suite."
    texts = {"pay": "Settles an invoice.", "ship": "Books a courier.", "hire": "Posts a vacancy."}
    plain = [tool(name, text) for name, text in texts.items()]
    noisy = [tool(name, text + note) for name, text in texts.items()]
    for it in noisy:
        it["inputSchema"]["$defs"] = {"money": {"type": "number"}}
    done = lint(box, noisy)
    assert (done.rules, done.json["similar_pairs"]) == (["repeated-note", "repeated-defs"], [])
    assert scores(done) == scores(lint(box, plain))


def test_twins_within_and_across_servers(box, snapshot):
    text = "Lists the entries of one folder on the shared drive, sorted by name"
    box.write(
        "a.json",
        {"tools": [tool("list_folder", text), tool("list_folder_sizes", f"{text} or size")]},
    )
    box.write("b.json", {"tools": [tool("ls", text), tool("erase", "Wipes a disk")]})
    box.servers({name: stub("--catalog", f"{name}.json") for name in "ab"})
    assert "--probe" in box.run("lint", status=2).err
    snapshot("lint", box.run("lint", "--probe", status=0).out)
    snapshot("lint-markdown", box.run("lint", "--format", "markdown").out)
    pairs = box.run("lint", "--format", "json").json["similar_pairs"]
    assert [(it["tools"], it["servers"]) for it in pairs] == [
        (["list_folder", "ls"], ["a", "b"]),
        (["list_folder", "list_folder_sizes"], ["a", "a"]),
    ]
    assert box.run("lint", "--strict", "--format", "github", status=1).out.count("::warning ") == 2


def test_it_scores_what_would_load(box):
    box.servers({"repo": stub(*REPO, excludeTools=["delete_branch"]), "wiki": stub("find")})
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]')
    box.run("probe")
    for args, number in [((), 4), (("--server", "wiki"), 1), (("--profile", "p"), 1)]:
        assert len(scores(box.run("lint", "--format", "json", *args))) == number
    box.run("check", "--strict", status=0)


def test_gates(box):
    assert lint(box, SAMPLES[:2], "--min-score", "60", status=1).rules == ["low-score"]
    lint(box, SAMPLES[1:2], "--min-score", "60", "--strict")
    many = [tool(f"t{it}", f"w{it}") for it in range(21)]
    assert lint(box, many, "--strict", status=1).rules == ["too-many-tools"]
