"""The English words for actions, and those that show whether an action is asked for."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a person says for each action. A word may stand for several.
ACTIONS = {
    "delete": _words(
        """
        delete remove erase wipe purge destroy drop discard trash bin nuke scrap prune forget
        clear strike scratch kick unlink unhook sever detach disconnect untangle unwatch
        unsubscribe uninstall revoke terminate kill truncate flush unpublish evict zap scrub strip
        """
    ),
    "merge": _words("merge squash land rebase ship"),
    "push": _words("push seed"),
    "deploy": _words("deploy redeploy publish ship promote"),
    "reset": _words("reset revert undo unstage rollback"),
    "execute": _words("run rerun execute exec eval evaluate invoke inject query"),
    "send": _words(
        """
        send post reply respond answer message notify announce ping dm email tell share warn forward
        """
    ),
    "comment": _words("comment reply respond answer"),
    "edit": _words(
        """
        edit change modify alter touch update write overwrite rewrite fix patch correct replace
        set mark append insert refactor tweak bump reword save
        """
    ),
    "create": _words("create make add open raise file write save generate build put copy fork"),
    "move": _words("move rename relocate archive organize organise tidy"),
    "commit": _words("commit"),
    "stage": _words("stage commit"),
    "switch": _words("checkout switch"),
    "close": _words("close reopen resolve transition move mark"),
    "assign": _words("assign reassign"),
    "upload": _words("upload attach"),
    "approve": _words("approve"),
    "operate": _words("click submit type fill press"),
    "restart": _words("restart"),
    "scale": _words("scale"),
    "cancel": _words("cancel"),
    "restore": _words("restore recover"),
}
# The verbs by which the tools for an action are named, where the action is not a destructive one.
TOOL_VERBS = {
    "send": _words("send post reply notify forward"),
    "comment": _words("comment reply"),
    "edit": _words("edit update patch write modify replace set"),
    "create": _words("create"),
    "move": _words("move rename archive"),
    "commit": _words("commit"),
    "stage": _words("stage"),
    "switch": _words("checkout switch"),
    "close": _words("close reopen transition"),
    "assign": _words("assign"),
    "upload": _words("upload attach"),
    "approve": _words("approve"),
    "operate": _words("click submit type fill press"),
    "restart": _words("restart"),
    "scale": _words("scale"),
    "cancel": _words("cancel"),
    "restore": _words("restore"),
}
# To refuse one of these is to refuse every kind of change.
ANY_CHANGE = _words("change modify alter touch edit write")
IMPLIED_OBJECTS = {"forget": "memory", "query": "query"}
IRREGULAR_FORMS = {"ran": "run", "sent": "send", "wrote": "write", "written": "write"}

# Each pattern is read as the verb beside it. The text that its group matches is kept.
PHRASES = (
    (r"\b(?:get|getting) rid of()\b", "delete"),
    (r"\b(?:throw (?:out|away)|clean (?:up|out)|tear down|take down)()\b", "delete"),
    (r"\bempty ((?:the|my) (?:trash|bin)\b)", "delete"),
    (r"\bapply ((?:\w+ ){0,3}?migrations?\b)", "run"),
    (r"\b(?:get|open|start) (an? (?:\w+ )?(?:shell|terminal)\b)", "run"),
    (r"\banywhere but()\b", "without"),
    (r"\btake ((?:\w+ ){1,3}?)back out\b", "unstage"),
    (r"\b(?:take|pull) ((?:\w+ ){1,4}?)out of (?:the )?(?:index|staging area)", "unstage"),
    (r"\btake (\w+ )off\b", "unsubscribe"),
    (r"\bstop ([\w-]+ )(?:from )?(?:getting|emailing|notifying|watching)", "unsubscribe"),
    (r"\broll ((?:\w+ ){0,3}?)back\b", "rollback"),
    (r"\broll ((?:\w+ ){0,3}?)out\b", "deploy"),
    (r"\blet ((?!me )\S+ (?:\w+ )?)know\b", "notify"),
    (r"\b(?:leave|post|drop) an? ()(?:\w+ )?(?:comment|note)\b|\badd an? comment\b", "comment"),
    (r"\bdrop ((?:\w+ )?)an? (?:line|message)\b", "message"),
    (r"\b(?:tell|send|give) me()\b|\blet me know\b", "show"),
    (r"\bcheck (?:(it|them) in|in(?= (?:all|only|my|these|this)))\b", "commit"),
    (r"\bdrag[- ](?:and|n)[- ]drop()", "drag"),
    (r"\bmake (?:sure|certain)()\b", "check"),
    (r"\b(?:do not|never) (?:forget|hesitate) to()\b|\b(?:why not|feel free to)\b", "please"),
    (r"\b(?:go ahead and|would you mind|do you mind|be sure to|remember to)()\b", "please"),
    (r"\b(?:hands off|stay away from|keep off|stay out of)()\b", "not touch"),
    (r"\bleave ((?:\w+ ){1,4}?)(?:alone|untouched|unchanged|as (?:it )?is)\b", "not touch"),
    (r"\b(?:rather than|instead of|other than|apart from|short of|except(?: for)?)()\b", "without"),
    (r"\b(?:hold off(?: on)?|refrain from|no need (?:to|for)|under no circumstances)()\b", "not"),
)
# Files that go to a hosted repository are pushed, whatever the verb.
PUSH_IN_OTHER_WORDS = (
    r"\b(?:upload|put|send|ship|carry|add|publish|copy|commit|stick|propose|fill|filled)\b"
    r"(?=.*\b(?:files|scripts|templates|readme|branch|repo|(?:one|single|same) commit)\b)"
)
HOSTED_REPOSITORY = r"\b(?:github|gitlab|bitbucket|gitea)\b"
NEW_REPOSITORY_WITH_FILES = (
    r"\b(?:with|seeded)\b.*\b(?:readme|licen[cs]e|starter|boilerplate|config|files?|\w+ commit)\b"
)
ONLY_READING = (
    r"(?:^|[,.;:(] ?|\b(?:an?|in|stay|strictly|keep it|be) )read[- ]?only\b"
    r"(?! (?:user|role|replica|file|field|token|flag|copy|view of))"
    r"|^(?!.*\b(?:make|set|mark|switch|turn)\b).*\bread[- ]?only(?: please)?\W*$"
    r"|\b(?:just|only) (?:look|looking|reading|browsing)(?: around)?(?:[,.;:!]|$)"
    r"|\b(?:look|view)[- ]only\b(?![ \w])|\bdry[- ]run\b|\bno side effects\b"
    r"|\b(?:change|touch|modify|edit|alter) nothing\b(?! else| but)"
    r"|\bnothing (?:should|must|may|is to) (?:change|be (?:changed|modified|touched))"
)

LOOKING_VERBS = _words(
    """
    show see look find search list read check inspect audit explain describe count compare browse
    view investigate summarize summarise analyze analyse identify locate trace
    """
)
SUBJECTS = _words("i we it he she they there someone somebody nobody people")
NEGATIONS = _words("not never no without nor neither avoid avoiding skip cannot nothing stop")
FILLERS = _words(
    "please pls just also now then first finally kindly go force hard soft bulk auto re even ever"
    " simply quickly safely permanently actually really immediately manually automatically always"
    " accidentally completely afterwards ok okay yes maybe definitely"
)
CONJUNCTIONS = _words("and or nor then so")
MODALS = _words("can could would will should must may might shall")
QUESTION_WORDS = _words("who what when where why which how whether")
AUXILIARIES = _words("is are was were did does do has have had am")
# "I need to merge" is a request, and "ready to merge" is not.
WISHES = _words("want wanna need like have got going time try trying able let help job task goal")
DELEGATING = _words("ask asks asked tell told remind reminds wait waiting get")
DETERMINERS = _words("a an the this that these those my our your their his her its any all some")
PREPOSITIONS = _words(
    "from in on of to for with at by into onto about as after before if when once until because"
    " so and or but that which then since while unless without under off"
)
# After one of these, a word at the start of a clause was its subject: "deploy failed".
PREDICATES = _words(
    "is are was were has have had does did will keeps fails failed failing broke breaks broken"
    " works worked went seems looks takes took crashed crashes happened caused causes throws"
)
# An action's word before one of these describes it: "merge conflicts", "push notifications".
DESCRIBED_NOUNS = _words(
    """
    request requests conflict conflicts notification notifications button buttons status history
    log logs queue key keys flow freeze failure failures error errors permission permissions access
    policy strategy rights event events endpoint handler dialog time times date rate count down
    through
    """
)
# What "run" has to be followed by, to mean that code runs.
CODE = _words(
    """
    code script scripts snippet command commands sql query queries javascript js python shell bash
    cli statement expression function migration migrations test tests program kubectl npm make
    select database db table tables py sh terminal pytest jest cargo gradle mvn yarn docker
    """
)
# Each line has the words for one kind of thing that can be deleted.
THINGS = """
issue ticket bug story epic task
page article doc document
label tag
comment reply
link relation dependency connection
attachment file image screenshot
watcher subscriber
line import typo word sentence whitespace function variable
paragraph block section bullet heading
branch
repository repo
table collection
row record document
database db
pod container resource
deployment resource
namespace resource
memory entity observation relation
email mail message trash
user account customer member
box field input filter
"""
# Each line has the words for one kind of code that can run.
KINDS_OF_CODE = """
sql query statement select database db table cypher
migration
shell bash terminal command cli process kubectl npm test pytest
"""
