"""PowerShell commands against PowerShell and path rules. The client starts `pwsh` for each, so this one is slow."""

from random import Random

from scenarios import Scenario, call

from families._common import MODES, settings

COUNT = 4

COMMANDS = [
    "make a", "MAKE b", "make 'a;b'", "make", "npm test", "npm run build", "git status", "git push origin",
    "Get-ChildItem src", "ls", "gci -Path src -Recurse", "Get-Content a.txt", "cat .env", "Get-Content /etc/passwd",
    "Test-Path src", "Write-Output hi", "Get-Date", "Remove-Item a.txt", "del b.txt", "Set-Content docs/a.md x",
    "Set-Content a.txt x", "iwr shop.test", "Get-Process", "make $x", "make (zip a)", "make a > out.txt", "cd src",
    "zip a 2>&1",
]  # fmt: skip
FILTERS = ["Select-Object -First 3", "Out-Null", "Measure-Object", "Sort-Object", "zip"]
PATTERNS = [
    "make *", "Make:*", "make a", "npm *", "npm run *", "npm test", "git *", "git push *", "zip *", "Get-ChildItem *",
    "ls *", "Remove-Item *", "del *", "Invoke-WebRequest *", "Get-*", "* b", "Set-Content *",
]  # fmt: skip
OTHERS = ["Read(.env)", "Edit(docs/**)", "Edit(*.txt)", "Bash(make *)", "PowerShell"]


def line(rng: Random) -> str:
    first = rng.choice(COMMANDS)
    return rng.choice([first] * 4 + [f"{first}; {rng.choice(COMMANDS)}", f"{first} | {rng.choice(FILTERS)}"])


def scenario(rng: Random) -> Scenario:
    def rule(_: str) -> str:
        return rng.choice(OTHERS) if rng.random() < 0.2 else f"PowerShell({rng.choice(PATTERNS)})"

    return {
        "settings": settings(rng, rule, rng.randint(4, 10)),
        "mode": rng.choice(MODES),
        "env": {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        "calls": [call("PowerShell", command=line(rng)) for _ in range(25)],
    }
