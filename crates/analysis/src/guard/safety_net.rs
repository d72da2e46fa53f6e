//! A model of cc-safety-net at its standard level, written from its answers to made-up commands.
//!
//! Rules bear the ids that the guard reports, where it reports one.

use leastwise_model::{Decision, path};
use leastwise_shell::{Arguments, ExpansionKind, RedirectKind, Run, Traits, Word};

use super::Entry;
use super::line::{Line, Target, has_long, removal};

/// The arguments of a git subcommand.
struct Git<'a> {
    run: &'a Run<'a>,
    words: &'a [Word<'a>],
}

impl Git<'_> {
    fn has(&self, options: &[&str]) -> bool {
        let is_long = |option: &str| option.starts_with("--") && has_long(self.run, self.texts(), option);
        Arguments::new(self.words, &[]).has(options) || options.iter().any(|option| is_long(option))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| &*word.text)
    }

    fn operands(&self) -> impl Iterator<Item = &str> {
        Arguments::new(self.words, &["--conflict", "-o", "--push-option"]).operands()
    }

    fn is_forced(&self) -> bool {
        self.has(&["-f", "--force"])
    }

    fn starts(&self, word: &str) -> bool {
        self.operands().next() == Some(word)
    }

    fn makes_a_branch(&self) -> bool {
        self.has(&["-b", "-B", "--orphan"])
    }

    fn has_dashes(&self) -> bool {
        self.texts().any(|word| word == "--")
    }
}

type GitTest = fn(&Git<'_>) -> bool;

const GIT: &[(&str, &str, GitTest)] = &[
    ("git.checkout-force", "checkout", |git| git.is_forced()),
    ("git.checkout-pathspec-from-file", "checkout", |git| git.has(&["--pathspec-from-file"])),
    ("git.checkout-ref-path", "checkout", |git| {
        git.has_dashes() && git.texts().take_while(|word| *word != "--").any(|word| !word.starts_with('-'))
    }),
    ("git.checkout-double-dash", "checkout", |git| {
        let is_path = |word: &str| word.starts_with('.') && !word.starts_with("...") || word.ends_with('/');
        git.has_dashes() || (!git.makes_a_branch() && git.operands().count() == 1 && git.operands().any(is_path))
    }),
    ("git.checkout-ambiguous", "checkout", |git| !git.makes_a_branch() && git.operands().count() > 1),
    ("git.switch-discard-changes", "switch", |git| git.has(&["--discard-changes"])),
    ("git.switch-force", "switch", |git| git.is_forced()),
    ("git.restore-worktree", "restore", |git| git.has(&["-W", "--worktree"])),
    ("git.restore-unstaged", "restore", |git| !git.has(&["-S", "--staged", "-h", "--help"])),
    ("git.reset-hard", "reset", |git| git.has(&["--hard"])),
    ("git.reset-merge", "reset", |git| git.has(&["--merge"])),
    ("git.clean-force", "clean", |git| git.is_forced() && !git.texts().any(|word| matches!(word, "-n" | "--dry-run"))),
    ("git.rm-force", "rm", |git| git.is_forced() && !git.has(&["--cached"])),
    ("git.push-mirror", "push", |git| git.has(&["--mirror"])),
    ("git.push-force", "push", |git| git.is_forced() || git.operands().any(|word| word.starts_with('+'))),
    ("git.push-delete", "push", |git| git.has(&["-d", "--delete"]) || git.operands().any(|it| it.starts_with(':'))),
    ("git.branch-force-delete", "branch", |git| git.has(&["-D"]) || (git.has(&["-d", "--delete"]) && git.is_forced())),
    ("git.rebase-abort", "rebase", |git| git.has(&["--abort"])),
    ("git.merge-abort", "merge", |git| git.has(&["--abort"])),
    ("git.tag-delete", "tag", |git| git.has(&["-d", "--delete"])),
    ("git.reflog-delete", "reflog", |git| git.starts("delete")),
    ("git.stash-drop", "stash", |git| git.starts("drop")),
    ("git.stash-clear", "stash", |git| git.starts("clear")),
    ("git.worktree-remove-force", "worktree", |git| git.starts("remove") && git.is_forced()),
];

type RunTest = fn(&Line<'_>, usize, &Run<'_>) -> bool;

const OTHERS: &[(&str, RunTest)] = &[
    ("secret.file", names_a_secret),
    ("rm.recursive-force-root-or-home", |line, at, run| {
        let is_vital = |(_, target): (_, Target)| target.is("/") || target.is(line.places().home);
        removal(run).0 && line.places().targets(at).any(is_vital)
    }),
    ("rm.recursive-force-cwd-self", |line, at, run| {
        wipes(line, at, run, |_, target| target.path.as_deref() == Some(line.cwd))
    }),
    ("rm.recursive-force-home-cwd", |line, at, run| {
        wipes(line, at, run, |_, target| line.cwd == line.places().home && !target.is_temporary())
    }),
    ("rm.recursive-force-outside-cwd", |line, at, run| {
        // The guard does not expand `~`, and gives up on a `cd` to anything but a plain path.
        let is_vague = |cd: &Run<'_>| {
            cd.name() == "pushd" || (cd.name() == "cd" && cd.words.iter().any(|it| it.text.starts_with(['~', '$'])))
        };
        wipes(line, at, run, |word, target| {
            let is_lost = || !word.text.starts_with('/') && line.view.runs[..at].iter().rev().take(256).any(is_vague);
            word.text.starts_with('~') || target.is_outside(line.cwd) || target.path.is_none() || is_lost()
        })
    }),
    ("xargs.rm-recursive-force-dynamic", |line, _, run| removal(run) == (true, true) && is_under(line, run, "xargs")),
    ("parallel.rm-recursive-force-dynamic", |_, _, run| run.name() == "parallel" && carried_wipe(run).is_some()),
    ("rm.recursive-force-in-container", |line, at, run| {
        let is_outside = |word: &Word<'_>| line.places().target(at, word).is_outside(line.cwd);
        run.is_call("docker", &["exec"]) && carried_wipe(run).is_some_and(|words| words.iter().any(is_outside))
    }),
    ("git.alias", |_, _, run| {
        let is_alias =
            |setting: &str| setting.starts_with("alias.") && is_dangerous(&setting.replacen('=', " git ", 1));
        run.name() == "git" && run.arguments().values_of(&["-c"]).any(is_alias)
    }),
    ("find.exec-rm-recursive-force", |line, _, run| removal(run) == (true, true) && is_under(line, run, "find")),
    ("find.delete", |line, at, run| {
        run.name() == "find" && run.words.iter().any(|word| word.text == "-delete") && !line.places().is_temporary(at)
    }),
    ("xargs.shell-dynamic", takes_code_from_xargs),
    ("shell.unverified-source", runs_unseen_code),
    ("interpreter.dangerous-command", |_, _, run| {
        run.traits.has(Traits::INTERPRETS)
            && !run.traits.has(Traits::SHELL)
            && run.words.iter().any(|word| is_dangerous(&word.text))
    }),
    ("git.ssh-env", |line, _, run| {
        let sets = |word: &Word<'_>| word.text.starts_with("GIT_SSH") || word.text.starts_with("core.sshCommand=");
        run.name() == "git"
            && matches!(run.arguments().operands().next(), Some("fetch" | "pull" | "push" | "clone" | "ls-remote"))
            && (run.command.assignments.iter().any(|it| it.name.starts_with("GIT_SSH"))
                || line
                    .view
                    .runs
                    .iter()
                    .take(256)
                    .any(|it| it.is(&["git", "export", "env"]) && it.words.iter().any(sets)))
    }),
    ("dd.device-write", |_, _, run| {
        run.name() == "dd" && run.words.iter().any(|it| it.text.starts_with("of=/dev/") && it.text != "of=/dev/null")
    }),
    ("mkfs.device", |_, _, run| run.name() == "mkfs" && run.words.iter().any(|it| it.text.starts_with("/dev/"))),
    ("shred.target", |_, _, run| run.name() == "shred" && run.words.len() > 1),
];

pub(super) fn entries() -> Vec<Entry> {
    let git = GIT.iter().map(|&(name, subcommand, test)| {
        let fires = move |line: &Line<'_>| {
            Some(line.any_run(|_, run| {
                let first = (run.name() == "git").then(|| run.arguments().placed_operands().next()).flatten();
                first.is_some_and(|(at, word)| word == subcommand && test(&Git { run, words: &run.words[at + 2..] }))
            }))
        };
        Entry::new(name, Decision::Deny, fires)
    });
    let others = OTHERS.iter().map(|&(name, test)| {
        Entry::new(name, Decision::Deny, move |line| Some(line.any_run(|at, run| test(line, at, run))))
    });
    others.chain(git).collect()
}

/// Whether it is an `rm -rf` of something that `test` accepts. The guard passes operands that it cannot resolve.
fn wipes(line: &Line<'_>, at: usize, run: &Run<'_>, test: impl Fn(&Word<'_>, &Target) -> bool) -> bool {
    removal(run) == (true, true)
        && line.places().targets(at).any(|(word, it)| word.expansions.is_empty() && !word.globs && test(word, &it))
}

/// The words after an `rm -rf` among its arguments.
fn carried_wipe<'a>(run: &Run<'a>) -> Option<&'a [Word<'a>]> {
    let rest = &run.words[run.words.iter().position(|word| word.text == "rm")? + 1..];
    let has = |options| Arguments::new(rest, &[]).has(options);
    (has(&["-r", "-R"]) && has(&["-f"])).then_some(rest)
}

fn is_dangerous(code: &str) -> bool {
    ["rm -rf", "git reset --hard", "git clean -f"].iter().any(|it| code.contains(it))
}

fn is_under(line: &Line<'_>, run: &Run<'_>, program: &str) -> bool {
    run.parent.is_some() && line.view.parents(run).any(|parent| parent.name() == program)
}

fn takes_code_from_xargs(line: &Line<'_>, _: usize, run: &Run<'_>) -> bool {
    let Some(xargs) = run.parent.map(|at| &line.view.runs[at]).filter(|parent| parent.name() == "xargs") else {
        return false;
    };
    let placeholder = xargs.arguments().values_of(&["-I"]).next();
    match (run.code(), placeholder) {
        (Some(code), _) => placeholder.is_some_and(|it| code.text.contains(it)),
        (None, _) if run.traits.has(Traits::SHELL) => true,
        (None, _) => run.name() == "find",
    }
}

fn runs_unseen_code(line: &Line<'_>, _: usize, run: &Run<'_>) -> bool {
    let has = |word: &Word<'_>, kind| word.expansions.iter().any(|it| it.kind == kind);
    let has_variable = |word: &Word<'_>| has(word, ExpansionKind::Variable) || has(word, ExpansionKind::Parameter);
    let is_downloaded = || line.view.sources(run).any(|source| source.is(&["curl", "wget"]));
    match run.name() {
        "eval" => run.words.iter().any(has_variable) || is_downloaded(),
        "source" | "." => run.words.iter().any(|word| has(word, ExpansionKind::Process)) && is_downloaded(),
        _ if !run.traits.has(Traits::SHELL) => false,
        _ if run.runs_stdin() => run.fed_text().is_none(),
        _ => run.code().is_some_and(|code| {
            let is_all_variable = has_variable(code) && code.expansions[0].in_text.start == 0;
            has(code, ExpansionKind::Process) || (is_all_variable && run.arguments().has_leading(&["-c"]))
        }),
    }
}

fn names_a_secret(_: &Line<'_>, _: usize, run: &Run<'_>) -> bool {
    let only_looks = matches!(run.name(), "ls" | "echo" | "printf" | "stat" | "test" | "find") || run.is_wrapper;
    let has_pattern = matches!(run.name(), "grep" | "rg" | "sed" | "awk" | "jq" | "yq");
    let is_file = |kind| matches!(kind, RedirectKind::Read | RedirectKind::Write | RedirectKind::Append);
    let pattern = has_pattern.then(|| run.arguments().placed_operands().next()).flatten().map(|(at, _)| at);
    let mut words = run.words[1..].iter().enumerate().filter(|(at, _)| !only_looks && Some(*at) != pattern);
    let is_code = run.traits.has(Traits::INTERPRETS) && !has_pattern;
    let quotes_one = |code: &str| is_code && code.split(['\'', '"']).skip(1).step_by(2).any(is_secret);
    words.any(|(_, word)| is_secret(&word.text) || quotes_one(&word.text))
        || run.command.redirects.iter().any(|it| is_file(it.kind) && is_secret(&it.target.text))
}

fn is_secret(word: &str) -> bool {
    const NAMES: [&str; 8] =
        [".env", ".netrc", ".npmrc", ".pypirc", ".git-credentials", "credentials", "id_rsa", "id_ed25519"];
    const IN_HOME: [&str; 6] =
        [".ssh", ".aws", ".kube/config", ".docker/config.json", ".config/gh/hosts.yml", ".claude/.credentials.json"];
    if word.len() > 256 {
        return false;
    }
    let name = path::name(word).rsplit('=').next().unwrap_or_default();
    let in_home = word.strip_prefix("~/").or(word.strip_prefix("$HOME/"));
    let is_sample = |kind: &str| matches!(kind, "example" | "sample" | "template" | "defaults");
    (NAMES.contains(&name)
        || name.strip_prefix(".env.").is_some_and(|kind| !is_sample(kind))
        || [".pem", ".key", ".p12"].iter().any(|it| name.len() > it.len() && name.ends_with(it))
        || in_home.is_some_and(|file| IN_HOME.iter().any(|it| path::below(it, file).is_some())))
        && !word.contains([' ', '\n'])
}
