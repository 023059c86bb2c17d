"""Rules for too many tools or tokens."""

from collections.abc import Iterator

from mcpbudget.core.words import about, count, listing
from mcpbudget.gemini.catalog import API_CAUTION, API_LIMIT
from mcpbudget.gemini.outcome import ServerOutcome, ToolOutcome
from mcpbudget.rules.finding import Context, Finding, Rule

_THEN_USE_IT = "then run `mcpbudget use NAME`"
_DRAFT_A_PROFILE = (
    'draft a profile with `mcpbudget suggest NAME --task "what you are doing" --write`, '
    + _THEN_USE_IT
)
_FIX_WITHOUT_PROFILES = {
    "step": "list only the tools that the step needs in includeTools",
    "manifest": "list only the tools that the extension needs in includeTools",
}


def _over_budget(context: Context) -> Iterator[Finding]:
    absent = sum(tools or 0 for tools in context.absent.values())
    total = len(context.prediction.loaded) + absent
    budget = context.budget.tools
    if total <= budget:
        return
    amount = count(total, "tool")
    if absent or context.prediction.having("bounded"):
        amount = f"up to {amount}"
    yield _budget_finding(context, f"{amount}, {total - budget:,} over the budget of {budget:,}")


def _over_token_budget(context: Context) -> Iterator[Finding]:
    total = context.prediction.tokens
    budget = context.budget.tokens
    if budget is not None and total > budget:
        message = f"an estimated {total:,} tokens, over the budget of {budget:,}"
        yield _budget_finding(context, message)


def _over_api_limit(context: Context) -> Iterator[Finding]:
    total = len(context.prediction.loaded) + len(context.prediction.builtins)
    amount = f"{total:,} tools, including the built-in ones"
    fix = _FIX_WITHOUT_PROFILES.get(context.subject.kind, _DRAFT_A_PROFILE)
    if total > API_LIMIT:
        message = f"{amount}; the API rejects more than {API_LIMIT} with HTTP 400"
        yield Finding(message=message, fix=fix)
    elif total > API_CAUTION:
        message = f"{amount}; users have reported HTTP 400 with more than {API_CAUTION}"
        yield Finding(message=message, fix=fix, severity="warning")


def _budget_finding(context: Context, message: str) -> Finding:
    """A finding that shows where the excess comes from, and how to get within the budget."""
    servers = [server for server in context.prediction.heaviest_first() if server.loaded]
    weights = [_describe_weight(server) for server in servers[:3]]
    weights += [f"{name} ({count(size, 'tool')})" for name, size in context.absent.items() if size]
    details = [f"heaviest: {', '.join(weights)}"]

    unused = _never_called(context)
    if unused:
        names = listing([tool.name for tool in unused], 3)
        details.append(f"never called in this project's chats: {len(unused):,} ({names})")

    return Finding(
        message=message,
        fix=_budget_fix(context, has_unused_tools=bool(unused)),
        location=servers[0].configured.location if servers else None,
        details=tuple(details),
    )


def _describe_weight(server: ServerOutcome) -> str:
    tools = count(len(server.loaded), "tool")
    if server.tokens:
        return f"{server.name} ({tools}, {about(server.tokens)} tokens)"
    return f"{server.name} ({tools})"


def _never_called(context: Context) -> list[ToolOutcome]:
    """The loaded tools that no chat has called, largest first. Empty if no calls are known."""
    if not context.called:
        return []
    unused = [tool for tool in context.prediction.loaded if tool.gemini_name not in context.called]
    return sorted(unused, key=lambda tool: tool.tokens, reverse=True)


def _budget_fix(context: Context, *, has_unused_tools: bool) -> str:
    """The advice that takes the least work to follow."""
    if context.subject.kind in _FIX_WITHOUT_PROFILES:
        return _FIX_WITHOUT_PROFILES[context.subject.kind]
    if context.fitting_profile:
        name, tool_count = context.fitting_profile
        fits = f"which fits with {count(tool_count, 'tool')}"
        default = f'set default = "{name}" in mcpbudget.toml'
        if context.prediction.setup.places.isolated:  # where no choice counts
            return f"{default}, {fits}"
        return f"run `mcpbudget use {name}`, {fits}; for everyone, {default}"
    if context.profile:
        return f"remove tools from the profile {context.profile}, or raise its budget"
    if has_unused_tools:
        return (
            f"keep the tools you call with `mcpbudget suggest NAME --used --write`, {_THEN_USE_IT}"
        )
    return _DRAFT_A_PROFILE


OVER_BUDGET = Rule(
    id="over-budget",
    severity="error",
    check=_over_budget,
    summary="More MCP tools load than the budget allows",
    explanation=(
        "Every tool is sent with every request, and a model chooses less well from a long list. "
        "The budget is 40 unless a flag, the profile or mcpbudget.toml sets it. Built-in tools "
        "do not count."
    ),
    before='"github": {"command": "github-mcp"}',
    after='"github": {"command": "github-mcp", "includeTools": ["get_issue"]}',
)
OVER_TOKEN_BUDGET = Rule(
    id="over-token-budget",
    severity="error",
    check=_over_token_budget,
    summary="The tools take more estimated tokens than max_tokens",
    explanation=(
        "There is no token budget unless you set one. Tokens are estimated the way Gemini CLI "
        "does it: one token for every four characters of a tool's declaration. A tool that is "
        "known only by its name counts as 0 tokens."
    ),
)
OVER_API_LIMIT = Rule(
    id="over-api-limit",
    severity="error",
    check=_over_api_limit,
    summary=f"More than {API_LIMIT} tools are sent, including the built-in ones",
    explanation=(
        f"The API rejects a request with more than {API_LIMIT} function declarations, with HTTP "
        f"400. More than {API_CAUTION} gives a warning, because users have reported that lower "
        "limit but it is not confirmed."
    ),
)

BUDGET_RULES = (OVER_BUDGET.id, OVER_TOKEN_BUDGET.id)


LIMIT_RULES = (*BUDGET_RULES, OVER_API_LIMIT.id)  # what --force overrides
