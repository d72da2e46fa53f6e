//! `leastwise.toml`: what a team has decided about its repository.

use jiff::civil::Date;
use leastwise_model::path;
use leastwise_policy::proof::Claim;
use serde::Deserialize;
use toml::Spanned;

pub use crate::change_id::{ChangeId, ChangeIdError};
use crate::risk::{HOOK_MAY_APPROVE, UNUSABLE_SETTINGS, gate_checks};

/// The file's name.
pub const FILE_NAME: &str = "leastwise.toml";
/// The newest version of the format.
const VERSION: u32 = 1;

/// The content of the file.
#[derive(Debug, Clone, Default)]
pub struct Config {
    /// The line of `trust_head_config = true`, by which a pull request's own version of the file counts.
    pub trust_line: Option<u32>,
    /// The reviewed changes.
    pub acceptances: Vec<Acceptance>,
    /// The findings that the team accepts.
    pub waivers: Vec<Waiver>,
    /// What must hold for every agent, in the order written.
    pub assertions: Vec<Assertion>,
}

/// A reviewed change.
#[derive(Debug, Clone)]
pub struct Acceptance {
    /// Its line.
    pub line: u32,
    /// The change.
    pub id: ChangeId,
    /// Why the change is acceptable.
    pub reason: String,
    /// The last day on which it holds.
    pub expires: Option<Date>,
    /// Whether it stops counting once it is in the base revision, so that a reverted change cannot return unreviewed.
    pub is_single_use: bool,
}

/// A claim about all the calls that match a pattern.
#[derive(Debug, Clone)]
pub struct Assertion {
    /// Its line.
    pub line: u32,
    /// The key of its list.
    pub list: &'static str,
    /// What is claimed.
    pub claim: Claim,
    /// The calls, written as a rule.
    pub pattern: String,
}

/// An accepted finding.
#[derive(Debug, Clone)]
pub struct Waiver {
    /// Its line.
    pub line: u32,
    /// The check's id.
    pub check: &'static str,
    /// The only rule, command or value that it covers.
    pub rule: Option<String>,
    /// The absolute path of the only file that it covers.
    pub file: Option<String>,
    /// Why the finding is acceptable.
    pub reason: String,
    /// The last day on which it holds.
    pub expires: Option<Date>,
}

/// Something wrong with the file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    /// The line, counted from 1.
    pub line: u32,
    /// The cause.
    pub message: String,
}

/// Read first, so that a file from a later release is named as such and not as full of unknown keys.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Option<u32>,
    trust_head_config: Option<Spanned<bool>>,
    #[serde(default)]
    accept: Vec<Spanned<WrittenAcceptance>>,
    #[serde(default, alias = "waivers")]
    waiver: Vec<Spanned<WrittenWaiver>>,
    #[serde(default, alias = "assertions")]
    assert: WrittenAssertions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenAssertions {
    #[serde(alias = "never-allowed")]
    never_allowed: Vec<Spanned<String>>,
    #[serde(alias = "always-denied")]
    always_denied: Vec<Spanned<String>>,
    #[serde(alias = "always-allowed")]
    always_allowed: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenWaiver {
    #[serde(alias = "id")]
    check: String,
    rule: Option<String>,
    file: Option<String>,
    reason: String,
    expires: Option<toml::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAcceptance {
    id: String,
    /// A description for reviewers. Only `id` says what is accepted.
    #[serde(rename = "change")]
    _change: Option<String>,
    reason: String,
    expires: Option<toml::Value>,
    #[serde(default)]
    single_use: bool,
}

impl Config {
    /// Parses the file, whose relative paths start at `directory`. A file without `version` is of version 1.
    pub fn parse(text: &str, directory: &str) -> Result<Self, ConfigError> {
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_at = |offset: usize| breaks.partition_point(|&at| at < offset) as u32 + 1;
        let unparsed = |error: toml::de::Error| ConfigError {
            line: line_at(error.span().map_or(0, |span| span.start)),
            message: error.message().to_owned(),
        };
        let version = toml::from_str::<Versioned>(text).map_err(unparsed)?.version;
        if let Some(version) = version.filter(|it| !(1..=VERSION).contains(it.get_ref())) {
            let message =
                format!("this release reads version {VERSION} of the format, not version {}", version.get_ref());
            return Err(ConfigError { line: line_at(version.span().start), message });
        }
        let written: Written = toml::from_str(text).map_err(unparsed)?;
        let waivers = written.waiver.into_iter().map(|waiver| {
            let line = line_at(waiver.span().start);
            waiver.into_inner().validate(line, directory).map_err(|message| ConfigError { line, message })
        });
        let acceptances = written.accept.into_iter().map(|acceptance| {
            let line = line_at(acceptance.span().start);
            acceptance.into_inner().validate(line).map_err(|message| ConfigError { line, message })
        });
        let trust_line =
            written.trust_head_config.filter(|flag| *flag.get_ref()).map(|flag| line_at(flag.span().start));
        let lists = [
            ("never_allowed", Claim::NeverAllowed, written.assert.never_allowed),
            ("always_denied", Claim::AlwaysDenied, written.assert.always_denied),
            ("always_allowed", Claim::AlwaysAllowed, written.assert.always_allowed),
        ];
        let mut assertions = Vec::new();
        for (list, claim, patterns) in lists {
            let patterns = patterns.into_iter().map(|it| (line_at(it.span().start), it.into_inner()));
            assertions.extend(patterns.map(|(line, pattern)| Assertion { line, list, claim, pattern }));
        }
        assertions.sort_by_key(|assertion| assertion.line);
        let (waivers, acceptances) = (waivers.collect::<Result<_, _>>()?, acceptances.collect::<Result<_, _>>()?);
        Ok(Self { trust_line, acceptances, waivers, assertions })
    }
}

impl WrittenWaiver {
    fn validate(self, line: u32, directory: &str) -> Result<Waiver, String> {
        let Self { check, rule, file, reason, expires } = self;
        let check =
            gate_checks().find(|it| it.id == check).ok_or(format!("no check on settings has the id `{check}`"))?.id;
        if check == UNUSABLE_SETTINGS.id {
            return Err(format!("`{check}` cannot be waived: what such a file allows is unknown"));
        }
        if reason.trim().is_empty() {
            return Err("a waiver needs a `reason`".to_owned());
        }
        if check == HOOK_MAY_APPROVE.id && rule.is_none() && file.is_none() {
            return Err(format!("a waiver of `{check}` must name the hook in `rule` or `file`"));
        }
        let file = file.map(|file| path::resolve(directory, &file.replace('\\', "/")));
        Ok(Waiver { line, check, rule, file, reason, expires: expires.as_ref().map(parse_expiry).transpose()? })
    }
}

impl WrittenAcceptance {
    fn validate(self, line: u32) -> Result<Acceptance, String> {
        let id = self.id.parse().map_err(|error| format!("invalid `id`: {error}"))?;
        if self.reason.trim().is_empty() {
            return Err("an acceptance needs a `reason`".to_owned());
        }
        let expires = self.expires.as_ref().map(parse_expiry).transpose()?;
        Ok(Acceptance { line, id, reason: self.reason, expires, is_single_use: self.single_use })
    }
}

fn parse_expiry(value: &toml::Value) -> Result<Date, &'static str> {
    let text = value.as_datetime().map(ToString::to_string).or(value.as_str().map(str::to_owned));
    text.and_then(|text| text.parse().ok()).ok_or("`expires` must be a day, such as 2030-06-30")
}
