//! Words, redirections, and the commands substituted into them.

use shuck_ast as ast;
use shuck_parser::parser::Parser;

use super::Lowering;
use crate::limits::MAX_BYTES;
use crate::{
    Assignment, ConstructKind, Expansion, ExpansionKind, Fault, Heredoc, MAX_DEPTH, Redirect, RedirectKind, Span, Word,
};

impl<'a> Lowering<'a, '_> {
    pub(super) fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment<'a> {
        let span = self.span(assignment.span);
        let written = self.text(span.clone());
        let subscript_end =
            assignment.target.subscript.as_ref().and_then(|_| written.find("]=").or(written.find("]+=")));
        let name_end = subscript_end.map_or(assignment.target.name.len(), |end| end + 1).min(written.len());
        self.substitutions_in(span.start..span.start + name_end);
        let value = (span.start + name_end + 1 + usize::from(assignment.append)).min(span.end)..span.end;
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => self.word_at(value, word),
            ast::AssignmentValue::Compound(_) => {
                let list = self.opaque_word(value);
                // A quote in a comment can make a sound list look overrun, but only a brace misleads the parser.
                let is_misread = !list.raw.ends_with(')') || list.overruns && list.raw.contains('{');
                self.doubt(is_misread || may_substitute_process(list.raw));
                list
            }
        };
        Assignment { name: written.get(..name_end).unwrap_or(written), appends: assignment.append, value }
    }

    pub(super) fn redirects(&mut self, statement: &ast::Stmt) -> Vec<Redirect<'a>> {
        // `&>>` is given a second, made-up redirection with no text.
        let written = statement.redirects.iter().filter(|redirect| redirect.span.start != redirect.span.end);
        let mut redirects: Vec<_> = written.map(|redirect| self.redirect(redirect)).collect();
        redirects.dedup_by(|second, first| first.span.start == second.span.start);
        redirects
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Redirect<'a> {
        use ast::RedirectKind as Operator;
        let (target, heredoc) = match &redirect.target {
            // The descriptor in `2>&1` has no span of its own.
            ast::RedirectTarget::Word(word) if word.span.start == word.span.end => {
                let span = self.span(redirect.span);
                let start = span.start + self.text(span.clone()).rfind(['&', '<', '>']).map_or(0, |at| at + 1);
                (Word::cook(self.script.source, start..span.end, Vec::new()), None)
            }
            ast::RedirectTarget::Word(word) => (self.word(word), None),
            ast::RedirectTarget::Heredoc(heredoc) => {
                let (span, expands) = (self.span(heredoc.body.span), heredoc.delimiter.expands_body);
                let delimiter = Word::cook(self.script.source, self.span(heredoc.delimiter.span), Vec::new());
                if expands {
                    self.substitutions_in(span.clone());
                    self.doubt(hides_by_continuation(self.text(span.clone()), &delimiter.text));
                }
                (delimiter, Some(Heredoc { body: self.text(span.clone()), span, expands }))
            }
        };
        let names_descriptor = target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let kind = match redirect.kind {
            Operator::Input => RedirectKind::Read,
            Operator::Append => RedirectKind::Append,
            Operator::HereDoc | Operator::HereDocStrip => RedirectKind::Heredoc,
            Operator::HereString => RedirectKind::HereString,
            Operator::DupInput | Operator::DupOutput if names_descriptor => RedirectKind::Duplicate,
            Operator::DupInput => RedirectKind::Read,
            _ => RedirectKind::Write,
        };
        let start = self.span(redirect.span).start;
        Redirect { span: start.min(target.start)..target.span().end, kind, target, heredoc }
    }

    pub(super) fn word(&mut self, word: &ast::Word) -> Word<'a> {
        self.word_at(self.span(word.span), word)
    }

    fn word_at(&mut self, span: Span, word: &ast::Word) -> Word<'a> {
        let mut expansions = Vec::new();
        self.expansions(&word.parts, &mut expansions);
        let word = Word::cook(self.script.source, span, expansions);
        self.doubt(word.overruns);
        word
    }

    pub(super) fn opaque_word(&mut self, span: Span) -> Word<'a> {
        let expansions = self.substitutions_in(span.clone());
        Word::cook(self.script.source, span, expansions)
    }

    fn expansions(&mut self, parts: &[ast::WordPartNode], found: &mut Vec<Expansion>) {
        for part in parts {
            let span = self.span(part.span);
            let written = self.text(span.clone());
            let kind = match &part.kind {
                ast::WordPart::Literal(_) | ast::WordPart::SingleQuoted { .. } | ast::WordPart::ZshQualifiedGlob(_) => {
                    continue;
                }
                ast::WordPart::DoubleQuoted { parts, .. } => {
                    self.expansions(parts, found);
                    continue;
                }
                ast::WordPart::CommandSubstitution { body, .. } => {
                    self.substitution(ConstructKind::Substitution, span.clone(), body);
                    ExpansionKind::Command
                }
                ast::WordPart::ProcessSubstitution { body, .. } => {
                    self.substitution(ConstructKind::ProcessSubstitution, span.clone(), body);
                    ExpansionKind::Process
                }
                ast::WordPart::Variable(_) if !written.starts_with("${") => ExpansionKind::Variable,
                ast::WordPart::ArithmeticExpansion { .. } if opens_substitution(written) => {
                    self.substitutions_in(span.clone());
                    ExpansionKind::Command
                }
                ast::WordPart::ArithmeticExpansion { .. } => {
                    self.substitutions_in(span.start + 1..span.end);
                    ExpansionKind::Arithmetic
                }
                _ => {
                    // Since Bash 5.3, `${ a; }` and `${| a; }` run commands.
                    let runs = written.strip_prefix("${").is_some_and(|it| it.starts_with([' ', '\t', '\n', '|']));
                    let is_open = written.starts_with("${") && !written.ends_with('}');
                    self.doubt(runs || is_open || may_substitute_process(written));
                    self.substitutions_in(span.start + 1..span.end);
                    ExpansionKind::Parameter
                }
            };
            found.push(Expansion { kind, span, in_text: 0..0, quoted: false });
        }
    }

    /// The parser reports success where a syntax error emptied a body, and leaves nested backticks as text.
    fn substitution(&mut self, kind: ConstructKind, span: Span, body: &ast::StmtSeq) {
        let written = self.text(span.clone());
        let is_code = |line: &str| {
            !line.trim_matches([' ', '\t', '$', '<', '>', '(', ')', '`']).is_empty() && !line.trim().starts_with('#')
        };
        if (body.is_empty() && written.lines().any(is_code)) || (written.starts_with('`') && written.contains("\\`")) {
            self.fail(Fault::Syntax);
        }
        self.construct(kind, span, |this| this.list(body, None));
    }

    /// Lowers the substitutions in text whose own structure we do not keep: `${…}`, arithmetic, `[[ ]]`, arrays
    /// and heredocs. Each is parsed afresh, because the parser stops looking a few levels down.
    pub(super) fn substitutions_in(&mut self, span: Span) -> Vec<Expansion> {
        let mut found = Vec::new();
        let mut at = span.start;
        while let Some(skipped) = self.text(at..span.end).find(['$', '`', '\\']) {
            at += skipped;
            let rest = self.text(at..span.end);
            if !opens_substitution(rest) {
                at += 1 + rest.strip_prefix('\\').and_then(|it| it.chars().next()).map_or(0, char::len_utf8);
                continue;
            }
            if found.len() >= MAX_DEPTH {
                self.fail(Fault::OverLimit);
                break;
            }
            let Some((length, opener, body)) = leading_substitution(&self.code[at..span.end], &mut self.reparsed)
            else {
                self.fail(if self.reparsed > MAX_BYTES { Fault::OverLimit } else { Fault::Syntax });
                break;
            };
            let outer = std::mem::replace(&mut self.base, at + opener);
            self.substitution(ConstructKind::Substitution, at..at + length, &body);
            self.base = outer;
            found.push(Expansion { kind: ExpansionKind::Command, span: at..at + length, in_text: 0..0, quoted: false });
            at += length;
        }
        found
    }
}

/// Whether `text` starts with a command substitution. `$((a) )` is one, since its first two brackets close apart.
fn opens_substitution(text: &str) -> bool {
    let Some(sum) = text.strip_prefix("$((") else { return text.starts_with('`') || text.starts_with("$(") };
    let mut depth = 1;
    let close = sum.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    });
    close.is_some_and(|at| !sum[at..].starts_with("))"))
}

/// The shell joins a heredoc's continued lines before it looks for `$(` or the end, and the parser does not.
fn hides_by_continuation(body: &str, delimiter: &str) -> bool {
    let ends_early = || body.replace("\\\n", "").lines().any(|line| line.trim_start_matches('\t') == delimiter);
    body.contains("\\\n") && (body.contains("$\\\n") || ends_early())
}

fn may_substitute_process(text: &str) -> bool {
    text.contains("<(") || text.contains(">(")
}

/// The length of the substitution that `text` starts with, its opener's length, and the commands in it.
///
/// It ends at the first closer before which the commands are whole: one inside quotes or a `case` leaves them not so.
fn leading_substitution(text: &str, reparsed: &mut usize) -> Option<(usize, usize, ast::StmtSeq)> {
    let (opener, closer) = if text.starts_with('`') { (1, '`') } else { (2, ')') };
    let affordable = text[opener..].match_indices(closer).take_while(|(end, _)| {
        *reparsed += end;
        *reparsed <= MAX_BYTES
    });
    affordable.take(MAX_DEPTH).find_map(|(end, _)| {
        let inside = &text[opener..opener + end];
        let parsed = Parser::new(inside).parse();
        // Only a comment or a backslash would swallow the closer.
        let is_swallowed = || closer == ')' && Parser::new(&text[opener..=opener + end]).parse().is_ok();
        (parsed.is_ok() && !is_swallowed()).then_some((opener + end + 1, opener, parsed.file.body))
    })
}
