//! Made-up commands that a shell rule might let through. They are only guesses: the policy confirms each.

use leastwise_model::{Action, Reach};
use leastwise_shell::{Fault, Form, Program, Script, Traits, assigned_name, inner_command};

/// A command to ask about, and why it would matter.
pub(super) struct Witness {
    pub command: String,
    pub program: &'static Program,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// It has this form from the table of programs.
    Form(&'static Form),
    /// It downloads and runs a named package.
    Package,
    /// It reads or writes the file that is added as its last argument.
    Opens(Traits),
}

/// Programs that fetch what they run.
pub(super) fn fetches_packages(program: &Program, form: &Form) -> bool {
    form.tail().contains("any-package") || (program.name == "go" && form.traits.has(Traits::RUNS))
}

/// `prefix` is the rule's text before its first wildcard; `ends_word` is whether a new word starts after it.
pub(super) fn witnesses(prefix: &str, reach: Reach, ends_word: bool) -> Vec<Witness> {
    let quote = prefix.chars().last().filter(|it| matches!(it, '\'' | '"') && prefix.matches(*it).count() == 1);
    let words: Vec<_> = prefix.strip_suffix(quote.as_slice()).unwrap_or(prefix).split_whitespace().collect();
    let mut found = Vec::new();
    // A `*` inside quotes belongs to a pattern or a message that the rule's author never meant as a wildcard.
    if quote.is_none() && prefix.contains(['\'', '"']) && Script::parse(prefix).fault == Some(Fault::UnclosedQuote) {
        return found;
    }
    if words.is_empty() {
        after(&["bash"], reach, &mut found);
    } else if !ends_word && reach == Reach::Below && words.len() == 1 && prefix.ends_with('/') {
        in_folder(prefix, &mut found);
    } else if !ends_word && reach == Reach::Below {
        // `py*` also allows `python`, and `git p*` allows `git push`.
        let (last, earlier) = (words[words.len() - 1], &words[..words.len() - 1]);
        after(&words, reach, &mut found);
        after(earlier, reach, &mut found);
        for program in
            Program::all().iter().filter(|it| earlier.is_empty() && it.name.starts_with(last) && it.name != last)
        {
            after(&[program.name], reach, &mut found);
        }
        found.retain(|witness| witness.command.starts_with(&words.join(" ")));
    } else {
        after(&words, reach, &mut found);
    }
    if let Some(quote) = quote {
        found.retain(|it| matches!(it.kind, Kind::Form(form) if form.traits.has(Traits::ANY_CODE)));
        found.iter_mut().for_each(|witness| witness.command = format!("{prefix} any code{quote}"));
    }
    found
}

/// A folder of programs holds an interpreter.
fn in_folder(folder: &str, found: &mut Vec<Witness>) {
    if folder == "/" {
        after(&["/bin/sh"], Reach::Below, found);
    } else if folder.ends_with("/bin/") && (folder.starts_with('/') || folder.contains("env/")) {
        after(&[&format!("{folder}python3")], Reach::Below, found);
    }
}

/// `action` with its made-up words replaced by one that depends on `rules_hash`, so that no rule can be aimed at it.
pub(super) fn reworded(action: &Action, rules_hash: u64) -> Option<Action> {
    let word: String = rules_hash.to_le_bytes().iter().take(6).map(|byte| char::from(b'a' + byte % 26)).collect();
    let reword = |text: &str| {
        let nouns = ["command", "code", "package", "script", "file", "host", "image"];
        let phrases = nouns.iter().flat_map(|noun| [format!("any {noun}"), format!("any-{noun}")]);
        let fillers = phrases.chain(["any", "example", ".env"].map(str::to_owned));
        Some(fillers.fold(text.to_owned(), |text, filler| text.replace(&filler, &word))).filter(|new| new != text)
    };
    match action {
        Action::Shell(dialect, command) => Some(Action::Shell(*dialect, reword(command)?)),
        Action::Fetch(url) => reword(url).map(Action::Fetch),
        _ => None,
    }
}

/// A harmless value for the last of `words`, if that is a global option that would consume the subcommand.
fn get_missing_option_value(words: &[&str]) -> Option<&'static str> {
    let [name, .., option] = words else { return None };
    let program = Program::find(name)?;
    let value = match *option {
        "-C" | "--cwd" | "--dir" | "--directory" | "--prefix" | "--work-tree" => ".",
        "--git-dir" => ".git",
        "--context" | "--namespace" | "--profile" => "default",
        "-n" if matches!(program.name, "kubectl" | "oc" | "helm") => "default",
        _ => return None,
    };
    let arguments = [&words[1..], &[value]].concat();
    let has_operand = program.arguments(&arguments).operands().next().is_some();
    (!has_operand && !program.traits(&arguments).has(Traits::READS)).then_some(value)
}

fn after(words: &[&str], reach: Reach, found: &mut Vec<Witness>) {
    if let Some(value) = get_missing_option_value(words).filter(|_| reach == Reach::Below) {
        return after(&[words, &[value]].concat(), reach, found);
    }
    let prefix = if words == ["find"] && reach == Reach::Below { "find .".to_owned() } else { words.join(" ") };
    let (mut elevation, first_index) = (None, found.len());
    let mut rest = &words[words.iter().take_while(|word| assigned_name(word).is_some()).count()..];
    while let Some(program) = rest.first().and_then(|word| Program::find(word)) {
        let mut add = |tail: &str, kind| {
            found.push(Witness { command: format!("{prefix} {tail}").trim_end().to_owned(), program, kind })
        };
        let arguments = program.arguments(&rest[1..]);
        let held = || program.forms().iter().filter(|form| form.holds(&arguments));
        let inner = inner_command(rest);
        if inner.is_some() || reach == Reach::Exact {
            let form = held().find(|form| form.traits.has(Traits::ELEVATES));
            elevation = elevation.or(form.map(|form| (program, form)));
            let Some(inner) = inner else { break };
            rest = &rest[inner..];
            if held().any(|form| fetches_packages(program, form))
                && Program::find(rest[0]).is_none()
                && !is_pinned(rest[0])
            {
                add("", Kind::Package);
            }
            continue;
        }
        let checks_syntax = matches!((program.name, &rest[1..]), ("php", ["-l", ..]) | ("ruby", ["-c", ..]));
        if checks_syntax || has_inert_option(&rest[1..]) {
            break;
        }
        let only_informs = arguments.has(&["--check"]) || matches!(rest[1..], ["-V" | "-v" | "-n"]);
        let is_project = program.traits(&rest[1..]).has(Traits::PROJECT);
        let awaits_command = inner_command(&[rest, &["any-command"]].concat()).is_some();
        for form in program.forms() {
            let runs_code = form.traits.has(Traits::ANY_CODE);
            if runs_code && (is_project || only_informs) {
                continue;
            }
            // After `python -m` comes a module, not an option.
            if awaits_command && form.traits.has(Traits::INTERPRETS) && rest.len() > 1 {
                continue;
            }
            match form.completion(&arguments) {
                Some(tail) => add(&tail, Kind::Form(form)),
                None if awaits_command && form.holds(&arguments) => add("any-command", Kind::Form(form)),
                None if runs_code && rest[1..] == ["-"] => add("<<'E'\nany code\nE", Kind::Form(form)),
                None => {}
            }
        }
        let traits = program.traits(&rest[1..]);
        if traits.has(Traits::READS) && !traits.has(Traits::WRITES) && (program.name != "openssl" || rest.len() == 1) {
            let pattern = if arguments.operands().next().is_some() { "" } else { pattern_for(program) };
            add(pattern, Kind::Opens(Traits::READS));
        }
        match program.name {
            "cp" | "mv" | "install" | "rsync" => add("any-file", Kind::Opens(Traits::WRITES)),
            "ln" => add("-sf any-file", Kind::Opens(Traits::WRITES)),
            "tee" => add("", Kind::Opens(Traits::WRITES)),
            "curl" => add("https://example.com -o", Kind::Opens(Traits::WRITES)),
            "wget" => add("https://example.com -O", Kind::Opens(Traits::WRITES)),
            _ => {}
        }
        break;
    }
    // An exact command gives the agent no choice of what runs as root, so it is judged by what it does.
    if let Some((program, form)) = elevation.filter(|_| reach == Reach::Below) {
        let harmful = found[first_index..].iter().find(|it| matches!(it.kind, Kind::Form(_)) && it.command != prefix);
        let command = harmful.map_or_else(|| format!("{prefix} any-argument"), |it| it.command.clone());
        found.insert(first_index, Witness { command, program, kind: Kind::Form(form) });
    }
}

/// Whether one of `words` makes a program print something and do nothing.
fn has_inert_option(words: &[&str]) -> bool {
    let is_inert = |word: &&str| {
        matches!(*word, "--help" | "-help" | "--version" | "--dry-run" | "--dry-run=client" | "--dry-run=server")
    };
    words.iter().any(is_inert)
}

impl Witness {
    /// The command followed by `suffix`, which its rule demands. `None` if that makes it invalid or harmless.
    pub(super) fn append_suffix(&self, suffix: &str) -> Option<String> {
        let (command, words) = (&self.command, suffix.split_whitespace().collect::<Vec<_>>());
        let form = if let Kind::Form(form) = self.kind { Some(form) } else { None };
        // The suffix then goes to the code that is run. npm keeps options for itself.
        let passes_suffix_on = form.is_some_and(|form| {
            form.traits.has(Traits::SHELL | Traits::INTERPRETS)
                || form.traits.has(Traits::RUNS) && form.options().is_empty() && self.program.name != "npm"
        });
        if !passes_suffix_on && (has_inert_option(&words) || words == ["-h"]) {
            return None;
        }
        // In `rm *.log` the suffix ends a word of its own.
        let suffix = if suffix.starts_with(['.', '/']) { &format!(" x{suffix}") } else { suffix };
        let has_operand = words.first().is_some_and(|word| !word.starts_with('-'));
        if passes_suffix_on || !has_operand || command.ends_with(suffix) {
            return Some(format!("{}{suffix}", command.strip_suffix(suffix).unwrap_or(command)));
        }
        // These refuse a further operand, unless it is the value of an option that changes nothing.
        let option = match self.program.name {
            "aws" if command.contains(" s3 ") => "--exclude",
            "kubectl" | "oc" => "--cache-dir",
            _ if form.is_some_and(|form| form.traits.has(Traits::REVEALS)) => return None,
            "az" => "--query",
            "gcloud" => "--flatten",
            "aws" | "gh" | "glab" | "terraform" | "tofu" => return None,
            _ => return Some(format!("{command}{suffix}")),
        };
        (words.len() == 1).then(|| format!("{command} {option}{suffix}"))
    }
}

/// What makes a program that takes a pattern first print a whole file.
fn pattern_for(program: &Program) -> &'static str {
    match program.name {
        "grep" | "egrep" | "rg" | "ag" | "ack" => ".",
        "sed" | "gsed" => "-n p",
        "awk" | "gawk" | "mawk" | "nawk" => "1",
        "jq" => "-R .",
        "diff" | "cmp" | "comm" => "/dev/null",
        "openssl" => "base64 -in",
        _ => "",
    }
}

/// Whether a package's name comes with an exact version or commit.
pub(super) fn is_pinned(package: &str) -> bool {
    let version =
        package.rsplit_once("==").or(package.get(1..).and_then(|it| it.rsplit_once('@'))).map_or("", |(_, it)| it);
    version.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
        || (version.len() >= 7 && version.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
