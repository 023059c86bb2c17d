from mcpbudget.commands import run_mcpbudget

run_mcpbudget()
