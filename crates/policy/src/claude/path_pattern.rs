//! The gitignore-style patterns of `Read` and `Edit` rules. They ignore case, and cover all below what they match.

use std::borrow::Cow;

use leastwise_model::{Decision, Layer, Rule, path};

use super::Setup;
use crate::wildcard;

/// A path pattern, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct PathPattern {
    /// The directory that it starts at; `None` for the current one and, in deny and ask rules, each working one.
    pub anchor: Option<String>,
    /// For a deny or ask rule with an anchor, the path before its first wildcard, whose links it also follows.
    pub fixed: Option<String>,
    /// Ends with [`Segment::AnyDepth`], which stands for all below a match.
    pub segments: Vec<Segment>,
    /// It began with `!`, and takes paths back from earlier rules.
    pub negated: bool,
    /// It ended with `/`, and so matches only what is below.
    pub directory_only: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Segment {
    /// Any number of segments, or none.
    AnyDepth,
    Name(String),
    Glob(Vec<Token>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token {
    Char(char),
    AnyChar,
    AnyRun,
    /// One character in one of these inclusive ranges.
    Class(Vec<(char, char)>),
}

impl PathPattern {
    /// The patterns that `rule` makes. In a session started in the home, the user's file is the project's too, so that
    /// one leading slash has two meanings. The home is never trusted, so only deny and ask rules gain the second.
    pub fn all_of(text: &str, rule: &Rule, setup: &Setup) -> impl Iterator<Item = Self> + use<> {
        let is_twofold = rule.layer == Layer::User
            && rule.action != Decision::Allow
            && text.strip_prefix('/').is_some_and(|rest| !rest.starts_with('/'))
            && path::below(&setup.start, &setup.config_directory) == Some(".claude");
        let second = is_twofold.then(|| Self::parse(text, &Rule { layer: Layer::Project, ..rule.clone() }, setup));
        Self::parse(text, rule, setup).into_iter().chain(second.and_then(Result::ok))
    }

    /// Reads the pattern of `rule`. The error says why nothing can match.
    pub fn parse(text: &str, rule: &Rule, setup: &Setup) -> Result<Self, &'static str> {
        let (action, home, own) = (rule.action, setup.home.as_str(), setup.anchor_of(rule));
        let text = &*match setup.is_windows() {
            true if path::has_drive(text) => Cow::from(format!("/{}", path::resolve("/", text))),
            _ => Cow::from(text),
        };
        let (anchor, rest) = match text {
            _ if text.starts_with("//") => (Some("/"), &text[1..]),
            _ if text.starts_with("~/") => (Some(home), &text[1..]),
            _ if text.starts_with('/') => (Some(own), text),
            _ => (None, text.strip_prefix("./").unwrap_or(text)),
        };
        let (negated, rest) = rest.strip_prefix('!').map_or((false, rest), |rest| (true, rest));
        let rest = if rest.ends_with("\\ ") { rest } else { rest.trim_end() };
        let (whole_directory, rest) = match rest.strip_suffix("/**") {
            Some("") => (false, "**"),
            Some(directory) => (true, directory),
            None => (false, rest),
        };
        let (directory_only, rest) = rest.strip_suffix('/').map_or((false, rest), |rest| (true, rest));
        let anchored = rest.contains('/') || (whole_directory && action == Decision::Allow);
        let rest = rest.strip_suffix("/**").filter(|above| directory_only && !above.is_empty()).unwrap_or(rest);
        let names = || rest.split('/').filter(|name| !name.is_empty());
        if names().next().is_none() {
            return Err("it names no file; `/**` at its end would cover all in a directory");
        }
        let fixed = anchor.filter(|_| action != Decision::Allow).map(|anchor| {
            let plain = names().take_while(|name| !name.contains(['*', '?', '[', '\\']));
            plain.fold(anchor.to_owned(), |above, name| path::resolve(&above, name))
        });
        let mut segments = if anchored { Vec::new() } else { vec![Segment::AnyDepth] };
        for name in names().map(str::to_lowercase) {
            let name = name.as_str();
            segments.push(match name {
                ".." => return Err("a pattern cannot reach above the directory that it starts at"),
                "." => return Err("`.` has a meaning only in a leading `./`"),
                "**" => Segment::AnyDepth,
                _ => segment(name).ok_or("its `[` is never closed")?,
            });
        }
        if segments.last() == Some(&Segment::AnyDepth) {
            segments.push(Segment::Glob(vec![Token::AnyRun]));
        }
        segments.push(Segment::AnyDepth);
        Ok(Self { anchor: anchor.map(str::to_lowercase), fixed, segments, negated, directory_only })
    }

    /// A segment that every matching path has. `None` if there is none, or if a link can stand in for it.
    pub fn get_required_name(&self) -> Option<&str> {
        let mut segments = self.segments.iter().rev().filter(|_| self.fixed.is_none());
        segments.find_map(|segment| if let Segment::Name(name) = segment { Some(&**name) } else { None })
    }

    /// Whether it matches `relative` or a directory above it.
    pub fn covers(&self, relative: &str) -> bool {
        if self.directory_only {
            return relative.rsplit_once('/').is_some_and(|(parent, _)| fits(&self.segments, parent));
        }
        fits(&self.segments, relative)
    }

    /// Whether it matches `relative` itself.
    pub fn names(&self, relative: &str, is_directory: bool) -> bool {
        (is_directory || !self.directory_only)
            && self.segments.split_last().is_some_and(|(_, segments)| fits(segments, relative))
    }
}

fn fits(segments: &[Segment], relative: &str) -> bool {
    let names = relative.as_bytes().split(|&byte| byte == b'/');
    wildcard::fits(segments, names, |segment| matches!(segment, Segment::AnyDepth), Segment::accepts)
}

impl Segment {
    fn accepts(&self, name: &[u8]) -> bool {
        match self {
            Self::AnyDepth => true,
            Self::Name(wanted) => wanted.as_bytes() == name,
            Self::Glob(tokens) => str::from_utf8(name).is_ok_and(|name| {
                wildcard::fits(tokens, name.chars(), |token| matches!(token, Token::AnyRun), Token::accepts)
            }),
        }
    }
}

impl Token {
    fn accepts(&self, found: char) -> bool {
        match self {
            Self::Char(wanted) => *wanted == found,
            Self::AnyChar | Self::AnyRun => true,
            Self::Class(ranges) => ranges.iter().any(|&(a, z)| (a..=z).contains(&found)),
        }
    }
}

/// `None` if a class is left open.
fn segment(name: &str) -> Option<Segment> {
    if !name.contains(['*', '?', '[', '\\']) {
        return Some(Segment::Name(name.to_owned()));
    }
    let (mut tokens, mut rest) = (Vec::new(), name.chars());
    while let Some(next) = rest.next() {
        tokens.push(match next {
            '*' => Token::AnyRun,
            '?' => Token::AnyChar,
            '\\' => Token::Char(rest.next().unwrap_or('\\')),
            '[' => {
                let (members, after) = rest.as_str().split_once(']')?;
                rest = after.chars();
                class(members)
            }
            other => Token::Char(other),
        });
    }
    Some(Segment::Glob(tokens))
}

/// Unlike in git, `!` and `^` are ordinary members.
fn class(members: &str) -> Token {
    let members: Vec<char> = members.chars().collect();
    let (mut ranges, mut rest) = (Vec::new(), members.as_slice());
    while let [first, '-', last, after @ ..] | [first @ last, after @ ..] = rest {
        ranges.push((*first, *last));
        rest = after;
    }
    Token::Class(ranges)
}
