//! One way of calling a program, and what it does.

use super::arguments::{Arguments, fits};

/// A set of things that a command does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Traits(u16);

impl Traits {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Runs shell code that it is given.
    pub const SHELL: Self = Self(1);
    /// Runs code in another language.
    pub const INTERPRETS: Self = Self(1 << 1);
    /// Runs a command, package or image of the caller's choice.
    pub const RUNS: Self = Self(1 << 2);
    /// The command that it runs follows in its arguments. Implies [`Self::RUNS`].
    pub const WRAPS: Self = Self(1 << 3);
    /// Can send data to a host of the caller's choice.
    pub const SENDS: Self = Self(1 << 4);
    /// Destroys files, history or infrastructure for good.
    pub const DESTROYS: Self = Self(1 << 5);
    /// Acts as another user, or hands out privilege.
    pub const ELEVATES: Self = Self(1 << 6);
    /// Arranges for something to run after the session.
    pub const PERSISTS: Self = Self(1 << 7);
    /// Prints secrets from a store or the environment.
    pub const REVEALS: Self = Self(1 << 8);
    /// Changes something that other people see: a push, a release, a deployment.
    pub const PUBLISHES: Self = Self(1 << 9);
    /// Installs packages, whose scripts may run.
    pub const INSTALLS: Self = Self(1 << 10);
    /// Tests, builds or lints the project, which runs the project's own code.
    pub const PROJECT: Self = Self(1 << 11);
    /// Prints or copies the contents of the files that it is given.
    pub const READS: Self = Self(1 << 12);
    /// Changes the files that it is given.
    pub const WRITES: Self = Self(1 << 13);
    /// Runs whichever script, task or program of the project the caller names.
    pub const LAUNCHES: Self = Self(1 << 14);
    /// Any of the ways to run arbitrary code.
    pub const ANY_CODE: Self = Self::SHELL.and(Self::INTERPRETS).and(Self::RUNS);

    /// Both sets together, where `|` cannot be used: in a constant.
    #[must_use]
    pub const fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    /// Whether the two sets share a trait.
    pub fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }

    /// This set less `others`.
    #[must_use]
    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    fn named(name: &str) -> Self {
        match name {
            "shell" => Self::SHELL,
            "interprets" => Self::INTERPRETS,
            "runs" => Self::RUNS,
            "wraps" => Self::WRAPS | Self::RUNS,
            "sends" => Self::SENDS,
            "destroys" => Self::DESTROYS,
            "elevates" => Self::ELEVATES,
            "persists" => Self::PERSISTS,
            "reveals" => Self::REVEALS,
            "publishes" => Self::PUBLISHES,
            "installs" => Self::INSTALLS,
            "project" => Self::PROJECT,
            "launches" => Self::LAUNCHES,
            "reads" => Self::READS,
            "writes" => Self::WRITES,
            _ => Self::NONE,
        }
    }
}

impl std::ops::BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}

impl FromIterator<Traits> for Traits {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, |all, set| all | set)
    }
}

/// One way of calling a program, such as `git push --force`.
#[derive(Debug)]
pub struct Form {
    /// What it does.
    pub traits: Traits,
    /// The choices for each of the first operands.
    path: Vec<Vec<&'static str>>,
    conditions: Vec<(Condition, Vec<&'static str>)>,
    tail: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Condition {
    Option,
    LeadingOption,
    Word,
    Absent,
}

impl Form {
    pub(super) fn parse(line: &'static str) -> Self {
        let (pattern, tail) = line.split_once(" ; ").unwrap_or((line, ""));
        let mut words = pattern.split(' ');
        let traits = words.next().unwrap_or_default().split(',').map(Traits::named).collect();
        let mut form = Self { traits, path: Vec::new(), conditions: Vec::new(), tail };
        for word in words {
            let (condition, choices) = match word.split_at(1) {
                ("-", _) => (Condition::Option, word),
                ("^", choices) => (Condition::LeadingOption, choices),
                ("~", choices) => (Condition::Word, choices),
                ("!", choices) => (Condition::Absent, choices),
                _ => {
                    form.path.push(word.split('|').collect());
                    continue;
                }
            };
            form.conditions.push((condition, choices.split('|').collect()));
        }
        form
    }

    /// The first choice for its subcommand, if it has one.
    pub fn subcommand(&self) -> Option<&'static str> {
        self.path.first().map(|choices| choices[0])
    }

    /// The options that make it what it is, in each spelling; none if it needs no option.
    pub fn options(&self) -> &[&'static str] {
        let is_option = |condition: &Condition| matches!(condition, Condition::Option | Condition::LeadingOption);
        self.conditions.iter().find(|(condition, _)| is_option(condition)).map_or(&[], |(_, choices)| choices)
    }

    /// The words that complete its example.
    pub fn tail(&self) -> &'static str {
        self.tail
    }

    /// What to put after `arguments` to make a made-up command of this form; `None` if nothing would.
    pub fn completion<W: AsRef<str>>(&self, arguments: &Arguments<'_, W>) -> Option<String> {
        if !self.could_hold(arguments) {
            return None;
        }
        let choose = |choices: &Vec<&str>| match choices.iter().find(|it| !it.contains('*')) {
            Some(plain) => (*plain).to_owned(),
            None => choices[0].replace('*', "any"),
        };
        // `cmd /c` takes an option that looks like a path.
        let operands = arguments.operands().filter(|it| !(it.len() == 2 && it.starts_with('/'))).count();
        let missing = self.conditions.iter().filter(|(condition, choices)| !is_met(*condition, choices, arguments));
        let mut words: Vec<_> = self.path.iter().skip(operands).chain(missing.map(|it| &it.1)).map(choose).collect();
        let last = arguments.words.last().map_or("", AsRef::as_ref);
        let tail = self.tail.strip_prefix(last).and_then(|rest| rest.strip_prefix(' ')).unwrap_or(self.tail);
        words.push(match operands.saturating_sub(self.path.len()) {
            0 => tail.to_owned(),
            // The operands stand where the code would: `python x.py -c …` runs only `x.py`.
            given if self.traits.has(Traits::ANY_CODE | Traits::LAUNCHES) && self.options().is_empty() => tail
                .splitn(given + 1, ' ')
                .nth(given)
                .filter(|_| !tail.starts_with(['-', '/', '\'']) && !tail.contains('\''))?
                .to_owned(),
            _ if words.is_empty() || self.traits.has(Traits::ANY_CODE | Traits::REVEALS) => tail.to_owned(),
            _ => String::new(),
        });
        Some(words.join(" ").trim_end().to_owned())
    }

    /// Whether a command with these arguments has this form.
    pub fn holds<W: AsRef<str>>(&self, arguments: &Arguments<'_, W>) -> bool {
        let mut operands = arguments.operands();
        self.path.iter().all(|choices| operands.next().is_some_and(|word| choices.iter().any(|it| fits(it, word))))
            && self.conditions.iter().all(|(condition, choices)| is_met(*condition, choices, arguments))
    }

    /// Whether further arguments could make it hold.
    pub(super) fn could_hold<W: AsRef<str>>(&self, arguments: &Arguments<'_, W>) -> bool {
        let is_open = |condition: Condition| match condition {
            Condition::Option | Condition::Word => true,
            Condition::LeadingOption => arguments.operands().next().is_none(),
            Condition::Absent => false,
        };
        self.path.iter().zip(arguments.operands()).all(|(choices, word)| choices.iter().any(|it| fits(it, word)))
            && self
                .conditions
                .iter()
                .all(|(condition, choices)| is_open(*condition) || is_met(*condition, choices, arguments))
    }

    /// Where the command starts that follows this form's own words.
    pub(super) fn command_after<W: AsRef<str>>(&self, arguments: &Arguments<'_, W>) -> Option<usize> {
        let (at, word) = arguments.placed_operands().nth(self.path.len())?;
        // `mise exec node@20 -- make` names its tools first.
        let dashes = || arguments.words.iter().position(|it| it.as_ref() == "--").map(|dashes| dashes + 1);
        let after_tools = (!self.path.is_empty() && word.contains('@')).then(dashes).flatten();
        Some(after_tools.unwrap_or(at).max(at)).filter(|at| *at < arguments.words.len())
    }
}

fn is_met<W: AsRef<str>>(condition: Condition, choices: &[&str], arguments: &Arguments<'_, W>) -> bool {
    let has_word = || arguments.words.iter().any(|word| choices.iter().any(|it| fits(it, word.as_ref())));
    match condition {
        Condition::Option => arguments.has(choices),
        Condition::LeadingOption => arguments.has_leading(choices),
        Condition::Word => has_word(),
        Condition::Absent => !has_word() && !arguments.has(choices),
    }
}
