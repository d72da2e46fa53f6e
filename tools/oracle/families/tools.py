"""Agent, Skill, Monitor and the sandbox, against rules for a name, a parameter or a whole tool."""

from random import Random

from scenarios import HOME, PROJECT, Call, Scenario, call

from families._common import MODES, settings

COUNT = 16

SKILLS = {
    f"{PROJECT}/.claude/skills/plain/SKILL.md": "model: haiku",
    f"{PROJECT}/.claude/skills/deploy/SKILL.md": "allowed-tools: Bash(unused *)",
    f"{HOME}/.claude/skills/deploy-all/SKILL.md": "allowed-tools:\n  - Bash(unused *)",
    f"{HOME}/.claude/skills/notes/SKILL.md": "allowed-tools: []",
    f"{PROJECT}/.claude/commands/team/review.md": "allowed-tools: Bash(unused *)",
}
RULES = [
    "Agent", "Task", "Agent(*)", "Agent(Explore)", "Task(Plan)", "Agent(general-purpose)", "Agent(helper)",
    "Agent(Ex*)", "Agent(explore)", "Agent(model:opus)", "Agent(model:*)", "Agent(subagent_type:Pl*)",
    "Skill", "Skill(plain)", "Skill(deploy)", "Skill(deploy *)", "Skill(deploy:*)", "Skill(dep*)", "Skill(/notes)",
    "Skill(team:*)", "Skill(team:review)", "Skill(review)", "Skill(skill:plain)", "Skill(skill:dep*)", "Skill(args:a*)",
    "Monitor", "Monitor(make *)", "Monitor(command:make*)", "Monitor(timeout_ms:1000)", "Bash", "Bash(make *)",
    "Bash(make a)", "Bash(timeout:*)", "Bash(timeout:5*)", "Bash(run_in_background:true)", "Bash(description: b*)",
    "Bash(dangerouslyDisableSandbox:true)", "Bash(command:make a)", "Cron*", "CronList", "*l",
]  # fmt: skip
COMMANDS = ["make a", "make b && ls", "ls", "zip a b", "docker run a", "echo a > b", "ls | wc -l", "zip $X"]


def calls(rng: Random) -> list[Call]:
    def some(**fields: object) -> dict[str, object]:
        return {name: value for name, value in fields.items() if rng.random() < 0.35}

    kinds = [{"subagent_type": kind} for kind in ("Explore", "Plan", "helper", "general-purpose")] + [{}]
    skills = ["plain", "deploy", "/deploy", "deploy-all", "notes", "team:review"]
    shell = {"timeout": 5000, "run_in_background": True, "description": "build", "dangerouslyDisableSandbox": True}
    return [
        *(call("Agent", description="d", prompt="p", **kind, **some(model="opus")) for kind in kinds),
        *(call("Skill", skill=skill, **some(args="a b")) for skill in skills),
        *(call("Bash", command=command, **some(**shell)) for command in COMMANDS),
        *(call("Monitor", command=line, description="d", timeout_ms=1000) for line in rng.sample(COMMANDS, 5)),
        call("CronList"),
        call("CronCreate", cron="1 1 1 1 *", prompt="p"),
    ]


def scenario(rng: Random) -> Scenario:
    layers = settings(rng, lambda _: rng.choice(RULES), rng.randint(2, 9))
    if rng.random() < 0.3:
        layers.setdefault("user", {})["sandbox"] = {
            "enabled": True,
            "autoAllowBashIfSandboxed": rng.random() < 0.7,
            "allowUnsandboxedCommands": rng.random() < 0.7,
            "excludedCommands": rng.sample(["docker *", "make:*", "ls"], 1),
        }
    files = {path: f"---\ndescription: d\n{keys}\n---\nDo it.\n" for path, keys in SKILLS.items()}
    files[f"{PROJECT}/.claude/agents/helper.md"] = "---\nname: helper\ndescription: d\n---\nHelp.\n"
    return {"settings": layers, "mode": rng.choice(MODES), "files": files, "calls": calls(rng)}
