# A function would change `--`, arrays, piped bytes and `$?` on their way. An alias does not.
Set-Alias -Scope Global _mcpbudget_gemini @LAUNCHER@
if (-not (Test-Path Function:gemini) -and -not (Test-Path Alias:gemini)) {
    Set-Alias -Scope Global gemini _mcpbudget_gemini
}

# An alias cannot look before it leaps, so this steps in once mcpbudget has been uninstalled.
$ExecutionContext.InvokeCommand.CommandNotFoundAction = & {
    $earlier = $ExecutionContext.InvokeCommand.CommandNotFoundAction
    {
        param($name, $lookup)
        if ($name -eq @LAUNCHER@) {
            [Console]::Error.WriteLine('mcpbudget cannot be run, so Gemini CLI starts without it.')
            $lookup.Command = Get-Command gemini -Type Application, ExternalScript -TotalCount 1
        } elseif ($earlier) {
            $earlier.Invoke($name, $lookup)
        }
    }.GetNewClosure()
}

if ((Get-Command gemini).Definition -match '_mcpbudget_gemini') {
    $env:MCPBUDGET_VIA = 'launch'
    $env:MCPBUDGET_HOOK = 'powershell'
} else {
    $env:MCPBUDGET_HOOK = $null
    [Console]::Error.WriteLine('mcpbudget: your own gemini alias or function is kept, so there is no hook. To have both, make it call _mcpbudget_gemini.')
}
