function _mcpbudget_gemini
    # This succeeds whenever mcpbudget is installed and can start.
    if command -q mcpbudget; and command mcpbudget status --prompt >/dev/null 2>&1
        command mcpbudget run --hook fish -- $argv
    else
        echo "mcpbudget cannot be run, so Gemini CLI starts without it." >&2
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
