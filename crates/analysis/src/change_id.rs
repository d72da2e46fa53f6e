//! The id by which one change is accepted.

use std::fmt;
use std::str::FromStr;

use leastwise_model::Safe;
use sha2::{Digest, Sha256};

const PREFIX: &str = "LW-";

/// `LW-` and 128 bits of SHA-256. With fewer, an author could craft a harmless change with the id of a harmful one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChangeId(u128);

/// Text that is not a [`ChangeId`].
#[derive(Debug, thiserror::Error)]
#[error("expected `{PREFIX}` and 32 hexadecimal digits, as `check` prints them")]
pub struct ChangeIdError;

impl ChangeId {
    /// The id of the change that the unmasked `fields` describe. Stored acceptances depend on this encoding.
    pub fn from_fields<'a>(fields: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> Self {
        let mut hasher = Sha256::new();
        for field in fields.into_iter().map(Into::into) {
            hasher.update(field.map_or(u64::MAX, |text: &str| text.len() as u64).to_be_bytes());
            hasher.update(field.unwrap_or_default());
        }
        Self(hasher.finalize()[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte)))
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{:032x}", self.0)
    }
}

impl Safe for ChangeId {}

impl FromStr for ChangeId {
    type Err = ChangeIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix(PREFIX).filter(|digits| digits.len() == 32 && !digits.starts_with('+'));
        digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).map(Self).ok_or(ChangeIdError)
    }
}
