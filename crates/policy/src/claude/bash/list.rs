//! One file's `Bash(…)` rules, read and indexed once for all the policies that hold them.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};

use leastwise_model::Decision;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pattern::{CommandPattern, first_word, second_word};
use super::role::{Role, role_of};
use crate::proof::Pattern;

/// A shorter list is built again sooner than it is looked up.
const WORTH_SHARING: usize = 8;

/// The lists in use, by the hash of what they were made from. Every project has the user's own rules.
static IN_USE: LazyLock<Mutex<FxHashMap<u64, Weak<List>>>> = LazyLock::new(Mutex::default);

/// A rule's distance from the first of its list, its action and its specifier.
type Written<'a> = (usize, Decision, &'a str);

pub(super) struct List {
    /// In the order written.
    pub rules: Vec<CommandRule>,
    pub grants: Index,
    pub gates: Index,
}

pub(in crate::claude) struct CommandRule {
    pub(super) offset: usize,
    pub action: Decision,
    pub pattern: CommandPattern,
    /// The texts for which it is consulted, once a proof has asked.
    pub lowered: OnceLock<Option<Pattern>>,
    specifier: Box<str>,
    home: Arc<str>,
    role: OnceLock<Role>,
}

impl CommandRule {
    /// What the text that it spells out can be matched as. `None` if it has a wildcard other than a final `:*`.
    pub fn role(&self) -> Option<Role> {
        let (CommandPattern::Exact(text) | CommandPattern::Prefix(text)) = &self.pattern else { return None };
        Some(*self.role.get_or_init(|| role_of(text, &self.home)))
    }
}

impl List {
    pub fn shared(home: &str, written: &[Written<'_>]) -> Arc<Self> {
        if written.len() < WORTH_SHARING {
            return Arc::new(Self::new(home, written));
        }
        let key = FxBuildHasher.hash_one((home, written));
        // Threads that want the same list at once wait for one of them to build it.
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let known = in_use.get(&key).and_then(Weak::upgrade).filter(|list| list.is_made_from(home, written));
        known.unwrap_or_else(|| {
            let list = Arc::new(Self::new(home, written));
            in_use.insert(key, Arc::downgrade(&list));
            list
        })
    }

    fn is_made_from(&self, home: &str, written: &[Written<'_>]) -> bool {
        let own = self.rules.iter().map(|rule| (rule.offset, rule.action, &*rule.specifier));
        self.rules.first().is_some_and(|rule| *rule.home == *home) && own.eq(written.iter().copied())
    }

    fn new(home: &str, written: &[Written<'_>]) -> Self {
        let home = Arc::<str>::from(home);
        let mut list =
            Self { rules: Vec::with_capacity(written.len()), grants: Index::default(), gates: Index::default() };
        for (position, &(offset, action, specifier)) in written.iter().enumerate() {
            let pattern = CommandPattern::parse(specifier);
            if action == Decision::Allow { &mut list.grants } else { &mut list.gates }.add(&pattern, position);
            let (specifier, home, lowered, role) = (specifier.into(), home.clone(), OnceLock::new(), OnceLock::new());
            list.rules.push(CommandRule { offset, action, pattern, lowered, specifier, home, role });
        }
        list
    }
}

/// Positions in a [`List`], by the words that a command must start with.
#[derive(Default)]
pub(super) struct Index {
    by_program: FxHashMap<String, Program>,
    any_program: Vec<usize>,
}

/// The rules for one program. People keep hundreds for `git` alone.
#[derive(Default)]
struct Program {
    by_subcommand: FxHashMap<String, Vec<usize>>,
    any_subcommand: Vec<usize>,
}

impl Index {
    fn add(&mut self, pattern: &CommandPattern, position: usize) {
        let Some(words) = pattern.whole_words() else { return self.any_program.push(position) };
        let program = self.by_program.entry(first_word(words).to_owned()).or_default();
        match second_word(words) {
            "" => program.any_subcommand.push(position),
            subcommand => program.by_subcommand.entry(subcommand.to_owned()).or_default().push(position),
        }
    }

    /// The rules that could match `command`, the most particular first.
    pub fn for_command(&self, command: &str) -> [&[usize]; 3] {
        let Some(program) = self.by_program.get(first_word(command)) else { return [&[], &[], &self.any_program] };
        let by_subcommand = program.by_subcommand.get(second_word(command)).map_or(&[][..], Vec::as_slice);
        [by_subcommand, &program.any_subcommand, &self.any_program]
    }

    /// Whether a rule could match a command that starts with `program`.
    pub fn may_match(&self, program: &str) -> bool {
        !self.any_program.is_empty() || self.by_program.contains_key(first_word(program))
    }
}
