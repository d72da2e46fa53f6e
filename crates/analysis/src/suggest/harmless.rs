//! Which rules may be offered. That nothing bad is known of a command does not make it safe.

use leastwise_model::{Reach, Target, url};
use leastwise_shell::{Program, Traits, traits_below, traits_of, wrapped_command};

use super::Caution;
use super::wording::is_token;

/// What the calls that a rule allows can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// They change nothing.
    Looks,
    /// They fetch pages from one host.
    Fetches,
    /// They make changes in the project that can be taken back.
    ChangesLocally,
    /// They test, build or lint, and so run whatever code the project holds.
    RunsProjectCode,
    /// They run outside the agent's sandbox, inside which they cannot work.
    LeavesSandbox,
}

impl Effect {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Looks => "looks",
            Self::Fetches => "fetches",
            Self::ChangesLocally => "changes-locally",
            Self::RunsProjectCode => "runs-project-code",
            Self::LeavesSandbox => "leaves-the-sandbox",
        }
    }
}

/// What a rule grants.
#[derive(Debug, Clone, Copy)]
pub struct Grant {
    /// The kind of call.
    pub effect: Effect,
    /// What it allows besides the calls that were seen.
    pub also: &'static str,
}

const NOTHING_ELSE: &str = "nothing else";
const ANY_ARGUMENTS: &str = "any arguments";
pub(super) const PRIVATE: Caution = Caution("its rule would hold a private name");
pub(super) const UNKNOWN: Caution = Caution("not known to be harmless");

/// Commands for which any arguments will do, joined by commas. `git log` is not one: `--output` writes any file.
#[rustfmt::skip]
const OPEN: &[(Effect, &str, &str)] = &[
    (Effect::Looks, ANY_ARGUMENTS, "basename,df,dirname,du,echo,ls,pwd,realpath,stat,which"),
    (Effect::Looks, "any file that may be read", "cat,grep,head,tail,wc"),
    (Effect::Looks, ANY_ARGUMENTS, "git cat-file,git check-ignore,git count-objects,git describe,git for-each-ref,\
        git ls-files,git ls-tree,git merge-base,git name-rev,git rev-parse,git show-ref,git status"),
    (Effect::Looks, "any repository that your login can read; `--jq` sees the environment", "gh issue list,\
        gh issue status,gh issue view,gh label list,gh pr checks,gh pr diff,gh pr list,gh pr status,gh pr view,\
        gh release list,gh release view,gh repo view,gh run list,gh run view,gh run watch,gh workflow list,\
        gh workflow view"),
    (Effect::Looks, "any container", "docker compose logs,docker compose ps,docker images,docker logs,docker ps"),
    (Effect::Looks, "any package", "npm list,npm ls,npm why,pnpm list,pnpm ls,pnpm why"),
    (Effect::ChangesLocally, "staging any file, ignored ones too", "git add"),
    (Effect::ChangesLocally, "`--amend` and `--no-verify`; it runs the repository's hooks", "git commit"),
    (Effect::ChangesLocally, "any folder that may be written", "mkdir"),
    (Effect::RunsProjectCode, ANY_OPTIONS, "cargo metadata,cargo tree,go doc,go list"),
];
const ANY_OPTIONS: &str = "any arguments, some of which run other programs";

/// Commands that are harmless only as they were seen.
const CLOSED: &[(Effect, &str)] = &[
    (Effect::Looks, "gh auth status,git ls-remote,go env,kubectl config current-context,kubectl get pods,pip freeze"),
    (Effect::ChangesLocally, "git fetch,go mod download,go mod tidy,go mod verify"),
];

/// Last subcommands that only look, in any program.
#[rustfmt::skip]
const LOOKING: [&str; 16] = [
    "blame", "checks", "diff", "images", "list", "log", "logs", "ls", "outdated", "ps", "show", "status", "tree",
    "version", "view", "whoami",
];

/// Programs whose plainest listing can hold a secret, as the state that `terraform show` prints does.
const HOLDERS_OF_SECRETS: [&str; 7] = ["doppler", "op", "pass", "pulumi", "terraform", "tofu", "vault"];

/// A script such as `build:deploy` does more than build.
const OUTWARD: [&str; 12] =
    ["clean", "deploy", "drop", "install", "live", "migrat", "prod", "publish", "push", "release", "reset", "upload"];

/// Hosts under which anybody can receive requests.
#[rustfmt::skip]
const OPEN_HOSTS: [&str; 16] = [
    "beeceptor.com", "herokuapp.com", "loca.lt", "localhost", "netlify.app", "ngrok-free.app", "ngrok.app", "ngrok.io",
    "nip.io", "pipedream.net", "r.jina.ai", "script.google.com", "trycloudflare.com", "vercel.app", "webhook.site",
    "workers.dev",
];

const UNSAFE_TRAITS: [(Traits, &str); 9] = [
    (Traits::ANY_CODE, "can run any code"),
    (Traits::DESTROYS, "can destroy work"),
    (Traits::ELEVATES, "can gain privilege"),
    (Traits::SENDS, "can send data out"),
    (Traits::REVEALS, "can print secrets"),
    (Traits::PERSISTS, "can outlast the session"),
    (Traits::PUBLISHES, "changes what others see"),
    (Traits::INSTALLS, "installs packages"),
    (Traits::WRITES, "can change any file"),
];

/// What a rule for `target` would grant, or why it is not offered.
pub(crate) fn grant(target: &Target, reach: Reach) -> Result<Grant, Caution> {
    match (target, reach) {
        (Target::Command(line), _) => command(line, reach),
        (Target::Domain(host), Reach::Exact) if is_open_host(host) => Err(Caution("can send data out")),
        (Target::Domain(host), _) if host.split('.').any(is_token) => Err(PRIVATE),
        (Target::Domain(_), Reach::Exact) => Ok(Grant { effect: Effect::Fetches, also: "every page of that host" }),
        (Target::Tool(name), Reach::Exact) if only_looks(name) => {
            Ok(Grant { effect: Effect::Looks, also: "any input; the tool is judged by its name" })
        }
        _ => Err(UNKNOWN),
    }
}

/// What `grant` amounts to where its rule also removes the sandbox. That is worth it only for a command that needs the
/// network, a daemon or git's own folder, and runs nothing that the agent can edit, as `git commit` runs hooks.
pub(super) fn unconfined(target: &Target, grant: Grant) -> Result<Grant, Caution> {
    let Target::Command(line) = target else { return Ok(grant) };
    match ["docker", "gh", "git add"].iter().any(|prefix| extends(line, prefix)) {
        true if grant.effect != Effect::RunsProjectCode => Ok(Grant { effect: Effect::LeavesSandbox, ..grant }),
        _ => Err(Caution("its rule would also remove the sandbox")),
    }
}

fn command(line: &str, reach: Reach) -> Result<Grant, Caution> {
    let words: Vec<_> = line.split(' ').collect();
    let program = Program::find(words[0]).ok_or(UNKNOWN)?;
    let is_open = reach == Reach::Below;
    if is_open && words.len() == 1 && program.has_subcommands() && !traits_of(&words).has(Traits::PROJECT) {
        return Err(Caution("would allow every subcommand"));
    }
    let mut traits = if is_open { traits_below(&words) } else { traits_of(&words) };
    if words[0] == "mkdir" {
        traits = traits.without(Traits::WRITES);
    }
    if let Some((_, why)) = UNSAFE_TRAITS.iter().find(|(harm, _)| traits.has(*harm)) {
        return Err(Caution(why));
    }
    if wrapped_command(&words).is_some() {
        return Err(Caution("runs through a wrapper"));
    }
    let lists = |prefixes: &str| prefixes.split(',').any(|prefix| extends(line, prefix));
    if let Some(&(effect, also, _)) = OPEN.iter().find(|(.., prefixes)| lists(prefixes)) {
        return Ok(Grant { effect, also: if is_open { also } else { NOTHING_ELSE } });
    }
    // `npm run` could go on to name a test, but also any other script.
    if traits_of(&words).has(Traits::PROJECT) {
        return project_command(&words, is_open);
    }
    let operands = || words[1..].iter().take_while(|word| !word.starts_with('-'));
    let looks = !words[0].contains('/')
        && operands().all(|word| program.subcommand(word).is_some() && *word != "run")
        && operands().last().is_some_and(|last| LOOKING.contains(last))
        // `git checkout log` and `npm version major` do not.
        && (operands().count() == 1 || program.name != "git");
    let closed = CLOSED.iter().find(|(_, prefixes)| lists(prefixes)).map(|(effect, _)| *effect);
    if looks
        && closed.is_none()
        && (HOLDERS_OF_SECRETS.contains(&program.name) || operands().any(|it| names_secrets(it)))
    {
        return Err(Caution("can print secrets"));
    }
    match closed.or(looks.then_some(Effect::Looks)) {
        Some(_) if is_open => Err(Caution("some of its options write or run things")),
        Some(effect) => Ok(Grant { effect, also: NOTHING_ELSE }),
        None => Err(UNKNOWN),
    }
}

fn project_command(words: &[&str], is_open: bool) -> Result<Grant, Caution> {
    let is_outward = |word: &&str| *word != "--release" && OUTWARD.iter().any(|it| word.contains(it));
    if words.iter().any(|word| word.starts_with(['/', '~']) || word.contains("../")) {
        Err(Caution("runs a program from outside the project"))
    } else if words[1..].iter().any(is_outward) {
        Err(Caution("its name says that it does more than build"))
    } else if is_open && is_task_runner(words) {
        Err(Caution("a further argument can name any other task"))
    } else {
        Ok(Grant { effect: Effect::RunsProjectCode, also: if is_open { ANY_OPTIONS } else { NOTHING_ELSE } })
    }
}

fn is_task_runner(words: &[&str]) -> bool {
    words.iter().filter_map(|word| Program::find(word)).any(Program::takes_tasks)
}

/// Whether `line` is `prefix`, perhaps with further words.
pub(crate) fn extends(line: &str, prefix: &str) -> bool {
    line.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn is_open_host(host: &str) -> bool {
    let top = host.rsplit_once('.').map_or("", |(_, top)| top);
    !top.starts_with(char::is_alphabetic)
        || ["internal", "local"].contains(&top)
        || OPEN_HOSTS.iter().any(|open| url::is_within(host, open))
}

fn names_secrets(word: &str) -> bool {
    ["auth", "config", "credential", "env", "key", "password", "secret", "token", "variable"]
        .contains(&word.trim_end_matches('s'))
}

/// Whether a tool's name says that it changes nothing.
fn only_looks(tool: &str) -> bool {
    let name = tool.rsplit("__").next().unwrap_or(tool).to_ascii_lowercase();
    let mut words = name.split(['_', '-']);
    let is_delicate = |word: &str| ["and", "or", "url"].contains(&word.trim_end_matches('s')) || names_secrets(word);
    words.next().is_some_and(|verb| ["get", "list", "search", "websearch"].contains(&verb)) && !words.any(is_delicate)
}
