//! The commands that older releases run without a prompt under the `untrusted` approval policy.

use leastwise_model::path;

/// Programs that are read-only with any arguments.
const UNCONDITIONAL: &str = "cat cd cut echo expr false grep head id ls nl numfmt paste pwd rev seq stat tac tail tr true uname uniq wc which whoami";

/// Every program for which [`is_read_only`] can return true.
pub(super) fn list_programs() -> impl Iterator<Item = &'static str> {
    UNCONDITIONAL.split(' ').chain(["base64", "find", "git", "rg", "sed"])
}

/// Whether the argument vector `words` is on Codex's list of read-only commands.
pub(super) fn is_read_only(words: &[&str]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    match (path::name(program), arguments) {
        ("base64", _) => !arguments.iter().any(|it| it.starts_with("-o") || is_option(it, "--output")),
        ("find", _) => !has_option(arguments, "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir"),
        ("rg", _) => !has_option(arguments, "--hostname-bin --pre --search-zip -z"),
        ("git", _) => is_read_only_git(arguments),
        ("sed", ["-n", script] | ["-n", script, _]) => script.strip_suffix('p').is_some_and(|range| {
            range.splitn(2, ',').all(|line| !line.is_empty() && line.bytes().all(|it| it.is_ascii_digit()))
        }),
        (name, _) => UNCONDITIONAL.split(' ').any(|it| it == name),
    }
}

fn is_read_only_git(arguments: &[&str]) -> bool {
    let (global_options, rest) = arguments.split_at(arguments.iter().take_while(|it| it.starts_with('-')).count());
    let is_reconfigured = global_options.iter().any(|it| it.starts_with("-C") || it.starts_with("-c"))
        || has_option(
            global_options,
            "--config-env --exec-path --git-dir --namespace --paginate --super-prefix --work-tree -p",
        );
    let listing_options = "--all --format --list --remotes --show-current --verbose -a -l -r -v -vv";
    !is_reconfigured
        && match rest {
            ["diff" | "log" | "show" | "status", rest @ ..] => {
                !has_option(rest, "--exec --ext-diff --output --textconv")
            }
            ["branch", rest @ ..] => rest.iter().all(|it| has_option(&[it], listing_options)),
            _ => false,
        }
}

fn is_option(argument: &str, option: &str) -> bool {
    argument.split('=').next() == Some(option)
}

/// Whether `arguments` contain one of the space-separated `options`.
fn has_option(arguments: &[&str], options: &str) -> bool {
    arguments.iter().any(|argument| options.split(' ').any(|option| is_option(argument, option)))
}
