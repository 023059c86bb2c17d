from mcpbudget.commands import main

main()
