function _mcpbudget_gemini
    set -l program (command -s gemini)
    if test -n "$program" -a -x @PYTHON@ -a -d @PACKAGE@
        # With -E and -P, Python imports nothing from the current folder.
        @PYTHON@ -E -P -c 'import sys; from mcpbudget.commands import run_gemini; run_gemini(sys.argv.pop(1))' $program $argv
    else
        test -z "$program"; or echo "mcpbudget cannot be run, so Gemini CLI starts without it." >&2
        command gemini $argv
    end
end

if functions -q gemini
    # An alias is a function that calls `command gemini`. It keeps its arguments.
    functions gemini | string replace -ar '\bcommand gemini(?=\s|$)' _mcpbudget_gemini | source
else
    function gemini --description 'Gemini CLI, with the profile that mcpbudget remembers'
        _mcpbudget_gemini $argv
    end
end

if functions gemini | string match -q '*_mcpbudget_gemini*'
    set -gx MCPBUDGET_VIA launch
    set -gx MCPBUDGET_HOOK fish
else
    set -e -g MCPBUDGET_HOOK
    echo "mcpbudget: your own gemini alias or function is kept, so there is no hook." \
        "To have both, make it call _mcpbudget_gemini." >&2
end
