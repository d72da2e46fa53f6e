//! The release number of a coding agent.

use std::fmt;
use std::str::FromStr;

/// A release of a coding agent, such as 2.1.361. Later releases compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentVersion {
    major: u32,
    minor: u32,
    patch: u32,
}

/// The text is not a release number.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected a release number such as `2.1.361`")]
pub struct ParseVersionError;

impl AgentVersion {
    /// Greater than every real release, so it selects the newest modelled behaviour.
    pub const LATEST: Self = Self::new(u32::MAX, u32::MAX, u32::MAX);

    /// The release `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// The first number of the release.
    pub const fn major(self) -> u32 {
        self.major
    }
}

impl FromStr for AgentVersion {
    type Err = ParseVersionError;

    /// Ignores a leading `v` and a pre-release or build suffix, as in `v0.182.0-alpha.3`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let mut numbers = text.split(['-', '+']).next().unwrap_or(text).split('.').map(str::parse);
        match [numbers.next(), numbers.next(), numbers.next(), numbers.next()] {
            [Some(Ok(major)), Some(Ok(minor)), Some(Ok(patch)), None] => Ok(Self::new(major, minor, patch)),
            _ => Err(ParseVersionError),
        }
    }
}

impl fmt::Display for AgentVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_release_numbers_and_rejects_other_text() {
        assert_eq!("2.1.361".parse(), Ok(AgentVersion::new(2, 1, 361)));
        assert_eq!("v0.182.0-alpha.3".parse(), Ok(AgentVersion::new(0, 182, 0)));
        for text in ["", "2", "2.1", "2.1.x", "2.1.3.4", "latest"] {
            assert_eq!(text.parse::<AgentVersion>(), Err(ParseVersionError), "{text}");
        }
    }

    #[test]
    fn compares_numerically() {
        assert!(AgentVersion::new(2, 1, 99) < AgentVersion::new(2, 1, 361));
        assert!(AgentVersion::new(2, 1, 361) < AgentVersion::LATEST);
    }
}
