function global:_mcpbudget_gemini {
    # PowerShell reads a,b as a list, and a program expects it as it was typed.
    for ($i = 0; $i -lt $args.Count; $i++) {
        if ($args[$i] -is [array]) { $args[$i] = $args[$i] -join ',' }
    }
    $program = Get-Command mcpbudget -CommandType Application -ErrorAction Ignore | Select-Object -First 1
    $lead = 'run', '--hook', 'powershell', '--'
    if (-not $program -or -not (Test-Path -LiteralPath $program.Source)) {
        [Console]::Error.WriteLine('mcpbudget cannot be run, so Gemini CLI starts without it.')
        $program = Get-Command gemini -CommandType Application | Select-Object -First 1
        $lead = @()
    }
    if ($MyInvocation.ExpectingInput) {
        $input | & $program @lead @args
    } else {
        & $program @lead @args
    }
}

if (-not (Test-Path Function:gemini)) {
    Set-Item Function:global:gemini $function:_mcpbudget_gemini
}

if ((Get-Command gemini).Definition -match '_mcpbudget_gemini|--hook') {
    $env:MCPBUDGET_VIA = 'launch'
    $env:MCPBUDGET_HOOK = 'powershell'
} else {
    $env:MCPBUDGET_HOOK = $null
    [Console]::Error.WriteLine('mcpbudget: your own gemini alias or function is kept, so there is no hook. To have both, make it call _mcpbudget_gemini.')
}
