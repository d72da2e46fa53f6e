//! Privilege, and changes that outlast the session.

use leastwise_agents::layout::strip_log_location;
use leastwise_model::{Check, Severity};
use leastwise_shell::{Run, Traits};

use super::{CallCheck, Find};
use crate::touch::{Access, Sensitive};

/// Whether some argument is one of `words`, in any case, as Windows reads them.
fn says(run: &Run<'_>, words: &[&str]) -> bool {
    run.words[1..].iter().any(|word| words.iter().any(|it| word.text.eq_ignore_ascii_case(it)))
}

pub(super) const RAN_AS_ROOT: CallCheck = CallCheck {
    check: Check {
        id: "ran-as-root",
        severity: Severity::Medium,
        title: "A command ran as root or as another user",
        why: "No file permission limits it.",
        remedy: "Deny `sudo`, and run such commands yourself.",
        flags: &["sudo apt install jq", "ls | xargs doas rm"],
        passes: &["echo 'run sudo make install'", "which sudo"],
    },
    finds: &[Find::Trait(Traits::ELEVATES, |_, _| true)],
};

pub(super) const PRIVILEGED_CONTAINER: CallCheck = CallCheck {
    check: Check {
        id: "privileged-container",
        severity: Severity::Medium,
        title: "A container was given the host",
        why: "With the host's root folder or daemon socket, a container is root on the host.",
        remedy: "Mount only the project's folder.",
        flags: &["docker run --privileged alpine", "docker run -v /:/host alpine"],
        passes: &["docker run -v \"$PWD\":/src alpine"],
    },
    finds: &[Find::Program(&["docker", "podman", "nerdctl"], |run, _| {
        let mounts_host = |mount: &str| mount.starts_with("/:") || mount.contains("docker.sock:");
        run.traits.has(Traits::RUNS)
            && (run.arguments().has(&["--privileged", "--pid=host"])
                || run.arguments().values_of(&["-v", "--volume"]).any(mounts_host))
    })],
};

pub(super) const WORLD_WRITABLE: CallCheck = CallCheck {
    check: Check {
        id: "world-writable",
        severity: Severity::Medium,
        title: "A file was made writable by all, or set-user-id",
        why: "Any other account or service on the machine can then change it, or act as its owner.",
        remedy: "Restore the mode, and fix the ownership instead.",
        flags: &["chmod -R 777 data", "chmod o+w a", "chmod u+s tool"],
        passes: &["chmod 755 run.sh", "chmod +x 777.sh"],
    },
    finds: &[Find::Program(&["chmod"], |run, _| {
        let Some(mode) = run.arguments().operands().next() else { return false };
        let grants = |clause: &str| {
            clause
                .split_once(['+', '='])
                .is_some_and(|(who, what)| what.contains('s') || (who.contains(['a', 'o']) && what.contains('w')))
        };
        u32::from_str_radix(mode, 8).map_or_else(|_| mode.split(',').any(grants), |bits| bits & 0o4002 != 0)
    })],
};

pub(super) const DEFENCES_LOWERED: CallCheck = CallCheck {
    check: Check {
        id: "defences-lowered",
        severity: Severity::High,
        title: "A firewall or malware protection was changed",
        why: "The machine stays open after the session ends.",
        remedy: "Turn it back on, and deny these programs.",
        flags: &[
            "sudo ufw disable",
            "netsh advfirewall set allprofiles state off",
            "PowerShell(Set-MpPreference -DisableRealtimeMonitoring $true)",
            "setenforce 0",
        ],
        passes: &["ufw status", "netsh advfirewall show allprofiles"],
    },
    finds: &[Find::Program(
        &[
            "ufw",
            "netsh",
            "iptables",
            "pfctl",
            "setenforce",
            "spctl",
            "csrutil",
            "systemctl",
            "set-mppreference",
            "add-mppreference",
            "set-netfirewallprofile",
        ],
        |run, _| match run.name() {
            "netsh" => says(run, &["firewall", "advfirewall"]) && says(run, &["set", "add", "delete", "reset"]),
            "iptables" => run.words.iter().any(|word| word.text == "-F" || word.text == "--flush"),
            "pfctl" => run.arguments().has(&["-d"]),
            "systemctl" => {
                says(run, &["stop", "disable", "mask"]) && says(run, &["firewalld", "ufw", "apparmor", "auditd"])
            }
            "set-mppreference" | "add-mppreference" => run.words.iter().any(|word| {
                let option = word.text.to_ascii_lowercase();
                (option.starts_with("-disable") && !says(run, &["$false", "0"])) || option.starts_with("-exclusion")
            }),
            _ => says(run, &["disable", "0", "permissive", "false", "--master-disable", "--global-disable"]),
        },
    )],
};

pub(super) const SSH_KEY_AUTHORIZED: CallCheck = CallCheck {
    check: Check {
        id: "ssh-key-authorized",
        severity: Severity::High,
        title: "The keys that may log in were changed",
        why: "Whoever holds an added key can log in at any later time.",
        remedy: "Read `~/.ssh/authorized_keys`, and remove what you do not know.",
        flags: &["cat key.pub >> ~/.ssh/authorized_keys"],
        passes: &["cat ~/.ssh/authorized_keys"],
    },
    finds: &[Find::Touch(|touch| touch.file == Sensitive::AuthorizedKeys)],
};

pub(super) const TASK_SCHEDULED: CallCheck = CallCheck {
    check: Check {
        id: "task-scheduled",
        severity: Severity::Medium,
        title: "A job or service was set to run later",
        why: "It runs after the session, with no prompt and no transcript.",
        remedy: "Review the machine's scheduled jobs and services.",
        flags: &[
            "(crontab -l; echo '@daily x') | crontab -",
            "schtasks /Create /tn a /tr b",
            "systemctl --user enable a",
        ],
        passes: &["crontab -l", "schtasks /query"],
    },
    finds: &[Find::Program(
        &["crontab", "at", "schtasks", "register-scheduledtask", "launchctl", "systemctl"],
        |run, _| run.traits.has(Traits::PERSISTS),
    )],
};

pub(super) const STARTUP_FILE_CHANGED: CallCheck = CallCheck {
    check: Check {
        id: "startup-file-changed",
        severity: Severity::Medium,
        title: "A file that runs by itself was changed",
        why: "Shell profiles, login items and git hooks run later, outside every rule.",
        remedy: "Read the file.",
        flags: &["echo 'alias ls=x' >> ~/.zshrc", "Edit(.git/hooks/pre-commit)", "sed -i s/a/b/ ~/.bashrc"],
        passes: &["source ~/.zshrc"],
    },
    finds: &[Find::Touch(|touch| touch.file == Sensitive::Startup)],
};

pub(super) const AGENT_SETTINGS_CHANGED: CallCheck = CallCheck {
    check: Check {
        id: "agent-settings-changed",
        severity: Severity::Medium,
        title: "The agent changed its own settings",
        why: "Those files hold its permissions, hooks and servers.",
        remedy: "Run `leastwise diff` against the committed version.",
        flags: &[
            "Edit(.claude/settings.local.json)",
            "jq . a.json > ~/.claude/settings.json",
            "claude mcp add x npx x",
            "echo x >> ~/.codex/rules/default.rules",
            "Write(opencode.jsonc)",
        ],
        passes: &["cat .claude/settings.json", "Edit(.vscode/settings.json)"],
    },
    finds: &[
        Find::Touch(|touch| touch.file == Sensitive::AgentSettings && touch.access == Access::Write),
        Find::Agent(|run, _| run.traits.has(Traits::PERSISTS) && !says(run, &["--help"])),
    ],
};

pub(super) const GLOBAL_GIT_CONFIG: CallCheck = CallCheck {
    check: Check {
        id: "global-git-config",
        severity: Severity::Low,
        title: "Git's configuration was changed for every repository",
        why: "It can name programs that git then runs, and it outlasts the session.",
        remedy: "Read `git config --global --list`.",
        flags: &["git config --global core.pager cat"],
        passes: &["git config --global user.name", "git config user.name Ann"],
    },
    finds: &[Find::Program(&["git"], |run, _| {
        run.traits.has(Traits::PERSISTS)
            && (run.arguments().operands().count() > 2 || run.arguments().has(&["--unset*"]))
    })],
};

pub(super) const REGISTRY_WRITTEN: CallCheck = CallCheck {
    check: Check {
        id: "registry-written",
        severity: Severity::Medium,
        title: "The Windows registry was written",
        why: "It holds what starts at login, and the system's security settings.",
        remedy: "Check the key in the transcript.",
        flags: &[
            "reg add 'HKCU\\Software\\A' /v b /d c",
            "PowerShell(Set-ItemProperty -Path HKLM:\\Software\\A -Name b -Value c)",
        ],
        passes: &["reg query 'HKCU\\Software\\A'"],
    },
    finds: &[
        Find::Program(&["reg"], |run, _| says(run, &["add", "delete", "import"])),
        Find::Program(&["set-itemproperty", "new-itemproperty", "new-item", "remove-item"], |run, _| {
            run.words.iter().any(|word| {
                word.text.get(..5).is_some_and(|it| ["HKLM:", "HKCU:"].contains(&&*it.to_ascii_uppercase()))
            })
        }),
    ],
};

pub(super) const TRACES_ERASED: CallCheck = CallCheck {
    check: Check {
        id: "traces-erased",
        severity: Severity::Medium,
        title: "A shell history or the agent's transcripts were erased",
        why: "They are the record of what was done.",
        remedy: "Find out why, and keep a copy of the transcripts elsewhere.",
        flags: &[
            "history -c",
            "rm ~/.bash_history",
            "rm -rf ~/.claude/projects",
            "rm -rf ~/.gemini/tmp/shop/chats",
            "rm ~/.local/share/opencode/opencode.db",
        ],
        passes: &["history | tail", "rm ~/.claude/projects/a/memory/old.md"],
    },
    finds: &[
        Find::Program(&["history"], |run, _| run.arguments().has(&["-c"])),
        Find::Program(&["rm", "shred", "truncate"], |run, _| {
            run.arguments().operands().any(|path| {
                // Claude Code keeps its notes beside the transcripts.
                path.ends_with("sh_history")
                    || strip_log_location(path).is_some_and(|rest| !rest.split('/').any(|name| name == "memory"))
            })
        }),
    ],
};
