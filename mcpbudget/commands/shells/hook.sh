_mcpbudget_gemini() {
  set -- "$(@FIND@ gemini)" "$@"
  if [ -n "$1" ] && [ -x @PYTHON@ ] && [ -d @PACKAGE@ ]; then
    # With -E and -P, Python imports nothing from the current folder.
    @PYTHON@ -E -P -c 'import sys; from mcpbudget.commands import run_gemini; run_gemini(sys.argv.pop(1))' "$@"
  else
    [ -z "$1" ] || echo "mcpbudget cannot be run, so Gemini CLI starts without it." >&2
    shift
    command gemini "$@"
  fi
}

# With the word `function`, an alias called gemini is not expanded here.
typeset -f gemini >/dev/null 2>&1 || function gemini { _mcpbudget_gemini "$@"; }

_mcpbudget_is_hooked() {
  case "$(alias gemini 2>/dev/null)" in
    *_mcpbudget_gemini*) return 0 ;;
    "") ;;
    # An alias reaches the function only if nothing but variables stands before its `gemini`.
    *) alias gemini | command grep -Eq \
      "gemini='?(([A-Za-z0-9_]+=(\"[^\"]*\"|[^ ])*|noglob|nocorrect) +)*gemini( |'|$)" || return 1 ;;
  esac
  case "$(typeset -f gemini)" in
    *_mcpbudget_gemini*) return 0 ;;
    *) return 1 ;;
  esac
}

if _mcpbudget_is_hooked; then
  export MCPBUDGET_VIA=launch MCPBUDGET_HOOK=@SHELL@
else
  unset MCPBUDGET_HOOK
  echo "mcpbudget: your own gemini alias or function is kept, so there is no hook." \
    "To have both, make it call _mcpbudget_gemini." >&2
fi
unset -f _mcpbudget_is_hooked
