//! The two forms of `sed` that Claude Code trusts: printing numbered lines, and one substitution.

use crate::argument::{has_short_option, prints_numbered_lines};

/// A `sed` command, split into its three kinds of argument.
pub(super) struct Sed<'a> {
    options: Vec<&'a str>,
    script: Option<&'a str>,
    pub files: Vec<&'a str>,
}

impl<'a> Sed<'a> {
    pub fn new(arguments: &'a [impl AsRef<str>]) -> Self {
        let mut sed = Self { options: Vec::new(), script: None, files: Vec::new() };
        let mut arguments = arguments.iter().map(AsRef::as_ref);
        while let Some(argument) = arguments.next() {
            if argument.starts_with('-') {
                sed.options.push(argument);
                match argument {
                    "-e" | "--expression" => sed.script = arguments.next(),
                    "-f" | "--file" => sed.files.extend(arguments.next().inspect(|_| sed.script = Some(""))),
                    _ => {}
                }
            } else if argument.is_empty() && sed.script.is_none() && sed.options.last() == Some(&"-i") {
                // BSD sed's empty suffix. It counts as an option that no trusted form has.
                sed.options.push("-i''");
            } else if sed.script.is_none() {
                sed.script = Some(argument);
            } else {
                sed.files.push(argument);
            }
        }
        sed
    }

    /// Whether it only prints, to its output.
    pub fn is_read_only(&self) -> bool {
        self.prints_lines() || (self.files.is_empty() && self.substitutes("Er"))
    }

    /// Whether `acceptEdits` lets it run.
    pub fn is_simple_edit(&self) -> bool {
        // BSD sed takes the script for `-i`'s suffix, and then the first file for the script.
        let could_be_script = self.options.contains(&"-i")
            && self.files.first().is_some_and(|file| file.starts_with(['E', 'W', 'e', 'w']));
        self.prints_lines() || (self.substitutes("Eir") && !could_be_script)
    }

    fn has_only(&self, letters: &str) -> bool {
        self.options.iter().all(|option| match *option {
            "--quiet" | "--silent" => letters.contains('n'),
            "--in-place" => letters.contains('i'),
            "--posix" | "--regexp-extended" => true,
            _ => option[1..].chars().all(|letter| letters.contains(letter)),
        })
    }

    fn prints_lines(&self) -> bool {
        let prints = |command: &str| command.trim() == "p" || prints_numbered_lines(command.trim());
        let is_quiet = |option: &&str| matches!(*option, "--quiet" | "--silent") || has_short_option(option, 'n');
        self.has_only("Enrz")
            && self.options.iter().any(is_quiet)
            && self.script.is_some_and(|it| it.split(';').all(prints))
    }

    fn substitutes(&self, letters: &str) -> bool {
        let Some(script) = self.script.filter(|_| self.has_only(letters)) else { return false };
        let could_be_command = |piece: &str| {
            piece.starts_with('!') || piece.split(' ').skip(1).any(|word| matches!(word, "w" | "W" | "e"))
        };
        match script.split('/').collect::<Vec<_>>()[..] {
            ["s", from, to, flags] => {
                script.is_ascii()
                    && !script.contains(['{', '}', ';', '\n'])
                    && !["\\/", "\\|", "\\#", "\\%", "\\@"].iter().any(|escape| script.contains(escape))
                    && !could_be_command(from)
                    && !could_be_command(to)
                    && flags.chars().all(|flag| "gpiImM123456789".contains(flag))
            }
            _ => false,
        }
    }
}
