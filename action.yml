name: mcpbudget
description: Holds the MCP tools of a Gemini CLI project to their budget. Starts no server.
inputs:
  path:
    description: A project folder, a settings file, a workflow or an extension's manifest.
    default: "."
  strict:
    description: Whether warnings fail too.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PROJECT: ${{ inputs.path }}
        STRICT: ${{ inputs.strict }}
      run: |
        # The job keeps its own Python, so only this step is told where libpython is.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/mcpbudget"
        bin="$RUNNER_TEMP/mcpbudget/bin"
        [ -d "$bin" ] || bin="$RUNNER_TEMP/mcpbudget/Scripts"
        "$bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        check=("$bin/mcpbudget" check --isolated --all-profiles --workflows)
        [ "$STRICT" != true ] || check+=(--strict)
        # The second run gives the annotations and the exit status.
        PYTHONUTF8=1 "${check[@]}" --format markdown -- "$PROJECT" >> "$GITHUB_STEP_SUMMARY" || true
        PYTHONUTF8=1 "${check[@]}" --format github -- "$PROJECT"
