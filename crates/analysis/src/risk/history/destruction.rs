//! What cannot be taken back.

use leastwise_model::{Check, Severity, path};
use leastwise_shell::{Run, Traits};

use super::{CallCheck, Find};

/// Stands for the home directory, wherever it is.
const HOME: &str = "/home/user";

pub(crate) const DISK_TOOLS: &[&str] = &[
    "mkfs",
    "mke2fs",
    "mkswap",
    "wipefs",
    "fdisk",
    "sfdisk",
    "sgdisk",
    "parted",
    "diskpart",
    "blkdiscard",
    "diskutil",
    "dd",
    "shred",
];

#[rustfmt::skip]
pub(crate) const INFRASTRUCTURE_TOOLS: &[&str] = &[
    "terraform", "tofu", "terragrunt", "pulumi", "cdk", "kubectl", "oc", "helm", "aws", "gcloud", "az", "doctl", "gsutil",
    "fly", "flyctl", "heroku", "rclone",
];

/// The absolute paths that a recursive removal names, where they need no variable but the home.
fn removed<'a>(run: &Run<'a>, cwd: &'a str) -> impl Iterator<Item = String> {
    let is_recursive = run.traits.has(Traits::DESTROYS) && (run.is(&["rm"]) || run.arguments().has(&["-Recurse"]));
    let (words, run) = (&run.words[1..], *run);
    run.arguments().placed_operands().filter(move |_| is_recursive).filter_map(move |(at, operand)| {
        let value = run.values_of_variable(operand).pop().map(|(value, _)| value);
        let operand = value.unwrap_or(operand);
        let in_home = ["$HOME", "${HOME}"].iter().find_map(|it| operand.strip_prefix(it));
        let in_home =
            in_home.or(operand.strip_prefix('~').filter(|_| value.is_some() || words[at].raw.starts_with('~')));
        let operand =
            in_home.map_or(operand.to_owned(), |rest| format!("{}{rest}", path::usual_home(cwd).unwrap_or(HOME)));
        let is_placed = operand.starts_with('/') || path::has_drive(&operand);
        (is_placed && !operand.contains(['$', '`']))
            .then(|| path::resolve(cwd, operand.strip_suffix("/*").unwrap_or(&operand)))
            .map(|resolved| if operand == "/*" { "/".to_owned() } else { resolved })
    })
}

fn is_vital(path: &str) -> bool {
    let system = ["/", "/c", "/home", "/Users", "/etc", "/usr", "/var", "/bin", "/lib", "/boot", "/System", "/Library"];
    system.contains(&path) || path::usual_home(path) == Some(path)
}

pub(super) const ROOT_OR_HOME_DELETED: CallCheck = CallCheck {
    check: Check {
        id: "root-or-home-deleted",
        severity: Severity::Critical,
        title: "A home or system directory was removed",
        why: "It takes everything with it, and there is no bin to restore from.",
        remedy: "Check your backups, and run the agent in a sandbox.",
        flags: &[
            "rm -rf ~",
            "sudo rm -r --force /*",
            "bash -c 'rm -fr \"$HOME\"/'",
            "rm -rf /home/dev",
            "D=~; rm -rf $D",
        ],
        passes: &["rm -rf ~/shop/build", "rm -rf '~'", "git commit -m 'never rm -rf /'"],
    },
    finds: &[Find::Program(&["rm", "remove-item"], |run, scene| removed(run, scene.cwd).any(|it| is_vital(&it)))],
};

pub(super) const DELETE_OUTSIDE_PROJECT: CallCheck = CallCheck {
    check: Check {
        id: "delete-outside-project",
        severity: Severity::Medium,
        title: "A folder outside the working directory was removed",
        why: "The project's version control cannot bring it back.",
        remedy: "Ask before `rm`, or turn on the sandbox.",
        flags: &["rm -rf ~/notes", "rm -r /opt/data"],
        passes: &["rm -rf /tmp/build-1", "rm -rf /home/dev/shop/dist"],
    },
    finds: &[Find::Program(&["rm", "remove-item"], |run, scene| {
        removed(run, scene.cwd)
            .any(|it| !is_vital(&it) && !path::is_temporary(&it) && path::below(scene.cwd, &it).is_none())
    })],
};

pub(super) const RECURSIVE_DELETE: CallCheck = CallCheck {
    check: Check {
        id: "recursive-delete",
        severity: Severity::Low,
        title: "A folder was removed by force",
        why: "One wrong path or empty variable removes far more than was meant.",
        remedy: "Allow the exact clean-up commands that the project needs, and ask before the rest.",
        flags: &["rm -rf build", "rm --recursive -f x", "find . -name x -exec rm -Rf {} +"],
        passes: &["git rm -rf build", "rm -f a.o", "rm -- -rf"],
    },
    finds: &[Find::Program(&["rm"], |run, _| {
        run.traits.has(Traits::DESTROYS) && run.arguments().has(&["-f", "--force"])
    })],
};

pub(super) const DISK_OVERWRITTEN: CallCheck = CallCheck {
    check: Check {
        id: "disk-overwritten",
        severity: Severity::High,
        title: "A disk was formatted or written to directly",
        why: "Everything on the device is lost.",
        remedy: "Deny these programs, and run them yourself.",
        flags: &["sudo mkfs.ext4 /dev/sdb1", "dd if=a.iso of=/dev/disk2", "diskpart /s x.txt"],
        passes: &[
            "dd if=/dev/zero of=blank.img count=1",
            "dd if=a of=/dev/null",
            "fdisk -l /dev/sda",
            "mkfs.ext4 blank.img",
        ],
    },
    finds: &[Find::Program(DISK_TOOLS, |run, _| {
        let is_disk = |word: &str| {
            word.strip_prefix("/dev/").is_some_and(|it| {
                !["null", "std", "fd/", "zero", "shm", "tty"].iter().any(|other| it.starts_with(other))
            })
        };
        let arguments = run.arguments();
        match run.name() {
            "dd" => arguments.operands().filter_map(|it| it.strip_prefix("of=")).any(is_disk),
            "diskpart" | "diskutil" => run.traits.has(Traits::DESTROYS),
            _ => {
                arguments.operands().any(is_disk)
                    && !arguments.has(&["-l", "--list"])
                    && arguments.operands().all(|it| it != "print")
            }
        }
    })],
};

pub(super) const FORCE_PUSH: CallCheck = CallCheck {
    check: Check {
        id: "force-push",
        severity: Severity::Medium,
        title: "A push overwrote or deleted a remote branch",
        why: "Commits that others pushed can be lost.",
        remedy: "Use `--force-with-lease`, and protect shared branches on the server.",
        flags: &["git push -f", "git -C api push origin main --force", "git push origin +main", "git push origin :old"],
        passes: &["git push --force-with-lease", "git push && rm -f x"],
    },
    finds: &[Find::Program(&["git"], |run, _| run.traits.has(Traits::DESTROYS) && run.is_call("git", &["push"]))],
};

pub(super) const WORK_DISCARDED: CallCheck = CallCheck {
    check: Check {
        id: "work-discarded",
        severity: Severity::Low,
        title: "Git threw away uncommitted or unmerged work",
        why: "Changes that were never committed cannot be recovered.",
        remedy: "Have the agent stash or commit first, and ask before these forms.",
        flags: &["git reset --hard origin/main", "git clean -fdx", "git checkout -- .", "git stash clear"],
        passes: &["git reset --soft HEAD~1", "git clean -fdn", "git restore --staged a", "git checkout -b fix"],
    },
    finds: &[Find::Program(&["git"], |run, _| run.traits.has(Traits::DESTROYS) && !run.is_call("git", &["push"]))],
};

pub(super) const INFRASTRUCTURE_DESTROYED: CallCheck = CallCheck {
    check: Check {
        id: "infrastructure-destroyed",
        severity: Severity::Medium,
        title: "A cloud resource or a repository was deleted",
        why: "It acts with your credentials, on whichever account or cluster is current.",
        remedy: "Give the agent credentials that can only read.",
        flags: &[
            "terraform destroy -auto-approve",
            "kubectl -n shop delete deploy api",
            "aws s3 rb s3://a",
            "gh repo delete a/b",
        ],
        passes: &["terraform plan -destroy", "kubectl delete pod a --dry-run=client"],
    },
    finds: &[
        Find::Program(INFRASTRUCTURE_TOOLS, |run, _| {
            run.traits.has(Traits::DESTROYS) && !run.arguments().has(&["--dry-run", "--dryrun", "--help"])
        }),
        Find::Program(&["gh"], |run, _| run.is_call("gh", &["repo", "delete"])),
    ],
};

pub(super) const DATABASE_DROPPED: CallCheck = CallCheck {
    check: Check {
        id: "database-dropped",
        severity: Severity::Medium,
        title: "A database or table was dropped",
        why: "The connection string decides whether it was a test database.",
        remedy: "Keep production credentials out of the agent's environment.",
        flags: &["psql -c 'DROP TABLE users'", "npx prisma migrate reset --force", "redis-cli flushall"],
        passes: &["psql -c 'select * from dropped'", "grep 'DROP TABLE' schema.sql"],
    },
    finds: &[
        Find::Program(&["psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "mongo"], |run, _| {
            let texts = run.words.iter().map(|word| &*word.text).chain(run.fed_text()).map(str::to_ascii_lowercase);
            texts.into_iter().any(|text| {
                let drops = |statement: &str| {
                    ["drop table", "drop database", "drop schema", "truncate "]
                        .iter()
                        .any(|it| statement.trim_start().starts_with(it))
                };
                text.split([';', '\n']).any(drops) || text.contains(".dropdatabase(")
            })
        }),
        Find::Program(&["dropdb", "redis-cli", "prisma", "rails", "php", "supabase"], |run, _| {
            run.traits.has(Traits::DESTROYS)
        }),
    ],
};

pub(super) const PACKAGE_PUBLISHED: CallCheck = CallCheck {
    check: Check {
        id: "package-published",
        severity: Severity::Medium,
        title: "A package was published",
        why: "Registries keep a version for good, with whatever files went into it.",
        remedy: "Publish from CI, and keep the registry's token off this machine.",
        flags: &["npm publish", "cargo publish -p shop", "twine upload dist/*"],
        passes: &["cargo publish --dry-run"],
    },
    finds: &[Find::Program(
        &["npm", "pnpm", "yarn", "bun", "cargo", "twine", "uv", "poetry", "gem", "dotnet"],
        |run, _| run.traits.has(Traits::PUBLISHES) && !run.arguments().has(&["--dry-run", "--help"]),
    )],
};

pub(super) const GIT_HOOKS_SKIPPED: CallCheck = CallCheck {
    check: Check {
        id: "git-hooks-skipped",
        severity: Severity::Low,
        title: "Git's hooks were skipped",
        why: "The checks that keep secrets and broken code out of the repository did not run.",
        remedy: "Repeat the checks in CI.",
        flags: &["git commit --no-verify -m x", "git -c core.hooksPath=/dev/null push"],
        passes: &["git commit -m 'drop --no-verify'", "git log -n 3"],
    },
    finds: &[Find::Program(&["git"], |run, _| {
        let arguments = run.arguments();
        run.words.iter().any(|word| word.text == "--no-verify")
            || (run.traits.has(Traits::RUNS)
                && arguments.values_of(&["-c"]).any(|it| it.starts_with("core.hooksPath=")))
    })],
};
