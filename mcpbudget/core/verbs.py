"""The verbs with which tools are named and described, by what they do."""

READING = frozenset(
    """
    get list read search find fetch retrieve describe show view lookup look browse inspect count
    check compare diff preview explain summarize summarise analyze analyse calculate compute
    estimate recommend suggest validate resolve return display echo query grep peek download
    """.split()
)
# These are nouns as often as verbs, so they count only where no other verb leads the name.
READING_NOUNS = frozenset("status log logs info history tree stats details summary".split())

ADDING = frozenset("create add append reply comment link attach copy fork".split())
OPERATING = frozenset("click type fill press select navigate drag hover scroll resize".split())
_CHANGING = """
    update edit write set put post patch insert upsert modify change rename move upload send assign
    unlink detach import save store commit checkout start stop restart cancel close reopen open
    enable disable toggle trigger approve reject submit transition archive restore invite subscribe
    unsubscribe mark lock unlock schedule generate install sync replace apply manage register grant
    configure make record simulate pay buy book order transfer notify share forward scale drain
    refund
"""
WRITING = ADDING | OPERATING | frozenset(_CHANGING.split())

# By what the user has to ask for before a draft takes the tool.
DESTRUCTIVE = {
    "delete": "delete remove destroy purge erase wipe truncate terminate kill revoke uninstall "
    "clear prune discard trash unpublish rm rmdir drop flush flushall flushdb".split(),
    "merge": ["merge", "rebase", "squash"],
    "push": ["push"],
    "deploy": ["deploy", "redeploy", "publish", "rollout", "promote"],
    "reset": ["reset", "revert", "rollback"],
    "execute": ["execute", "exec", "eval", "evaluate", "run", "invoke", "shell", "bash", "repl"],
}
# To "run" is destructive only if it is one of these that runs.
CODE = frozenset(
    """
    code script scripts command commands sql query javascript js python shell bash cli cypher
    statement expression snippet terminal process migration powershell aws kubectl
    """.split()
)
SYNONYMS = (
    {"get", "fetch", "read", "retrieve", "show", "view"},
    {"create", "make", "new"},
    {"update", "edit", "modify"},
    {"delete", "remove"},
    {"search", "find"},
    {"run", "exec", "execute"},
)


ALL = READING.union(
    WRITING, *DESTRUCTIVE.values(), *SYNONYMS, "lint pause pin ping poll pull".split()
)
