from mcpbudget.cli import main

main()
