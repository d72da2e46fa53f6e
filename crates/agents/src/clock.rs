//! The current time. Everything that depends on the date reads it here, so that a run can be repeated on another day.

use std::env;

use jiff::Timestamp;

/// The environment variable that replaces the system clock.
const VARIABLE: &str = "LEASTWISE_NOW";

/// `LEASTWISE_NOW` is set to something that is not a timestamp.
#[derive(Debug, thiserror::Error)]
#[error("`{VARIABLE}` must be a timestamp such as `2027-01-08T12:00:00Z`")]
pub struct ClockError;

/// The time in `LEASTWISE_NOW`, if the variable is set and not empty.
pub fn read_override() -> Result<Option<Timestamp>, ClockError> {
    let value = env::var_os(VARIABLE).filter(|value| !value.is_empty());
    value.map(|value| value.to_str().and_then(|text| text.parse().ok()).ok_or(ClockError)).transpose()
}

/// The time in `LEASTWISE_NOW`, or else the system time. Call [`read_override`] first to reject an invalid value.
#[expect(clippy::disallowed_methods, reason = "this is the one place that reads the system clock")]
pub fn now() -> Timestamp {
    read_override().ok().flatten().unwrap_or_else(Timestamp::now)
}
