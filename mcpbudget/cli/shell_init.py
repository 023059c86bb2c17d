import sys
from typing import Annotated

from typer import Argument

from mcpbudget.report import hooks


def shell_init(
    shell: Annotated[
        hooks.ShellName, Argument(metavar="SHELL", help="bash, zsh, fish or powershell.")
    ],
) -> None:
    """Print the hook that makes `gemini` follow your profile.

    With the hook, `mcpbudget use NAME` changes no file in the project, and every launch is
    checked. Add the line for your shell to its start-up file, after any alias for gemini.

    \b
    Examples:
      eval "$(mcpbudget shell-init bash)"
      eval "$(mcpbudget shell-init zsh)"
      mcpbudget shell-init fish | source
      mcpbudget shell-init powershell | Out-String | Invoke-Expression
    """
    # As bytes, since Windows would add carriage returns, which Git Bash takes for text.
    sys.stdout.buffer.write(hooks.script(shell).encode())
