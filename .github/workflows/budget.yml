# An example of the action. Another repository names it as OWNER/mcpbudget@REF.
name: MCP tool budget
on: pull_request
permissions:
  contents: read
jobs:
  budget:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          path: examples
          strict: "true"
