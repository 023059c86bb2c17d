"""Takes secrets out of every finding, so that no rule has to remember to."""

import re

from mcpbudget.core.secrets import hide_tokens, is_secret_name
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.variables import Expanded, expanded_in
from mcpbudget.rules.finding import Finding

_SHORTEST = 4
# Messages are made of such words and numbers, so they count only in quotes.
_ORDINARY = r"[A-Za-z][a-z]{0,10}|[\d.]{1,6}"


class Unexpander:
    """Puts back what was typed, wherever a text holds a setting with a variable's value in it."""

    def __init__(self, prediction: Prediction) -> None:
        # By their first characters, so that the work does not grow with the number of settings.
        self._typed_by_start: dict[str, dict[str, str]] = {}
        settings = _expanded_settings(prediction)
        if not settings:
            return
        public_names = set(prediction.by_name)
        for tool in prediction.tools:
            public_names.update((tool.name, tool.gemini_name))
        for setting in settings:
            if setting not in public_names:
                self._add(setting)

    def _add(self, setting: Expanded) -> None:
        value = str(setting)
        typed = setting.typed
        is_secret = any(is_secret_name(name) for name in setting.variables)
        if len(value) < _SHORTEST or (re.fullmatch(_ORDINARY, value) and not is_secret):
            value = f'"{value}"'
            typed = f'"{typed}"'
        self._typed_by_start.setdefault(value[:_SHORTEST], {})[value] = typed

    def without_secrets(self, finding: Finding) -> Finding:
        autofix = finding.autofix
        if autofix:
            autofix = autofix._replace(summary=self.text(autofix.summary))
        return finding._replace(
            message=self.text(finding.message),
            fix=self.text(finding.fix),
            plural=self.text(finding.plural),
            details=tuple(self.text(detail) for detail in finding.details),
            autofix=autofix,
        )

    def text(self, text: str) -> str:
        if not self._typed_by_start:
            return hide_tokens(text)
        pieces = []
        position = 0
        while position < len(text):
            candidates = self._typed_by_start.get(text[position : position + _SHORTEST], {})
            matching = [value for value in candidates if text.startswith(value, position)]
            found = max(matching, key=len, default=text[position])
            pieces.append(candidates.get(found, found))
            position += len(found)
        return hide_tokens("".join(pieces))


def _expanded_settings(prediction: Prediction) -> list[Expanded]:
    setup = prediction.setup
    values = [layer.values for layer in setup.settings.layers]
    values += [extension.manifest.values for extension in setup.extensions]
    values += [server.config for server in setup.servers]  # also those that are off
    return list(expanded_in(values))
