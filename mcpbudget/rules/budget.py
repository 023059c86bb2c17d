"""How many tools and tokens are too many."""

from collections.abc import Iterator

from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.catalog import API_CAUTION, API_LIMIT
from mcpbudget.rules.finding import Context, Finding, Rule


def _over_budget(context: Context) -> Iterator[Finding]:
    total, budget = len(context.prediction.loaded), context.budget.tools
    if total > budget:
        amount = ("up to " if context.prediction.having("bounded") else "") + count(total, "tool")
        yield _way_out(context, f"{amount}, {total - budget:,} over the budget of {budget:,}")


def _over_token_budget(context: Context) -> Iterator[Finding]:
    total, budget = context.prediction.tokens, context.budget.tokens
    if budget is not None and total > budget:
        yield _way_out(context, f"an estimated {total:,} tokens, over the budget of {budget:,}")


def _over_api_limit(context: Context) -> Iterator[Finding]:
    total = len(context.prediction.loaded) + len(context.prediction.builtins)
    lead = f"{total:,} tools with the built-in ones"
    fix = "carry fewer tools; `mcpbudget suggest` drafts a profile"
    if total > API_LIMIT:
        yield Finding(f"{lead}: past {API_LIMIT}, the API answers HTTP 400", fix)
    elif total > API_CAUTION:
        yield Finding(f"{lead}: HTTP 400 is reported past {API_CAUTION}", fix, severity="warning")


def _way_out(context: Context, message: str) -> Finding:
    prediction = context.prediction
    heaviest = [server for server in prediction.heaviest_first() if server.loaded][:3]
    weights = (
        f"{it.name} ({count(len(it.loaded), 'tool')}"
        + (f", {about(it.tokens)} tokens)" if it.tokens else ")")
        for it in heaviest
    )
    details = [f"heaviest: {', '.join(weights)}"]
    fix = 'draft a profile with `mcpbudget suggest NAME --task "what you are doing" --write`'
    if context.called:
        unused = [tool for tool in prediction.loaded if tool.gemini_name not in context.called]
        unused.sort(key=lambda tool: -tool.tokens)
        if unused:
            names = listing((tool.name for tool in unused), 3)
            details.append(f"never called in this project's chats: {len(unused):,} ({names})")
            fix = "keep the tools you call with `mcpbudget suggest NAME --used --write`"
    if context.fitting_profile:
        name, tools = context.fitting_profile
        fix = f"`mcpbudget use {name}` fits, with {count(tools, 'tool')}"
    elif context.profile:
        fix = f"narrow the profile {context.profile}, or raise its budget"
    return Finding(message, fix, heaviest[0].configured.location, details=tuple(details))


OVER_BUDGET = Rule(
    "over-budget",
    "error",
    _over_budget,
    "More MCP tools load than the budget allows",
    "Every tool is sent with every request, and a model picks worse from a long list. The "
    "budget is 40 unless a flag, the profile or mcpbudget.toml sets it. Built-in tools do not "
    "count.",
    '"github": {"command": "github-mcp"}',
    '"github": {"command": "github-mcp", "includeTools": ["get_issue"]}',
)
OVER_TOKEN_BUDGET = Rule(
    "over-token-budget",
    "error",
    _over_token_budget,
    "The tools take more estimated tokens than max_tokens",
    "There is no token budget unless you set one. Tokens are Gemini CLI's own estimate, a "
    "quarter of each declaration's characters. Tools known only by name count as none.",
)
BUDGET_RULES = (OVER_BUDGET.id, OVER_TOKEN_BUDGET.id)
OVER_API_LIMIT = Rule(
    "over-api-limit",
    "error",
    _over_api_limit,
    f"More than {API_LIMIT} declarations, built-in tools included",
    f"The API answers such a request with HTTP 400. Past {API_CAUTION} this is a warning: that "
    "limit has been reported, but is not proven.",
)
