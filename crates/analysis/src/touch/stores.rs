//! Commands that print secrets without naming a file of them.

use leastwise_model::secret::is_secret_name;
use leastwise_shell::{Run, Traits};

/// The public name of the store, if `run` prints secrets from one or from the environment.
pub(crate) fn store(run: &Run<'_>) -> Option<&'static str> {
    const ENVIRONMENT: &str = "environment";
    let arguments = run.arguments();
    match run.program?.name {
        "env" | "set" => (arguments.words.is_empty()).then_some(ENVIRONMENT),
        "export" | "declare" => {
            arguments.operands().next().is_none().then_some(ENVIRONMENT).filter(|_| !arguments.has(&["-f", "-F"]))
        }
        "printenv" => (arguments.words.is_empty() || arguments.operands().any(is_secret_name)).then_some(ENVIRONMENT),
        "echo" | "printf" => {
            let mut expansions =
                arguments.words.iter().flat_map(|word| word.expansions.iter().map(|it| &word.text[it.in_text.clone()]));
            // `${#TOKEN}` and `${TOKEN:+set}` show only whether there is one.
            let prints = |written: &str| {
                let name = written.trim_start_matches(['$', '{']).trim_end_matches('}');
                let name = name.split_once(":-").map_or(name, |(name, _)| name);
                name.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
                    && is_secret_name(name)
            };
            expansions.any(prints).then_some(ENVIRONMENT)
        }
        "cat" | "strings" => {
            arguments.operands().any(|it| it.starts_with("/proc/") && it.ends_with("/environ")).then_some(ENVIRONMENT)
        }
        name => run.traits.has(Traits::REVEALS).then_some(name),
    }
}
