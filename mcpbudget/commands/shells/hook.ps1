# A function would change `--`, arrays, piped bytes and `$?` on their way. An alias does not.
Set-Alias -Scope Global _mcpbudget_gemini @LAUNCHER@
if (-not (Test-Path Function:gemini) -and -not (Test-Path Alias:gemini)) {
    Set-Alias -Scope Global gemini _mcpbudget_gemini
}

if ((Get-Command gemini).Definition -match '_mcpbudget_gemini') {
    $env:MCPBUDGET_VIA = 'launch'
    $env:MCPBUDGET_HOOK = 'powershell'
} else {
    $env:MCPBUDGET_HOOK = $null
    [Console]::Error.WriteLine('mcpbudget: your own gemini alias or function is kept, so there is no hook. To have both, make it call _mcpbudget_gemini.')
}
