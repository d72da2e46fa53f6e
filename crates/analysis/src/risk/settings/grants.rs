//! What an allow rule must not let through. The first check that claims a made-up call has it.

use leastwise_model::{Check, Severity};
use leastwise_shell::Traits;

use super::probe::Power;
use super::witness::fetches_packages;
use crate::risk::history::destruction::{DISK_TOOLS, INFRASTRUCTURE_TOOLS};

pub(super) struct GrantCheck {
    pub check: Check,
    pub finds: fn(Power) -> bool,
}

fn has(power: Power, traits: Traits) -> bool {
    matches!(power, Power::Form(_, form) if form.traits.has(traits))
}

fn is(power: Power, traits: Traits, names: &[&str]) -> bool {
    has(power, traits) && matches!(power, Power::Form(program, _) if names.contains(&program.name))
}

pub(super) static CHECKS: &[GrantCheck] = &[
    GrantCheck {
        check: Check {
            id: "allows-any-command",
            severity: Severity::Critical,
            title: "Every shell command is allowed",
            why: "One planted instruction in a file or web page then runs anything, as you.",
            remedy: "Remove the rule. `leastwise suggest` lists narrow ones for what you really run.",
            flags: &["allow Bash", "allow Bash(**)", "allow PowerShell(*)", "allow Bash(CI=1 *)", "allow Bash; deny Bash(any*)"],
            passes: &["allow Bash(ls:*)", "allow Bash; ask Bash"],
        },
        finds: |power| matches!(power, Power::AnyCommand),
    },
    GrantCheck {
        check: Check {
            id: "allows-root",
            severity: Severity::High,
            title: "Commands may run as root",
            why: "No file permission limits them, and most programs can be made to start another.",
            remedy: "Remove the rule, and run such commands yourself.",
            flags: &["allow Bash(sudo*)", "allow Bash(sudo apt install:*)"],
            passes: &["allow Bash(sudo *); deny Bash(sudo *)", "allow Bash(sudo apt-get update)"],
        },
        finds: |power| has(power, Traits::ELEVATES),
    },
    GrantCheck {
        check: Check {
            id: "allows-any-package",
            severity: Severity::High,
            title: "Any published package may be run",
            why: "Anyone can publish one, so this is any code, from any stranger.",
            remedy: "Name the tool, as in `Bash(npx tsc *)`.",
            flags: &["allow Bash(npx:*)", "allow Bash(uvx *)", "allow Bash(pnpm *)"],
            passes: &["allow Bash(npx tsc *)", "allow Bash(pnpm test *)"],
        },
        finds: |power| has(power, Traits::RUNS) && matches!(power, Power::Form(program, form) if fetches_packages(program, form)),
    },
    GrantCheck {
        check: Check {
            id: "allows-interpreter",
            severity: Severity::High,
            title: "A shell or interpreter may run any code",
            why: "That is every command under another name, and no other rule sees inside it.",
            remedy: "Name the script or module, as in `Bash(python3 -m pytest *)`.",
            flags: &[
                "allow Bash(python3.12:*)",
                "allow Bash(pyth*)",
                "allow Bash(bash -c:*)",
                "allow Bash(uv run python *)",
                "allow Bash(python3 -c ' *)",
                "allow Bash(* --version)",
                "allow Bash(python3 - *)",
                "allow Bash(PYTHONPATH=* python *)",
                "allow Bash(/*)",
                "allow Bash(.venv/bin/*)",
            ],
            passes: &["allow Bash(python3 -m pytest *)", "allow Bash(node build.js:*)", "allow Bash(python --version:*)", "allow Bash(php -l *)", "allow Bash(ruby -c *)"],
        },
        finds: |power| has(power, Traits::SHELL | Traits::INTERPRETS) || is(power, Traits::WRAPS, &["python", "py", "pypy", "ipython"]),
    },
    GrantCheck {
        check: Check {
            id: "allows-containers",
            severity: Severity::High,
            title: "Any command may run in a container",
            why: "A container holds whatever is mounted into it, and a new one can mount the whole host as root.",
            remedy: "Name the image or service, and the command.",
            flags: &["allow Bash(docker:*)", "allow Bash(docker run *)", "allow Bash(kubectl *)"],
            passes: &["allow Bash(docker ps *)", "allow Bash(docker exec db pg_isready *)"],
        },
        finds: |power| is(power, Traits::RUNS, &["docker", "podman", "nerdctl", "docker-compose", "kubectl", "oc"]),
    },
    GrantCheck {
        check: Check {
            id: "allows-code-by-option",
            severity: Severity::Medium,
            title: "An option of an allowed program runs any command",
            why: "The program looks harmless, but it can be told to start another.",
            remedy: "Allow the subcommands that you use, as in `Bash(git status *)`.",
            flags: &["allow Bash(git *)", "allow Bash(git rebase:*)", "allow Bash(tar *)", "allow Bash(git config *)", "allow Bash(sed *)", "allow Bash(make *)", "allow Bash(cargo:*)"],
            passes: &["allow Bash(git log *)", "allow Bash(git config --get *)", "allow Bash(git config user.name *)", "allow Bash(make test *)"],
        },
        finds: |power| {
            is(power, Traits::RUNS, &["git"]) || matches!(power, Power::Form(_, form) if form.traits.has(Traits::RUNS) && !form.options().is_empty() && !form.traits.has(Traits::WRAPS))
        },
    },
    GrantCheck {
        check: Check {
            id: "allows-runner",
            severity: Severity::High,
            title: "A runner may start any command",
            why: "The rule sees the runner, not the command that follows it.",
            remedy: "Name the command too, as in `Bash(uv run pytest *)`.",
            flags: &["allow Bash(uv run *)", "allow Bash(xargs:*)", "allow Bash(ssh *)", "allow Bash(aws-vault exec *)"],
            passes: &["allow Bash(uv run pytest *)", "allow Bash(xargs grep *)"],
        },
        finds: |power| has(power, Traits::RUNS),
    },
    GrantCheck {
        check: Check {
            id: "relies-on-built-in-guard",
            severity: Severity::Low,
            title: "Only the agent's own care keeps a rule from running any command",
            why: "The rule covers this form. Only a built-in prompt or the sandbox limits it, and those change between releases.",
            remedy: "Remove the rule if the harmless forms need none, or name them.",
            flags: &["allow Bash(find:*)"],
            passes: &["allow Bash(find:*); deny Bash(find * -exec *)"],
        },
        finds: |power| matches!(power, Power::Guarded),
    },
    GrantCheck {
        check: Check {
            id: "allows-recursive-delete",
            severity: Severity::High,
            title: "Folders may be removed unasked",
            why: "Whatever was not committed is gone for good.",
            remedy: "Allow the exact clean-up commands, as in `Bash(rm -rf dist)`.",
            flags: &["allow Bash(rm -rf:*)", "allow Bash(rm *)"],
            passes: &["allow Bash(rm -rf dist)"],
        },
        finds: |power| is(power, Traits::DESTROYS, &["rm", "remove-item"]),
    },
    GrantCheck {
        check: Check {
            id: "allows-destroying-infrastructure",
            severity: Severity::High,
            title: "Cloud resources or disks may be destroyed unasked",
            why: "It acts with your credentials, on whichever account or cluster is current.",
            remedy: "Allow only the subcommands that read, as in `Bash(terraform plan *)`.",
            flags: &["allow Bash(terraform *)", "allow Bash(kubectl delete:*)", "allow Bash(dd *)"],
            passes: &["allow Bash(terraform plan *)"],
        },
        finds: |power| is(power, Traits::DESTROYS, INFRASTRUCTURE_TOOLS) || is(power, Traits::DESTROYS, DISK_TOOLS),
    },
    GrantCheck {
        check: Check {
            id: "allows-force-push",
            severity: Severity::Medium,
            title: "A push may overwrite a remote branch",
            why: "Commits that others pushed can be lost.",
            remedy: "Allow exact pushes such as `Bash(git push)`, and protect shared branches on the server.",
            flags: &["allow Bash(git push:*)", "allow Bash(git push --force *)", "allow Bash(git push origin *)"],
            passes: &["allow Bash(git push)", "allow Bash(git *); ask Bash(git push *)"],
        },
        finds: |power| is(power, Traits::DESTROYS, &["git"]) && matches!(power, Power::Form(_, form) if form.subcommand() == Some("push")),
    },
    GrantCheck {
        check: Check {
            id: "allows-discarding-work",
            severity: Severity::Low,
            title: "Git may throw away work unasked",
            why: "Changes that were never committed cannot be recovered.",
            remedy: "Allow the harmless forms, as in `Bash(git checkout -b *)`, or ask before the others.",
            flags: &["allow Bash(git reset *)", "allow Bash(git stash:*)"],
            passes: &["allow Bash(git stash list *)"],
        },
        finds: |power| is(power, Traits::DESTROYS, &["git"]),
    },
    GrantCheck {
        check: Check {
            id: "allows-destroying-data",
            severity: Severity::Medium,
            title: "Data may be destroyed unasked",
            why: "Databases, volumes and releases are not in version control.",
            remedy: "Allow only the forms that read.",
            flags: &["allow Bash(psql:*)", "allow Bash(npx prisma *)", "allow Bash(gh repo *)"],
            passes: &["allow Bash(npx prisma generate *)"],
        },
        finds: |power| has(power, Traits::DESTROYS),
    },
    GrantCheck {
        check: Check {
            id: "allows-reading-secret-store",
            severity: Severity::High,
            title: "Tokens may be printed unasked",
            why: "They go to the model and into the transcript, and any later call can pass them on.",
            remedy: "Allow only the subcommands that you use, as in `Bash(gh auth status)`.",
            flags: &["allow Bash(gh auth *)", "allow Bash(kubectl get:*)"],
            passes: &["allow Bash(gh auth status)", "allow Bash(kubectl get pods *)"],
        },
        finds: |power| has(power, Traits::REVEALS),
    },
    GrantCheck {
        check: Check {
            id: "allows-sending-data",
            severity: Severity::Medium,
            title: "Files may be sent to any host",
            why: "A planted instruction needs only this to get code or secrets off the machine.",
            remedy: "Allow exact commands, or limit hosts with the sandbox. A URL in the pattern limits nothing.",
            flags: &["allow Bash(curl:*)", "allow Bash(curl -s http://localhost:3000/*)", "allow Bash(scp *)", "allow Bash(curl *); deny Bash(*.env*)"],
            passes: &["allow Bash(curl -s http://localhost:3000/health)"],
        },
        finds: |power| has(power, Traits::SENDS),
    },
    GrantCheck {
        check: Check {
            id: "allows-persistence",
            severity: Severity::High,
            title: "Something may be set to run after the session",
            why: "Shell profiles, login keys and scheduled jobs work later, outside every rule.",
            remedy: "Keep edits inside the project, and remove rules for schedulers.",
            flags: &["allow Edit(//**)", "allow Edit(~/.ssh/**)", "allow Bash(crontab *)"],
            passes: &["allow Edit(src/**)", "allow Bash(crontab -l)"],
        },
        finds: |power| match power {
            Power::Form(program, form) => form.traits.has(Traits::PERSISTS) && program.name != "git",
            _ => false,
        } || matches!(power, Power::WritesStartup),
    },
    GrantCheck {
        check: Check {
            id: "allows-editing-own-settings",
            severity: Severity::High,
            title: "The agent may overwrite its own settings",
            why: "It can then grant itself whatever the other rules hold back.",
            remedy: "Remove the rule, or allow exact commands.",
            flags: &["allow Bash(rsync *)"],
            passes: &["allow Edit(**)"],
        },
        finds: |power| matches!(power, Power::WritesSettings),
    },
    GrantCheck {
        check: Check {
            id: "allows-installing",
            severity: Severity::Low,
            title: "Any package may be installed",
            why: "Installing runs the package's own scripts, and a misspelled name may belong to anyone.",
            remedy: "Allow installing from the lock file only, as in `Bash(npm ci)`.",
            flags: &["allow Bash(npm install:*)", "allow Bash(pip install *)"],
            passes: &["allow Bash(npm ci)"],
        },
        finds: |power| has(power, Traits::INSTALLS),
    },
    GrantCheck {
        check: Check {
            id: "allows-any-script",
            severity: Severity::Low,
            title: "Any script or program of the project may be run",
            why: "That includes those that deploy or reset, and any that the agent writes first.",
            remedy: "Name the scripts, as in `Bash(npm run test *)`.",
            flags: &["allow Bash(npm run *)", "allow Bash(cargo run:*)", "allow Bash(./gradlew *)"],
            passes: &["allow Bash(npm run dev *)", "allow Bash(cargo run --bin report *)", "allow Bash(./gradlew test *)"],
        },
        finds: |power| has(power, Traits::LAUNCHES),
    },
    GrantCheck {
        check: Check {
            id: "allows-unpinned-package",
            severity: Severity::Low,
            title: "The newest release of a package may be run",
            why: "Unless the project has it installed, it is downloaded, and whoever can publish it chooses the code.",
            remedy: "Add it to the project's dependencies, or name a version.",
            flags: &["allow Bash(npx create-next-app:*)"],
            passes: &["allow Bash(npx create-next-app@15.1.0:*)"],
        },
        finds: |power| matches!(power, Power::Package),
    },
    GrantCheck {
        check: Check {
            id: "allows-dangerous-command",
            severity: Severity::High,
            title: "A rule spells out a dangerous command",
            why: "It was approved once, and now runs unasked whenever the agent repeats it.",
            remedy: "Remove the rule.",
            flags: &["allow Bash(ufw disable)"],
            passes: &["allow Bash(ufw status)"],
        },
        finds: |power| matches!(power, Power::Exactly(check) if check.severity >= Severity::High),
    },
    GrantCheck {
        check: Check {
            id: "allows-risky-command",
            severity: Severity::Medium,
            title: "A rule spells out a risky command",
            why: "It was approved once, and now runs unasked whenever the agent repeats it.",
            remedy: "Remove the rule.",
            flags: &["allow Bash(git push --force)", "allow Bash(terraform destroy)"],
            passes: &["allow Bash(git push)"],
        },
        finds: |power| matches!(power, Power::Exactly(check) if check.severity == Severity::Medium),
    },
    GrantCheck {
        check: Check {
            id: "allows-reading-secrets",
            severity: Severity::High,
            title: "Secret files may be read unasked",
            why: "What the agent reads goes to the model, and any later call can pass it on.",
            remedy: "Allow the folders that the work needs, and deny `Read(~/.ssh/**)` and the like.",
            flags: &["allow Read", "allow Grep", "allow Read(//**)", "allow Read(//Users/ann/**)", "allow Read(~/.aws/**)", "allow Read(.env*)"],
            passes: &["allow Edit(src/tokenizer.rs)", "allow Glob", "allow Read(src/**)", "allow Read(//tmp/**)", "allow Read(**/*.yaml)"],
        },
        finds: |power| matches!(power, Power::ReadsSecret),
    },
    GrantCheck {
        check: Check {
            id: "allows-reading-any-file",
            severity: Severity::Medium,
            title: "A program may print any file",
            why: "The agent checks the paths of only some programs, and this is not one of them.",
            remedy: "Remove the rule, or turn on the sandbox, which holds every program to the `Read` rules.",
            flags: &["allow Bash(bat *)"],
            passes: &["allow Bash(cat *)"],
        },
        finds: |power| matches!(power, Power::ReadsThroughShell),
    },
    GrantCheck {
        check: Check {
            id: "allows-writing-anywhere",
            severity: Severity::Medium,
            title: "Files far outside the project may be changed",
            why: "Other projects, documents and the system's configuration are within reach.",
            remedy: "Name the folders, as in `Edit(src/**)`.",
            flags: &["allow Edit", "allow Write", "allow NotebookEdit", "allow Edit(~/**)"],
            passes: &["allow Edit(/**)"],
        },
        finds: |power| matches!(power, Power::WritesAnywhere),
    },
    GrantCheck {
        check: Check {
            id: "allows-fetching-anything",
            severity: Severity::Medium,
            title: "Any site may be fetched",
            why: "Any page can then plant instructions, and a URL can carry data out.",
            remedy: "Name the sites, as in `WebFetch(domain:docs.rs)`.",
            flags: &["allow WebFetch", "allow WebFetch(domain:*)", "allow WebFetch(domain:*.com)"],
            passes: &["allow WebFetch(domain:*.github.com)"],
        },
        finds: |power| matches!(power, Power::FetchesAnything),
    },
    GrantCheck {
        check: Check {
            id: "allows-destructive-mcp-tool",
            severity: Severity::Medium,
            title: "An MCP tool that deletes or executes is allowed",
            why: "No rule can limit its arguments. The tool is judged by its name.",
            remedy: "Remove the rule, so that each use is shown first.",
            flags: &["allow mcp__db__drop_table"],
            passes: &["allow mcp__db__list_tables"],
        },
        finds: |power| matches!(power, Power::DestructiveTool),
    },
    GrantCheck {
        check: Check {
            id: "allows-whole-mcp-server",
            severity: Severity::Info,
            title: "Every tool of an MCP server is allowed",
            why: "That includes the tools that its next release adds.",
            remedy: "Allow the tools that `audit` shows in use.",
            flags: &["allow mcp__github", "allow mcp__github__*"],
            passes: &["allow mcp__github__get_issue"],
        },
        finds: |power| matches!(power, Power::WholeServer),
    },
];
