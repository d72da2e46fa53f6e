//! The examples that `--help` and the manual pages add to the definitions of the flags.

use clap::Command;
use clap::builder::Styles;

/// Under each `[command]`: what an example does, and then its line.
const EXAMPLES: &str = include_str!("help/examples.txt");

/// The purpose and the line of each example of a command, named in full as in `leastwise authz test`.
pub fn examples(command: &str) -> Vec<(&'static str, &'static str)> {
    let heading = format!("[{command}]");
    let lines = EXAMPLES.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.is_empty());
    lines.map(str::trim).collect::<Vec<_>>().as_chunks().0.iter().map(|&[purpose, line]| (purpose, line)).collect()
}

/// The program's command line, with examples in the help of every command.
pub fn illustrated(program: Command) -> Command {
    let name = program.get_name().to_owned();
    // The flags of the default command would bury the list of commands.
    let overview = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\n{{subcommands}}\n\n\
         Without a command it runs `audit`. For its options: `leastwise help audit`.{{after-help}}",
        heading("Commands:")
    );
    with_examples(program, &name).help_template(overview)
}

fn heading(text: &str) -> String {
    let style = *Styles::default().get_header();
    format!("{style}{text}{style:#}")
}

fn with_examples(command: Command, name: &str) -> Command {
    let mut help = command.get_after_help().map(|text| format!("{text}\n\n")).unwrap_or_default();
    help += &heading("Examples:");
    help.extend(examples(name).iter().map(|(purpose, line)| format!("\n  # {purpose}\n  {line}")));
    command.after_help(help).mut_subcommands(|inner| {
        let name = format!("{name} {}", inner.get_name());
        with_examples(inner, &name)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use leastwise_shell::Script;

    use super::*;
    use crate::Cli;

    fn assert_examples_parse(command: &Command, name: &str) {
        assert!(!examples(name).is_empty(), "`{name}` has no example");
        for (_, line) in examples(name) {
            let words: Vec<_> = Script::parse(line).view(|view| {
                let own = view.runs.iter().find(|run| run.name() == "leastwise").unwrap();
                own.words.iter().map(|word| word.text.to_string()).collect()
            });
            assert!(words.join(" ").starts_with(name), "`{line}` is no example of `{name}`");
            let parsed = Cli::command().try_get_matches_from(words);
            assert!(parsed.is_ok(), "{line}: {parsed:?}");
        }
        for inner in command.get_subcommands() {
            assert_examples_parse(inner, &format!("{name} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        Cli::command().debug_assert();
        assert_examples_parse(&Cli::command(), "leastwise");
    }
}
