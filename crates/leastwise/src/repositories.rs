//! The repository that each project belongs to, and what a report may call it.

use std::collections::BTreeMap;

use leastwise_agents::Repository;
use leastwise_agents::history::History;
use leastwise_model::{Masked, path, text};
use sha2::{Digest, Sha256};

use crate::survey::Survey;

#[derive(clap::Args)]
#[command(next_help_heading = "Teams")]
pub struct SaltArgs {
    /// Name repositories by a salted hash
    #[arg(long)]
    pub hash_repos: bool,

    /// A secret that a team shares, so that its hashes join [env: LEASTWISE_SALT]
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    salt: Option<String>,
}

/// What makes a hash of a name impossible to guess.
pub struct Salt(pub String);

impl SaltArgs {
    /// The salt that a team shares, if one is given.
    pub fn shared(&self) -> Option<Salt> {
        self.salt.clone().or(std::env::var("LEASTWISE_SALT").ok().filter(|salt| !salt.is_empty())).map(Salt)
    }

    /// The shared salt, or else one from ids in the history, which repeats from run to run and is never printed.
    pub fn salt(&self, history: &History) -> Salt {
        let first = history.calls.first().map(|row| format!("{} {:?}", history.session(row.place), row.place));
        self.shared().unwrap_or(Salt(first.unwrap_or_default()))
    }
}

impl Salt {
    /// `kind`, a dash and 12 hex digits.
    pub fn hash(&self, kind: &'static str, name: &str) -> Masked {
        let digest = Sha256::digest([&self.0, kind, name].join("\0"));
        text!("{}-{:012x}", kind, digest[..6].iter().fold(0u64, |number, byte| number << 8 | u64::from(*byte)))
    }
}

/// A repository, or a project outside any.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
    /// A place that names nobody's work, such as `(home)`.
    Common(&'static str),
    /// Its origin or, without one, its folder's name: the same on every machine.
    Named(String),
}

impl Identity {
    /// That of each project in the history.
    pub fn of_projects(survey: &Survey) -> Vec<Self> {
        let projects = survey.history.projects.iter().zip(&survey.settings);
        projects.map(|(it, settings)| Self::of(survey, settings.project.as_ref().unwrap_or(&it.directory))).collect()
    }

    fn of(survey: &Survey, directory: &str) -> Self {
        let home = survey.machine.home();
        let repository = Repository::holding(&survey.machine, directory).filter(|it| it.main != home);
        if let Some(origin) = repository.as_ref().and_then(|it| it.origin(&survey.machine)) {
            return Self::Named(origin);
        }
        let main = Repository::split_worktree(directory).map(|(main, _)| main);
        match repository.as_ref().map(|it| &*it.main).or(main).unwrap_or(directory) {
            "" => Self::Common("(unknown)"),
            root if root == home || path::usual_home(root) == Some(root) => Self::Common("(home)"),
            root if repository.is_none() && path::below(home, root).is_none() && is_temporary(root) => {
                Self::Common("(temp dir)")
            }
            root => Self::Named(path::name(root).to_owned()),
        }
    }

    pub fn hashed(&self, salt: &Salt) -> Masked {
        match self {
            Self::Common(name) => (*name).into(),
            Self::Named(name) => salt.hash("r", name),
        }
    }

    pub fn plain(&self) -> Masked {
        match self {
            Self::Common(name) => (*name).into(),
            Self::Named(name) => Masked::new(path::name(name)).shortened(40),
        }
    }
}

fn is_temporary(directory: &str) -> bool {
    path::is_temporary(&format!("{directory}/"))
}

/// What a history command calls each project's repository: a number, unless a hash or the name is asked for.
pub fn labels(survey: &Survey, args: &SaltArgs, shows_names: bool) -> Vec<Masked> {
    let salt = (args.hash_repos || args.shared().is_some()).then(|| args.salt(&survey.history));
    let mut numbers = BTreeMap::new();
    let label = |identity: Identity| match (&identity, &salt) {
        (Identity::Common(_), _) => identity.plain(),
        (_, Some(salt)) if shows_names => text!("{} {}", identity.hashed(salt), identity.plain()),
        (_, Some(salt)) => identity.hashed(salt),
        (_, None) if shows_names => identity.plain(),
        (_, None) => {
            let next = numbers.len() + 1;
            text!("<repository {}>", *numbers.entry(identity).or_insert(next))
        }
    };
    Identity::of_projects(survey).into_iter().map(label).collect()
}
