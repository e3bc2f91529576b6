<#
.SYNOPSIS
Installs or upgrades nwd-mcp for the current user. It needs no administrator rights.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\install.ps1 -WhatIf

.EXAMPLE
powershell -ExecutionPolicy Bypass -File .\install.ps1 -Client claude-desktop
#>
[CmdletBinding(SupportsShouldProcess = $true, DefaultParameterSetName = 'Install')]
param(
    # The program directory of a Navisworks that the registry does not list.
    [Parameter(ParameterSetName = 'Install')] [string[]] $NavisworksDir = @(),
    # An MCP client to configure as well.
    [Parameter(ParameterSetName = 'Install')]
    [ValidateSet('claude-desktop', 'claude-code', 'cursor', 'vscode', 'codex')] [string] $Client,
    [Parameter(ParameterSetName = 'Rollback', Mandatory = $true)] [switch] $Rollback,
    [Parameter(ParameterSetName = 'Uninstall', Mandatory = $true)] [switch] $Uninstall,
    # With -Uninstall: also remove settings, baked tools, snapshots and recovery files.
    [Parameter(ParameterSetName = 'Uninstall')] [switch] $Purge
)

$python = Join-Path (Join-Path $PSScriptRoot 'runtime') 'python.exe'
if (-not (Test-Path -LiteralPath $python)) {
    Write-Error 'runtime\python.exe is not beside this script. Unpack the whole ZIP first.'
    exit 2
}

$arguments = @($PSCmdlet.ParameterSetName.ToLowerInvariant())
# Windows PowerShell would turn a final backslash into an escaped quote.
foreach ($directory in $NavisworksDir) { $arguments += '--navisworks-dir', $directory.TrimEnd('\') }
if ($Client) { $arguments += '--client', $Client.ToLowerInvariant() }
if ($Purge) { $arguments += '--purge' }
if ($WhatIfPreference) { $arguments += '--dry-run' }

$global:LASTEXITCODE = 2
& $python -I -m nwd_gateway @arguments
exit $LASTEXITCODE
