"""Scores, and findings about a set of tools."""

import json
import unicodedata

import pytest
from support import REPO, stub

from mcpbudget.lint import lint
from mcpbudget.lint.scoring import SCORING_VERSION
from mcpbudget.lint.subject import LintedTool


def tool(name, description, **arguments):
    schema = {"type": "object", "properties": arguments, "required": list(arguments)}
    return {"name": name, "description": description, "inputSchema": schema}


def text_argument(description):
    return {"type": "string", "description": description, "minLength": 1}


# The sentences of a description that loses no point, in English and in Japanese.
ENGLISH = {
    "purpose": "Looks up the coming three days of temperature, rain and wind for one city.",
    "when": "Use this when someone plans a trip.",
    "when_not": "Do not use it for past weather.",
    "effects": "Read-only.",
    "limits": "It is limited to 60 calls a minute.",
    "example": "Example: city=Osaka.",
    "returns": "Returns a list of days with highs, lows and rainfall.",
}
JAPANESE = {
    "purpose": "指定した都市の今後3日間の気温、降水量、風速を調べます。",
    "when": "旅行の計画を立てるときに使います。",
    "when_not": "過去の天気には使わないでください。",
    "effects": "読み取り専用です。",
    "limits": "上限は毎分60回です。",
    "example": "例: city=Osaka。",
    "returns": "日ごとの最高気温、最低気温、降水量の一覧を返します。",
}
GERMAN = "Liefert das Wetter für eine Stadt und die nächsten Tage."
PLACE = "The place to look up, in English"
CITY = text_argument(PLACE)


def forecast(sentences=ENGLISH, city=CITY, **changed_sentences):
    """A tool that scores 100, unless its argument or some of its sentences are changed."""
    description = " ".join((sentences | changed_sentences).values())
    return tool("get_forecast", description, city=city)


def with_schema(**schema):
    return forecast() | {"inputSchema": {"type": "object", **schema}}


def with_output(**fields):
    return forecast(returns="") | {"outputSchema": {"type": "object", "properties": fields}}


def scores_of(*definitions):
    subjects = [LintedTool.of("sky", definition) for definition in definitions]
    result = lint({"sky": subjects}, {})
    return [score.total for score in result.scores["sky"]]


# People gate CI on scores. If one below has to change, raise SCORING_VERSION and this number.
PINNED_VERSION = 1
PINNED_SCORES = {
    "complete": (forecast(), 100),
    "complete in Japanese": (forecast(JAPANESE), 100),
    # Purpose
    "no description": (tool("ping", ""), 25),
    "restates the name": (tool("get_weather", "Get weather"), 37),
    "restates the server": (tool("get_weather", "Get the sky weather"), 37),
    "two new terms": (tool("get_weather", "Get weather for a coastal city"), 43),
    "translates the name": (tool("get_weather", "天気を取得します"), 37),
    "purpose comes late": (forecast(purpose="Forecast. " * 60), 82),
    "long": (forecast(limits="At most one. " * 200), 90),
    "twice as long": (forecast(limits="At most one. " * 400), 80),
    # Usage
    "no when": (forecast(when=""), 88),
    "no when not": (forecast(when_not=""), 92),
    "no when in Japanese": (forecast(JAPANESE, when=""), 88),
    "no when not in Japanese": (forecast(JAPANESE, when_not=""), 92),
    # Arguments
    "undescribed": (forecast(city={"type": "string", "minLength": 1}), 84),
    "described by name": (forecast(city=text_argument("The city")), 92),
    "described in a line": (forecast(city={"enum": ["a"]}, purpose="- `city`: a town\n"), 100),
    "described by $ref": (
        with_schema(
            properties={"city": {"$ref": "#/$defs/c"}}, required=[], **{"$defs": {"c": CITY}}
        ),
        100,
    ),
    "unconstrained": (forecast(city={"type": "string", "description": PLACE}), 95),
    "boolean": (forecast(city={"type": "boolean", "description": PLACE}), 100),
    "form in words": (forecast(city={"type": "string", "description": "An ISO code"}), 100),
    "form in Japanese": (forecast(city={"type": "string", "description": "英語の形式"}), 100),
    "form without a type": (forecast(city={"description": "An ISO code"}), 95),
    "one bare of three": (with_schema(properties={"p": CITY, "q": CITY, "z": {}}, required=[]), 92),
    "no required": (with_schema(properties={"city": CITY}), 96),
    "optional by default": (with_schema(properties={"city": CITY | {"default": "Oslo"}}), 100),
    "optional in words": (with_schema(properties={"city": text_argument("Optional town")}), 100),
    "optional in Japanese": (with_schema(properties={"city": text_argument("任意の町")}), 100),
    # Returns
    "no returns": (forecast(returns=""), 85),
    "vague returns": (forecast(returns="Returns the data."), 94),
    "no returns in Japanese": (forecast(JAPANESE, returns=""), 85),
    "vague returns in Japanese": (tool("ping", "それを返します"), 46),
    "one bare output field": (with_output(result={"type": "string"}), 85),
    "one described output field": (with_output(result={"description": "Days"}), 100),
    "two output fields": (with_output(high={}, low={}), 100),
    # Limits
    "no effects": (forecast(effects=""), 95),
    "readOnlyHint": (forecast(effects="") | {"annotations": {"readOnlyHint": False}}, 100),
    "destructiveHint": (forecast(effects="") | {"annotations": {"destructiveHint": True}}, 100),
    "no limits": (forecast(limits=""), 95),
    "no effects in Japanese": (forecast(JAPANESE, effects=""), 95),
    "no limits in Japanese": (forecast(JAPANESE, limits=""), 95),
    # Examples
    "no example": (forecast(example=""), 90),
    "no example in Japanese": (forecast(JAPANESE, example=""), 90),
    "example of a value in words": (forecast(example="", city=text_argument("e.g. Oslo")), 97),
    "example of a value": (forecast(example="", city=CITY | {"examples": ["Oslo"]}), 97),
    "example in the schema": (
        forecast(example="") | {"inputSchema": {"examples": [{}], **forecast()["inputSchema"]}},
        100,
    ),
    "no example and no arguments": (forecast(example="") | {"inputSchema": {}}, 100),
    # Other languages, whose wording is estimated from the weaker of purpose and arguments
    "German": (tool("get_wetter", GERMAN, city=text_argument("Ort")), 92),
    "German with a bare argument": (tool("get_wetter", GERMAN, city={}), 31),
    "Russian": (tool("get_weather", "Показывает погоду в городе"), 61),
    "many words and no English one": (tool("ping", " ".join("bcdefghjklnopqr")), 100),
}


def test_the_pinned_scores_belong_to_this_scoring_version():
    assert SCORING_VERSION == PINNED_VERSION


@pytest.mark.parametrize("case", PINNED_SCORES)
def test_pinned_score(case):
    definition, expected = PINNED_SCORES[case]
    assert scores_of(definition) == [expected]


@pytest.mark.parametrize(
    "keyword",
    """
    enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    items properties default $ref anyOf oneOf allOf
    """.split(),
)
def test_a_schema_keyword_constrains_an_argument(keyword):
    assert scores_of(forecast(city={"description": PLACE, keyword: 1})) == [100]


@pytest.mark.parametrize(
    ("aspect", "sentence"),
    [
        ("when", "Useful for trips."),
        ("when", "Handy when the user travels."),
        ("when", "Good if you need rain figures."),
        ("when", "It should be called first."),
        ("when_not", "Not for past weather."),
        ("when_not", "Try the archive instead."),
        ("when_not", "Unlike the archive, it looks ahead."),
        ("when_not", "For past weather, use the archive."),
        ("returns", "Responds with highs, lows and rainfall."),
        ("returns", "The result contains highs, lows and rainfall."),
        ("effects", "It has no side effects."),
        ("effects", "It does not modify anything."),
        ("effects", "This cannot be undone."),
        ("limits", "It covers up to 3 days."),
        ("limits", "It requires a key."),
        ("limits", "It fails for villages."),
        ("example", "Pass a town, e.g. Osaka."),
        ("example", "Pass a town such as 'Osaka'."),
    ],
)
def test_other_wording_earns_the_same_points(aspect, sentence):
    assert scores_of(forecast(**{aspect: sentence})) == [100]


SAMPLES = [
    tool("get_weather", "Get weather", city={"type": "string"}),
    forecast(),
    forecast(JAPANESE) | {"name": "get_forecast_ja"},
    tool("get_wetter", GERMAN, city=text_argument("Ort")),
    tool("ping", ""),
]


def lint_dump(box, tools, *args, status=0):
    return box.run("lint", box.write("dump.json", tools), "--format", "json", *args, status=status)


def reported_scores(done):
    return {entry["name"]: entry["score"] for entry in done.json["tools"]}


def test_the_report_accounts_for_every_point(box):
    done = lint_dump(box, SAMPLES)
    assert done.json["scoring_version"] == SCORING_VERSION
    assert reported_scores(done) == {
        "get_weather": 6,
        "get_forecast": 100,
        "get_forecast_ja": 100,
        "get_wetter": 92,
        "ping": 25,
    }
    for entry in done.json["tools"]:
        points_lost = 0
        for loss in entry["lost"]:
            assert loss["reason"]
            assert loss["remedy"]
            points_lost += loss["points"]
        assert entry["score"] == 100 - points_lost
        assert entry["score"] == sum(entry["points"].values())
        assert entry["wording_judged"] == (entry["name"] != "get_wetter")


def test_decomposed_characters_score_alike(box):
    tools = [*SAMPLES, tool("meteo", "Météo détaillée"), tool("vi", "Lấy dữ liệu thời tiết")]
    text = json.dumps(tools, ensure_ascii=False)
    composed = lint_dump(box, text)
    decomposed = lint_dump(box, unicodedata.normalize("NFD", text))
    assert reported_scores(decomposed) == reported_scores(composed)


@pytest.mark.parametrize("dump", [SAMPLES, {"tools": SAMPLES}, {"result": {"tools": SAMPLES}}])
def test_every_form_of_dump_on_stdin(box, dump):
    data = json.dumps(dump).encode("utf-16")
    done = box.run("lint", "-", "--format", "json", stdin=data, status=0)
    assert len(reported_scores(done)) == len(SAMPLES)


@pytest.mark.parametrize("content", ["{", "{}", "[1]", '[{"description": "x"}]'])
def test_a_bad_dump_is_explained(box, content):
    done = box.run("lint", box.write("dump.json", content), status=2)
    assert "dump.json" in done.err


def test_malformed_definitions_are_scored_and_reported(box):
    malformed = [
        {"name": "a", "description": 5, "inputSchema": {"properties": {"x": True}}},
        {"name": "b"},
    ]
    assert lint_dump(box, malformed).rules == ["malformed-tool"]


def test_a_repeated_note_and_repeated_defs_are_one_finding_each(box):
    note = " Use this when you hold a valid licence key for the enterprise edition of the suite."
    texts = {"pay": "Settles an invoice.", "ship": "Books a courier.", "hire": "Posts a vacancy."}
    plain = []
    repetitive = []
    for name, text in texts.items():
        plain.append(tool(name, text))
        definition = tool(name, text + note)
        definition["inputSchema"]["$defs"] = {"money": {"type": "number"}}
        repetitive.append(definition)

    done = lint_dump(box, repetitive)
    assert done.rules == ["repeated-note", "repeated-defs"]
    assert done.json["similar_pairs"] == []
    assert reported_scores(done) == reported_scores(lint_dump(box, plain))


def test_two_repeated_definitions_of_one_name_and_size_both_count(box):
    tools = []
    for number, kind in enumerate(["number", "string"] * 3):
        definition = tool(f"t{number}", f"Does job {number}.")
        definition["inputSchema"]["$defs"] = {"money": {"type": kind}}
        tools.append(definition)
    messages = [finding["message"] for finding in lint_dump(box, tools).json["findings"]]
    # Each of the two has two spare copies, of 26 characters.
    assert any("wasting ~30 tokens" in message for message in messages)


def test_similar_tools_within_and_across_servers(box, snapshot):
    text = "Lists the entries of one folder on the shared drive, sorted by name"
    tools_of_a = [tool("list_folder", text), tool("list_folder_sizes", f"{text} or size")]
    tools_of_b = [tool("ls", text), tool("erase", "Wipes a disk")]
    box.write("a.json", {"tools": tools_of_a})
    box.write("b.json", {"tools": tools_of_b})
    box.servers({"a": stub("--catalog", "a.json"), "b": stub("--catalog", "b.json")})

    assert "--probe" in box.run("lint", status=2).err
    snapshot("lint", box.run("lint", "--probe", status=0).out)
    snapshot("lint-markdown", box.run("lint", "--format", "markdown").out)
    pairs = box.run("lint", "--format", "json").json["similar_pairs"]
    assert [(pair["tools"], pair["servers"]) for pair in pairs] == [
        (["list_folder", "ls"], ["a", "b"]),
        (["list_folder", "list_folder_sizes"], ["a", "a"]),
    ]
    annotations = box.run("lint", "--strict", "--format", "github", status=1).out
    assert annotations.count("::warning ") == 2


def test_lint_scores_the_tools_that_would_load(box):
    box.servers({"repo": stub(*REPO, excludeTools=["delete_branch"]), "wiki": stub("find")})
    box.profile("p", '[servers.repo]\ninclude = ["read_file"]')
    box.run("probe")
    for args, tool_count in [((), 4), (("--server", "wiki"), 1), (("--profile", "p"), 1)]:
        done = box.run("lint", "--format", "json", *args)
        assert len(reported_scores(done)) == tool_count
    # Low scores never fail `check`.
    box.run("check", "--strict", status=0)


def test_min_score_and_strict_decide_the_exit_status(box):
    bare = tool("get_weather", "Get weather")
    assert lint_dump(box, [bare, forecast()], "--min-score", "60", status=1).rules == ["low-score"]
    lint_dump(box, [forecast()], "--min-score", "60", "--strict", status=0)
    many = [tool(f"t{number}", f"w{number}") for number in range(21)]
    assert lint_dump(box, many, "--strict", status=1).rules == ["too-many-tools"]
