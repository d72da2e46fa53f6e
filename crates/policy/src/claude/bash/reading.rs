//! A command line as Claude Code reads it: simple commands with known arguments, or the reason that it gives up.

use std::borrow::Cow;

use leastwise_model::Builtin;
use leastwise_shell::{
    Command, Construct, ConstructKind, Expansion, ExpansionKind, Fault, Joint, Redirect, RedirectKind, Script, Span,
    Word, assigned_name, is_variable_name,
};

use super::quoting::{self, Quoting};
use super::{hazards, reasons, variables};

/// Stands for text that is known only once the line runs.
pub(super) const UNKNOWN: &str = "\u{fffc}";

/// In UTF-16 units.
const LONGEST_LINE: usize = 10_000;
/// The bytes that a line's variables may expand to in all.
const MOST_COPIED: usize = 100 * LONGEST_LINE;

/// What stops Claude Code from checking a line, and where.
pub(super) type Obstacle = (&'static Builtin, Span);

/// Which heredocs leave a line checkable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Heredocs {
    /// Those with a quoted delimiter that ends its line.
    Strict,
    /// As for the sandbox: also those that expand only the shell's own variables, and those that start a pipeline.
    Lenient,
}

/// The simple commands of a line.
#[derive(Default)]
pub(super) struct Reading<'a> {
    pub parts: Vec<Part<'a>>,
    /// The first use of a variable that the line gave a literal value, or the first change to an exported one.
    pub assigned: Option<Span>,
    /// The first use of a variable across a `|` from where it was set.
    pub crosses_pipe: Option<Span>,
}

/// One simple command.
pub(super) struct Part<'a> {
    pub command: &'a Command<'a>,
    /// The value of each word.
    pub arguments: Vec<Cow<'a, str>>,
    /// The file of each redirection that names one.
    pub files: Vec<(&'a Redirect<'a>, Cow<'a, str>)>,
}

impl Part<'_> {
    /// Its arguments, and then its redirection targets.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().chain(self.files.iter().map(|(_, file)| file)).map(AsRef::as_ref)
    }
}

struct Variable<'a> {
    name: &'a str,
    /// `None` if it is known only once the line runs.
    value: Option<String>,
    pipes_before: usize,
}

struct Reader<'a> {
    script: &'a Script<'a>,
    home: &'a str,
    heredocs: Heredocs,
    variables: Vec<Variable<'a>>,
    /// What they have expanded to so far.
    copied: usize,
    pipes: usize,
    reading: Reading<'a>,
}

/// Claude Code's parser gives up on a heredoc in a substitution whose delimiter starts with an empty string.
pub(super) fn stalls_parser(line: &str) -> bool {
    line.contains("<<''") && line.split_once("$(").is_some_and(|(_, inside)| inside.contains("<<''"))
}

/// The obstacle in the text of the line as a whole, if there is one.
pub(super) fn find_text_obstacle(script: &Script<'_>) -> Option<Obstacle> {
    let (line, all) = (script.source, 0..script.source.len());
    if line.len() > LONGEST_LINE && line.encode_utf16().count() > LONGEST_LINE {
        return Some((&reasons::TOO_LONG, all));
    }
    if quoting::is_ambiguous(line) {
        return Some((&reasons::AMBIGUOUS_TEXT, all));
    }
    // Claude Code's parser closes a last single quote by itself.
    let closes_itself = || quoting::scan(line).last().is_some_and(|(.., quoting)| quoting == Quoting::Single);
    let dangles =
        || line.ends_with('\\') && quoting::scan(line).last().is_some_and(|(.., quoting)| quoting == Quoting::Mark);
    if dangles()
        || stalls_parser(line)
        || has_comment_after_operator(script)
        || script.fault.is_some_and(|fault| fault != Fault::UnclosedQuote || !closes_itself())
    {
        return Some((&reasons::UNPARSED, all));
    }
    None
}

/// Claude Code's parser rejects a comment between `&&` or `||` and the next command.
fn has_comment_after_operator(script: &Script<'_>) -> bool {
    script.source.contains('#')
        && script.commands.iter().filter(|command| matches!(command.joint, Joint::And | Joint::Or)).any(|command| {
            let preceding_text = &script.source[..command.span.start];
            let gap = preceding_text.rsplit(if command.joint == Joint::And { "&&" } else { "||" }).next();
            gap.is_some_and(|gap| gap.trim_start().starts_with('#'))
        })
}

pub(super) fn read<'a>(script: &'a Script<'a>, home: &'a str, heredocs: Heredocs) -> Result<Reading<'a>, Obstacle> {
    if let Some(obstacle) = find_text_obstacle(script) {
        return Err(obstacle);
    }
    let mut reader =
        Reader { script, home, heredocs, variables: Vec::new(), copied: 0, pipes: 0, reading: Reading::default() };
    reader.reading.parts.reserve_exact(script.commands.len());
    for construct in &script.constructs {
        reader.construct(construct)?;
    }
    for command in &script.commands {
        reader.command(command)?;
    }
    Ok(reader.reading)
}

impl<'a> Reader<'a> {
    fn construct(&mut self, construct: &'a Construct<'a>) -> Result<(), Obstacle> {
        let text = &self.script.source[construct.span.clone()];
        let followed = match construct.kind {
            _ if !construct.redirects.is_empty() => false,
            ConstructKind::If | ConstructKind::While | ConstructKind::Negation => true,
            ConstructKind::Subshell | ConstructKind::Background => !text.starts_with("coproc"),
            ConstructKind::Test => !text.replace("\"$HOME", "").contains(['$', '`']),
            ConstructKind::Substitution => {
                let mut inside = self.script.commands_in(construct.span.clone());
                !inside.any(|command| {
                    self.script.source[command.span.end..].trim_start().starts_with(';')
                        && self.script.around(command).next() == Some(construct)
                })
            }
            ConstructKind::For => match construct.words.split_first() {
                Some((name, list)) if text.starts_with("for") && !variables::is_special(name.raw) => {
                    for word in list.iter().filter(|word| !is_one_substitution(word)) {
                        self.value(word, false)?;
                    }
                    true
                }
                _ => false,
            },
            _ => false,
        };
        let reason = if construct.kind == ConstructKind::ProcessSubstitution {
            &reasons::SUBSTITUTION
        } else {
            &reasons::CONSTRUCT
        };
        if followed { Ok(()) } else { Err((reason, construct.span.clone())) }
    }

    fn command(&mut self, command: &'a Command<'a>) -> Result<(), Obstacle> {
        self.pipes += usize::from(command.joint == Joint::Pipe);
        if self.script.around(command).next().is_some_and(|inner| quoted_heredoc(self.script, &inner.span).is_some()) {
            return Ok(());
        }
        let files = self.redirections(command)?;
        self.assignments(command)?;
        if command.words.is_empty() && files.is_empty() {
            return Ok(());
        }
        let mut arguments = Vec::with_capacity(command.words.len());
        for (index, word) in command.words.iter().enumerate() {
            let is_stray_operator = match command.words[0].raw {
                "[" => index > 1 && matches!(word.raw, "-a" | "-o"),
                _ => word.raw == "=",
            };
            if is_stray_operator {
                return Err((&reasons::UNPARSED, word.span()));
            }
            if command.words[0].raw == "unset" && word.raw.starts_with('"') {
                return Err((&reasons::SHELL_STATE, word.span()));
            }
            let declares =
                index > 0 && hazards::declares_variables(command.words[0].raw) && assigned_name(word.raw).is_some();
            let value = self.value(word, declares)?;
            if value.contains(UNKNOWN) && (index == 0 || declares || hazards::is_option(&value)) {
                return Err((&reasons::VARIABLE, word.span()));
            }
            // A heredoc of one line could be a path or a subcommand, except after an option that takes a message.
            let follows_message_option =
                index > 0 && matches!(command.words[index - 1].raw, "-am" | "-m" | "--body" | "--message" | "--title");
            let is_heredoc = || word.expansions.iter().any(|it| quoted_heredoc(self.script, &it.span).is_some());
            if !follows_message_option && is_heredoc() && !value.contains('\n') {
                return Err((&reasons::SUBSTITUTION, word.span()));
            }
            arguments.push(value);
        }
        self.note_variables_set_by(command, &arguments);
        self.reading.parts.push(Part { command, arguments, files });
        Ok(())
    }

    fn redirections(&mut self, command: &'a Command<'a>) -> Result<Vec<(&'a Redirect<'a>, Cow<'a, str>)>, Obstacle> {
        let mut files = Vec::new();
        for redirect in &command.redirects {
            let written = &self.script.source[redirect.span.clone()];
            let rest_of_line = self.script.source[redirect.span.end..].lines().next().unwrap_or_default();
            let (first, last) = (command.words.first(), command.words.last());
            let is_among_words =
                first.zip(last).is_some_and(|(first, last)| (first.start..last.start).contains(&redirect.span.start));
            // Claude Code's parser takes a comment after a redirection for a second target, and `[ ]` for a construct.
            let is_misread = is_among_words
                || rest_of_line.trim_start().starts_with('#')
                || first.is_some_and(|it| it.raw == "[")
                    && !matches!(command.joint, Joint::And | Joint::Or | Joint::Pipe);
            let followed = match redirect.kind {
                RedirectKind::Heredoc if first.is_some_and(|it| it.raw == "[") => false,
                RedirectKind::Heredoc if self.heredocs == Heredocs::Lenient => {
                    let starts_pipeline = matches!(command.joint, Joint::Start | Joint::Sequence)
                        && rest_of_line.trim_start().starts_with('|')
                        && !rest_of_line.contains(['<', '>', '&', ';'])
                        && !rest_of_line.contains("||");
                    redirect.heredoc.as_ref().is_some_and(|it| !it.expands || expands_only_shell_variables(it.body))
                        && (starts_pipeline || rest_of_line.trim().is_empty())
                }
                RedirectKind::Heredoc => {
                    redirect.heredoc.as_ref().is_some_and(|it| !it.expands) && rest_of_line.trim().is_empty()
                }
                RedirectKind::HereString => {
                    !first.is_some_and(|it| hazards::declares_variables(it.raw))
                        && !hazards::hides_comment(&self.value(&redirect.target, false)?)
                }
                RedirectKind::Duplicate => !is_misread && !written.ends_with('-'),
                RedirectKind::Read | RedirectKind::Write | RedirectKind::Append => {
                    let target = &redirect.target;
                    files.push((redirect, self.value(target, false)?));
                    let on_its_own = first.is_none() && command.within.is_some();
                    !is_misread
                        && !on_its_own
                        && !written.contains("<>")
                        && !target.raw.starts_with('!')
                        && target.expansions.iter().all(|it| it.quoted)
                }
            };
            if !followed {
                return Err((&reasons::REDIRECTION, redirect.span.clone()));
            }
        }
        Ok(files)
    }

    fn assignments(&mut self, command: &'a Command<'a>) -> Result<(), Obstacle> {
        let stands_alone = command.words.is_empty();
        for assignment in &command.assignments {
            let (name, word) = (assignment.name, &assignment.value);
            if !is_variable_name(name) || word.raw.starts_with('(') || (stands_alone && command.assignments.len() > 1) {
                return Err((&reasons::CONSTRUCT, command.span.clone()));
            }
            let value = if is_one_substitution(word) { Cow::Borrowed(UNKNOWN) } else { self.value(word, true)? };
            let evaluated = variables::is_integer(name) && !value.bytes().all(|byte| byte.is_ascii_digit());
            if name == "IFS" || evaluated || (stands_alone && variables::steers_the_shell(name)) {
                return Err((&reasons::SHELL_STATE, command.span.clone()));
            }
            if hazards::hides_comment(&value) || value.contains('~') {
                return Err((&reasons::VARIABLE, word.span()));
            }
            if stands_alone {
                if variables::is_exported(name) {
                    self.reading.assigned.get_or_insert(command.span.clone());
                }
                let certain = command.within.is_none() && matches!(command.joint, Joint::Start | Joint::Sequence);
                let known = certain && !assignment.appends && !value.contains(UNKNOWN);
                self.set(name, known.then(|| value.into_owned()));
            }
        }
        Ok(())
    }

    fn note_variables_set_by(&mut self, command: &'a Command<'a>, arguments: &[Cow<'a, str>]) {
        let Some((program, operands)) = command.words.split_first() else { return };
        if program.raw != "read" && !hazards::declares_variables(program.raw) {
            return;
        }
        for (word, argument) in operands.iter().zip(&arguments[1..]) {
            match assigned_name(word.raw) {
                Some(name) => self.set(name, argument.split_once('=').map(|(_, value)| value.to_owned())),
                None if program.raw == "read" => self.set(word.raw, None),
                None => {}
            }
        }
    }

    fn set(&mut self, name: &'a str, value: Option<String>) {
        self.variables.push(Variable { name, value, pipes_before: self.pipes });
    }

    /// The value of `word`, with [`UNKNOWN`] for what may stand in it unchecked. An `assigned` word is not split.
    fn value(&mut self, word: &'a Word<'a>, assigned: bool) -> Result<Cow<'a, str>, Obstacle> {
        if word.braces || quoting::looks_like_brace_list(word.raw) {
            return Err((&reasons::BRACES, word.span()));
        }
        if word.raw.contains('$') && has_stray_dollar(word) {
            return Err((&reasons::AMBIGUOUS_TEXT, word.span()));
        }
        if word.expansions.is_empty() {
            return Ok(Cow::Borrowed(&word.text));
        }
        let (mut value, mut copied) = (String::new(), 0);
        for expansion in &word.expansions {
            value.push_str(word.text.get(copied..expansion.in_text.start).unwrap_or_default());
            value.push_str(&self.expand(word, expansion, assigned)?);
            copied = expansion.in_text.end;
        }
        value.push_str(word.text.get(copied..).unwrap_or_default());
        // Two known characters keep a quoted string from being just a path or an option.
        let is_quoted = word.expansions.iter().any(|expansion| expansion.quoted);
        let unquoted =
            word.raw.find('"').zip(word.raw.rfind('"')).map_or(0, |(open, close)| open + word.raw[close + 1..].len());
        if is_quoted && value.contains(UNKNOWN) && value.replace(UNKNOWN, "").chars().count() < unquoted + 2 {
            let is_variable = word.expansions[0].kind == ExpansionKind::Variable;
            return Err((if is_variable { &reasons::VARIABLE } else { &reasons::SUBSTITUTION }, word.span()));
        }
        Ok(Cow::Owned(value))
    }

    fn expand(&mut self, word: &Word<'a>, expansion: &Expansion, assigned: bool) -> Result<Cow<'a, str>, Obstacle> {
        let span = expansion.span.clone();
        let written = &self.script.source[span.clone()];
        let unknown =
            |reason, permitted| if permitted { Ok(Cow::Borrowed(UNKNOWN)) } else { Err((reason, span.clone())) };
        match expansion.kind {
            ExpansionKind::Variable => {
                let name = &written[1..];
                let unsplit = expansion.quoted || assigned;
                let Some(variable) = self.variables.iter().rfind(|variable| variable.name == name) else {
                    return match name {
                        "HOME" => Ok(Cow::Borrowed(self.home)),
                        _ => unknown(&reasons::VARIABLE, unsplit && variables::is_set_by_shell(name)),
                    };
                };
                if variable.pipes_before != self.pipes {
                    self.reading.crosses_pipe.get_or_insert(span.clone());
                }
                // Each `a=$a$a` doubles the value.
                self.copied += variable.value.as_ref().map_or(0, String::len);
                match &variable.value {
                    _ if self.copied > MOST_COPIED => unknown(&reasons::VARIABLE, false),
                    Some(value)
                        if unsplit || !(value.is_empty() || value.contains([' ', '\t', '\n', '*', '?', '['])) =>
                    {
                        self.reading.assigned.get_or_insert(span);
                        Ok(Cow::Owned(value.clone()))
                    }
                    _ => unknown(&reasons::VARIABLE, unsplit),
                }
            }
            ExpansionKind::Command => match quoted_heredoc(self.script, &span) {
                Some(body) if expansion.quoted => {
                    let is_whole_word = word.raw.len() == written.len() + 2;
                    if !is_whole_word || hazards::is_option(body) {
                        return Err((&reasons::SUBSTITUTION, span));
                    }
                    let body = body.trim_end_matches('\n');
                    Ok(Cow::Borrowed(if body.contains('\n') { "\ntext" } else { body }))
                }
                _ => unknown(&reasons::SUBSTITUTION, expansion.quoted),
            },
            ExpansionKind::Arithmetic => {
                let is_literal = |byte: u8| byte.is_ascii_digit() || b" \t+-*/%^&|~!<>=?:(),".contains(&byte);
                let is_literal =
                    written.strip_prefix("$((").is_some_and(|sum| sum.replace("0x", "").bytes().all(is_literal));
                if is_literal && !expansion.quoted {
                    Ok(Cow::Borrowed(written))
                } else {
                    unknown(&reasons::VARIABLE, is_literal)
                }
            }
            ExpansionKind::Parameter => unknown(&reasons::VARIABLE, false),
            ExpansionKind::Process => unknown(&reasons::SUBSTITUTION, false),
        }
    }
}

fn expands_only_shell_variables(body: &str) -> bool {
    !body.contains('`')
        && body.split('$').skip(1).all(|rest| {
            let name = rest.split(|next: char| !next.is_ascii_alphanumeric() && next != '_').next().unwrap_or_default();
            name == "HOME" || variables::is_set_by_shell(name)
        })
}

fn is_one_substitution(word: &Word<'_>) -> bool {
    matches!(word.expansions.as_slice(), [only] if only.kind == ExpansionKind::Command && only.span == word.span())
}

/// Whether `word` holds `$'…'`, `$"…"` or an unquoted `$` that expands nothing.
fn has_stray_dollar(word: &Word<'_>) -> bool {
    let expands = |at: usize| word.expansions.iter().any(|expansion| expansion.span.contains(&(word.start + at)));
    quoting::scan(word.raw).any(|(at, byte, quoting)| byte == b'$' && quoting == Quoting::Bare && !expands(at))
}

/// The text of `$(cat <<'END' … END)`, which is read as a string and not as a command.
fn quoted_heredoc<'a>(script: &Script<'a>, span: &Span) -> Option<&'a str> {
    let written = &script.source[span.clone()];
    if !script.source[..span.start].ends_with('"') || !written.starts_with("$(") || !written.contains("<<") {
        return None;
    }
    let mut inside = script.commands_in(span.clone());
    match (inside.next()?, inside.next()) {
        (Command { words, redirects, assignments, .. }, None) if assignments.is_empty() => {
            match (&words[..], &redirects[..]) {
                ([cat], [redirect]) if cat.raw == "cat" && !script.source[redirect.span.clone()].starts_with("<<-") => {
                    redirect.heredoc.as_ref().filter(|heredoc| !heredoc.expands).map(|heredoc| heredoc.body)
                }
                _ => None,
            }
        }
        _ => None,
    }
}
