"""Products that a task names, although no server is about them."""

import re
from collections.abc import Sequence

from mcpbudget.suggest.areas import Area
from mcpbudget.suggest.task import Task
from mcpbudget.tools.terms import stem

# A name that is also a common word counts only with its capital.
_NAMES = """
github gitlab bitbucket gitea jira confluence trello asana clickup youtrack redmine basecamp todoist
airtable salesforce hubspot zendesk servicenow freshdesk shopify paypal quickbooks xero figma miro
canva gmail dropbox onedrive sharepoint whatsapp mattermost twilio mailchimp sendgrid datadog
grafana prometheus pagerduty opsgenie splunk kibana elasticsearch jenkins circleci argocd sonarqube
snyk vercel netlify heroku cloudflare aws gcp kubernetes postgres postgresql mysql mongodb redis
sqlite bigquery databricks supabase firebase kafka okta spotify youtube reddit linkedin wordpress
slack sentry
Notion Linear Teams Discord Telegram Outlook Stripe Zoom Snowflake Azure Intercom Obsidian
""".split()
# Whoever asks for these wants something about the product, and not the product itself.
_ABOUT = {stem(word) for word in ("documentation", "url", "localhost", "filename", "code", "news")}


def without_absent_products(text: str, areas: Sequence[Area]) -> tuple[str, list[str]]:
    """The task without the steps that need such a product, and their names as it writes them."""
    kept, absent = [], []
    for step in re.split(r"((?:[,;.!?]\s|[\n、。]|\band\b|\bthen\b)+)", text):
        named = [word for word in re.findall(r"[A-Za-z]+", step) if _is_absent(word, areas)]
        task = Task(step) if named else None
        if not task or _ABOUT & task.said or stem("docs") in task.said:
            kept.append(step)
            continue
        absent += named
        if any(area.share_named(task.said) == 1 for area in areas):
            kept.append(step)
    return "".join(kept), list(dict.fromkeys(absent))


def _is_absent(word: str, areas: Sequence[Area]) -> bool:
    if word not in _NAMES and word.lower() not in _NAMES:
        return False
    name = word.lower().replace("postgresql", "postgres")
    return not any(name in area.about for area in areas)
