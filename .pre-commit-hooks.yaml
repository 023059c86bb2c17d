- id: mcpbudget
  name: mcpbudget
  description: Holds the MCP tools of a Gemini CLI project to their budget. Starts no server.
  entry: mcpbudget check --isolated --all-profiles --workflows --for-commit
  language: python
  files: (^|/)(\.gemini/|\.github/(workflows|actions)/|mcpbudget\.(toml|lock)$|profiles/)
  pass_filenames: false
