"""The words that people use in a task, and the words that tools use for the same things."""

import re
from functools import cache

from mcpbudget.tools.terms import stem

# Each line has what a person says, and after the colon what a tool says.
_ACTIONS = """
make new open start raise draft write add turn copy put cut publish: create add
create migrate import mirror port convert generate scaffold setup: create post write
write save dump export put copy publish store keep record note log: write create post add
change fix modify rewrite rename correct bump tweak adjust mark set: update edit patch
close refactor replace migrate append edit update: update edit patch
strip clean implement resolve format translate swap: update edit
find look lookup locate grep hunt discover check research: search find query
see show view read inspect check summarize summarise gist explain tell: get read retrieve
pull grab copy: get read retrieve
list overview enumerate: list
delete remove forget drop erase clear purge wipe discard rid trash: delete remove
send announce notify ping share post: post message send
answer reply respond: reply thread comment
note feedback remark: comment
move rename relocate archive organize organise tidy: move
assign give hand reassign owner: assign assignable
attach upload: upload attachment
compare difference differ changed versus vs: diff comparison compare
undo unstage revert rollback oops accidentally: reset
close done reopen progress move mark: transition
pick choose: select
hit press tap: click
several multiple each every bulk: batch multiple
bin scrap nuke wrong obsolete: delete remove
report: create issue
finish finished complete reject: transition
tack insert prepend append bottom end: patch children add
disconnect unlink detach: remove link
previous: back
download grab save: download
gather collect: move
say says suggest advise: documentation docs
"""
_THINGS = """
pr prs: pull request github
mr mrs: merge request gitlab
squash land ship: merge
review approve: review diff comment
approve lgtm reviewer mergeable numbered: pull request review
numbered: issue
ticket ticketkey bug story epic backlog: issue
triage groom: issue update comment label assign
ticketkey ticket sprint: jira linear
block depend waiting relate duplicate: link dependency
watch subscribe follow loop notified: watcher user
repo repos: repository git
clone copy: fork
ci green passing pipeline: status
commit: git commit add status
history changelog blame commits: log history
stage staged unstaged uncommitted untracked wip index: git staged add status diff
switch checkout branch: git branch checkout
folder dir directory codebase: filesystem directory
disk filename readme: filesystem file read text edit write
local locally workspace: filesystem git
file: filesystem create
csv json yaml markdown css html config script source todo: filesystem file
save export dump: filesystem
imagename: filesystem media image file
big biggest large largest space heavy heaviest smallest: size
newest oldest modified permissions: info
structure layout laid hierarchy: tree children
doc docs documentation manual guide: documentation docs library
reference official recommended: documentation docs library
framework package sdk library howto syntax: library documentation
wiki runbook handbook article spec postmortem: page
table row database db tracker: database data source query page
paragraph bullet checkbox heading callout section: block section
web site website webpage ui frontend localhost: browser navigate
picture pic screenshot capture photo visually: screenshot image
phone iphone mobile tablet viewport responsive width: resize emulate
login signin sign signup form submit enter: fill form type click
button: click
dropdown: select option
popup modal: dialog
js javascript: console evaluate
error errors crash: console
call xhr endpoint: network request
url online internet: fetch url
chat channel dm: channel message slack
thumbs emoji react: reaction
who person people teammate colleague member: user profile
remember memorize recall forget prefer preference: memory observation entity node
think reason brainstorm ponder tradeoff: sequential thinking thought
clock timezone zone now today tomorrow hours: time timezone
spend spent bill expense pay money charge cost cheaper: cost explorer billing
invoice: billing
cost price rate: pricing
spike jump unusual surprise: anomaly
save saving oversized rightsize idle underused waste: optimizer optimization
ec2 s3 rds lambda iam vpc dynamodb cloudfront ecs eks ebs sqs sns amazon: aws
bedrock sagemaker fargate aurora redshift athena cloudwatch cloudformation kms: aws
quota quotas limit practices: documentation docs
hours spent timesheet: worklog
env environment: env variable
plus total: sum
use usage function call: code
link article blog advisory: fetch
tooltip mouse: hover
drag dragged: drag drop
escape shortcut keyboard: press key
localstorage cookie dom computed: evaluate browser
wide px: resize browser
sprint iteration: sprint board
wording rewrite reword: update markdown section
tag: label
owns belongs depends: relation
weigh consider methodically systematically stepwise: sequential thinking
mention email author: user
helpdesk: service desk
attached attachment: attachment download
repro reproduce: browser navigate click
since recent lately yesterday: log history
ticketkey: get search
picker: select option
scrape render rendered spa e2e: browser navigate evaluate
looks appearance css pixel mockup design: screenshot
page click form button tab: snapshot browser
warning warnings: console
payload: network request
tag revision hash sha conflict: git show status
sprint: backlog
memorise know knew kept keep told learned fact: memory observation entity
variable variables: env
signed whoami: self
access allowed: allowed permissions
content body text page: markdown content
upgrade deprecated idiomatic example: library documentation
react vue svelte angular astro nuxt remix vite webpack tailwind: library documentation
express fastify nestjs prisma drizzle mongoose supabase firebase stripe: library documentation
django flask fastapi pydantic sqlalchemy pandas polars numpy pytorch: library documentation
langchain celery pytest jest vitest cypress zod redux zustand tanstack: library documentation
rails laravel spring tokio axum serde flutter terraform kubernetes: library documentation
pacific eastern europe asia london berlin paris madrid warsaw lisbon dubai: timezone time
tokyo seoul singapore sydney bangalore mumbai india japan beijing shanghai: timezone time
york francisco chicago seattle toronto angeles paulo auckland: timezone time
teamchat: slack chat channel post message send
relativedate: current time
xlsx xls spreadsheet workbook: excel sheet
pptx ppt powerpoint slide deck: ppt presentation slide
docx: word document paragraph
md: markdown write
stock shares ticker investment invest financial earnings: stock ticker finance price
bitcoin btc eth ethereum crypto token coin: crypto price
near nearby route trip tour travel drive neighborhood hotel restaurant: geocode places map
news headline trend: news trending stories
paper preprint study literature: paper arxiv article
rain temperature sunny storm: weather forecast
plot graph visualize diagram: chart
calculate compute estimate average percentage ratio: calculate calculator
recipe dish dinner meal cook: recipe
painting artwork sculpture: museum
history historical background encyclopedia: wikipedia
"""
# Terms that leave little doubt about the product, although they do not name it.
_PRODUCTS = {
    "ticketkey": "jira linear",
    "mr": "gitlab",
    "amazon": "aws",
    "localhost": "browser",
    stem("filename"): "filesystem",
}
NICKNAMES = {"k8s": "kubernetes", "kube": "kubernetes", "gh": "github", "pg": "postgres"}
# Patterns such as URLs, each with a word for its kind. An earlier pattern takes its text first.
_SHAPES = (
    (
        r"(?i)\b(?:tell|inform|warn|notify|ping|let) "
        r"(?:(?:the|my|our) (?:\w+ )?team|every(?:one|body))\b",
        "teamchat",
    ),
    (r"(?:https?://)?(?:localhost|127\.0\.0\.1)\S*", "localhost"),
    (r"(?i)\b(?:staging(?! area)|home ?page|landing page|web ?app|live site)\b", "localhost"),
    (r"[\w.]+@[\w.]+", "person"),
    (r"(?<=//)docs(?=\.)", "docs"),
    (r"https?://\S+|\b[\w.-]+\.(?:com|org|net|io|dev)\b\S*", "url"),
    (r"\b[A-Z][a-z]+\.js\b|(?i:\bhow (?:do|to|does|can|is|are)\b)", "howto"),
    (r"(?i)[\w./-]*\.(?:png|jpe?g|gif|svg|webp)\b", "imagename"),
    (r"[\w./-]*\.[a-z]{2,12}\b|\b(?:Docker|Make)files?\b", "filename"),
    (r"(?<!\S)[.~]/\S*|\b[\w/]+/(?!\S)", "folder"),
    (r"\b(?:feat|feature|fix|bugfix|hotfix|release|chore)/\S+", "branch"),
    (r"\b[\w-]+/[\w-]+\b", "repo"),
    (r"\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}\b", "sha"),
    (r"(?<!\S)#\d+\b", "numbered"),
    (r"(?<!\S)!\d+\b", "mr"),
    (r"(?i)\bworking (?:tree|copy)\b", "uncommitted"),
    (r"(?<!\S)#[a-z][\w-]*", "channel"),
    (r"\b[A-Z]{2,10}-\d+\b", "ticketkey"),
    (r"(?i)\b\d\d?(?::\d\d)?\s?[ap]m\b|\b\d\d?:\d\d\b|\b(?:utc|gmt|[pec][sd]t|jst)\b", "timezone"),
)
_RELATIVE_DATE = (
    r"(?i)\b(?:last|past|next|this|coming) "
    r"(?:\w+ )?(?:\d+h|hour|\w*day|week|weekend|month|year)s?\b"
)


def stems(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in text.split())


_OTHER_TOOL_VERBS = stems("batch click patch reset search select")
FINDING_VERBS = stems("search list find resolve navigate snapshot status")
READING_VERBS = stems("get read retrieve query open")
DESTROYING_VERBS = stems("delete remove drop reset")


def extract_shapes(task: str) -> tuple[str, dict[str, str]]:
    """Takes URLs, file names and the like out of a task, since only their kind matters.

    Returns the rest of the text, and an example of each kind that was found.
    """
    rest = task
    examples_by_kind = {}
    for extension in re.findall(r"(?<=\w\.)(?:pdf|docx|xlsx|pptx|md)\b", task):
        examples_by_kind[extension] = f".{extension}"
    relative_date = re.search(_RELATIVE_DATE, task)
    if relative_date:
        examples_by_kind["relativedate"] = relative_date.group()
    for pattern, kind in _SHAPES:
        match = re.search(pattern, rest)
        if match:
            examples_by_kind[kind] = match.group()
            rest = re.sub(pattern, " ", rest)
    return rest, examples_by_kind


def related(term: str) -> set[str]:
    """The terms that a tool may use for what a person calls by this term."""
    return _related_terms().get(term, set())


def implied_products(term: str) -> frozenset[str]:
    """The products that the term points to, as a ticket key points to Jira or Linear."""
    return stems(_PRODUCTS.get(term, ""))


@cache
def actions() -> frozenset[str]:
    """The terms that are verbs. They say little about which server is meant."""
    verbs = _OTHER_TOOL_VERBS | READING_VERBS
    for line in _ACTIONS.strip().splitlines():
        person_words, _ = line.split(":")
        verbs |= stems(person_words)
    return verbs


@cache
def _related_terms() -> dict[str, set[str]]:
    related_terms: dict[str, set[str]] = {}
    for table in (_ACTIONS, _THINGS):
        for line in table.strip().splitlines():
            person_words, tool_words = line.split(":")
            tool_terms = stems(tool_words)
            for term in stems(person_words):
                related_terms.setdefault(term, set()).update(tool_terms)
    return related_terms
