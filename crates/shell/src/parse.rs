//! From `shuck-parser`'s tree to a [`Script`]. No other module sees that crate's types.

mod respell;
mod words;

use shuck_ast as ast;
use shuck_parser::parser::Parser;

use crate::limits::{self, MAX_DEPTH};
use crate::{Assignment, Command, Construct, ConstructKind, Fault, Joint, Script, Span, Word};

impl<'a> Script<'a> {
    /// Parses a Bash command line. What cannot be understood sets [`Script::fault`], and the rest is kept.
    pub fn parse(source: &'a str) -> Self {
        if limits::exceeded_by(source) {
            return Self { fault: Some(Fault::OverLimit), ..Self::empty(source) };
        }
        let code = respell::in_ascii(source);
        let script = Self::parse_as(source, &code);
        let retries = script.fault.is_some_and(|fault| fault != Fault::OverLimit);
        match retries.then(|| respell::without_literal_braces(&code)) {
            Some(respelled) if respelled != code => Self::parse_as(source, &respelled),
            _ => script,
        }
    }

    fn empty(source: &'a str) -> Self {
        Self { source, commands: Vec::new(), constructs: Vec::new(), fault: None }
    }

    fn parse_as(source: &'a str, code: &str) -> Self {
        let mut lowering =
            Lowering { script: Self::empty(source), code, base: 0, reparsed: 0, within: None, pipelines: 0, depth: 0 };
        let mut parsed = Parser::new(code).parse();
        if parsed.is_err() {
            // Finish a line that was cut short, so that the commands in it are still seen.
            let endings = [("'", Fault::UnclosedQuote), ("\"", Fault::UnclosedQuote), (" ''", Fault::Syntax)];
            let finished = endings
                .into_iter()
                .map(|(ending, fault)| (Parser::new(&[code, ending].concat()).parse(), fault))
                .find(|(parsed, _)| parsed.is_ok());
            let fault;
            (parsed, fault) = finished.unwrap_or((parsed, Fault::Syntax));
            lowering.fail(fault);
        }
        lowering.list(&parsed.file.body, None);
        lowering.script
    }
}

struct Lowering<'a, 'c> {
    script: Script<'a>,
    /// The source as the parser is given it.
    code: &'c str,
    /// Where the text that the current tree was parsed from starts in the source.
    base: usize,
    /// How many bytes have been parsed again in search of a substitution's end.
    reparsed: usize,
    within: Option<usize>,
    pipelines: usize,
    depth: usize,
}

impl<'a> Lowering<'a, '_> {
    fn span(&self, span: ast::Span) -> Span {
        let clamp = |position: ast::Position| self.script.source.floor_char_boundary(self.base + position.offset());
        clamp(span.start)..clamp(span.end).max(clamp(span.start))
    }

    fn text(&self, span: Span) -> &'a str {
        self.script.source.get(span).unwrap_or_default()
    }

    fn fail(&mut self, fault: Fault) {
        self.script.fault = Some(fault);
    }

    /// Marks a line that the parser has misread without noticing.
    fn doubt(&mut self, is_misread: bool) {
        self.script.fault = self.script.fault.or(is_misread.then_some(Fault::Syntax));
    }

    /// Opens a construct, lowers its `body` inside it, and returns its index.
    fn construct(&mut self, kind: ConstructKind, span: Span, body: impl FnOnce(&mut Self)) -> usize {
        let index = self.script.constructs.len();
        let within = self.within.replace(index);
        self.script.constructs.push(Construct {
            kind,
            span,
            words: Vec::new(),
            redirects: Vec::new(),
            joint: Joint::Start,
            within,
        });
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.fail(Fault::OverLimit)
        } else {
            body(self)
        }
        self.depth -= 1;
        self.within = within;
        index
    }

    fn list(&mut self, list: &ast::StmtSeq, pipeline: Option<usize>) {
        // The parser reads `a (b)` as two statements, where the shell wants a separator. A group's span starts
        // inside its bracket.
        let unseparated = |pair: &[ast::Stmt]| {
            let before = self.text(0..self.span(pair[1].span).start).trim_end_matches([' ', '\t', '(', '{']);
            pair[0].terminator.is_none()
                && !before.ends_with('\n')
                && pair[0].span.end.line() == pair[1].span.start.line()
        };
        if list.as_slice().windows(2).any(unseparated) {
            self.fail(Fault::Syntax);
        }
        for (index, statement) in list.iter().enumerate() {
            self.statement(statement, if index == 0 { Joint::Start } else { Joint::Sequence }, pipeline);
        }
    }

    fn statement(&mut self, statement: &ast::Stmt, joint: Joint, pipeline: Option<usize>) {
        let span = self.span(statement.span);
        let negated = |this: &mut Self| {
            if statement.negated {
                this.construct(ConstructKind::Negation, span.clone(), |this| this.command(statement, joint, pipeline));
            } else {
                this.command(statement, joint, pipeline);
            }
        };
        if let Some(ast::StmtTerminator::Background(_)) = statement.terminator {
            self.construct(ConstructKind::Background, span.clone(), negated);
        } else {
            negated(self);
        }
    }

    fn command(&mut self, statement: &ast::Stmt, joint: Joint, pipeline: Option<usize>) {
        let mut words = Vec::new();
        let assignments = match &statement.command {
            ast::Command::Simple(simple) => {
                words.reserve_exact(simple.args.len() + 1);
                let all =
                    std::iter::once(&simple.name).filter(|name| name.span.start != name.span.end).chain(&simple.args);
                words.extend(all.map(|word| self.word(word)));
                &simple.assignments
            }
            ast::Command::Builtin(builtin) => {
                let (name, span, assignments, first, rest) = match builtin {
                    ast::BuiltinCommand::Break(it) => ("break", it.span, &it.assignments, &it.depth, &it.extra_args),
                    ast::BuiltinCommand::Continue(it) => {
                        ("continue", it.span, &it.assignments, &it.depth, &it.extra_args)
                    }
                    ast::BuiltinCommand::Return(it) => ("return", it.span, &it.assignments, &it.code, &it.extra_args),
                    ast::BuiltinCommand::Exit(it) => ("exit", it.span, &it.assignments, &it.code, &it.extra_args),
                };
                let span = self.span(span);
                let start = span.start + self.text(span.clone()).find(name).unwrap_or(0);
                words.push(Word::cook(self.script.source, start..start + name.len(), Vec::new()));
                words.extend(first.iter().chain(rest).map(|word| self.word(word)));
                assignments
            }
            ast::Command::Decl(declaration) => {
                words.push(Word::cook(self.script.source, self.span(declaration.variant_span), Vec::new()));
                words.extend(declaration.operands.iter().map(|operand| match operand {
                    ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => self.word(word),
                    ast::DeclOperand::Name(name) => self.opaque_word(self.span(name.span)),
                    ast::DeclOperand::Assignment(assignment) => {
                        let value = self.assignment(assignment).value;
                        Word::cook(self.script.source, self.span(assignment.span), value.expansions)
                    }
                }));
                &declaration.assignments
            }
            ast::Command::Binary(_) => return self.chain(statement, joint, pipeline),
            ast::Command::Compound(ast::CompoundCommand::Time(time)) => return self.timed(time, joint, pipeline),
            ast::Command::Compound(compound) => return self.compound(statement, compound, joint, pipeline),
            ast::Command::Function(function) => {
                let body = |this: &mut Self| this.statement(&function.body, Joint::Start, None);
                let index = self.construct(ConstructKind::Function, self.span(function.span), body);
                self.script.constructs[index].words =
                    function.header.entries.iter().map(|it| self.word(&it.word)).collect();
                return;
            }
            ast::Command::AnonymousFunction(_) => return self.fail(Fault::Syntax),
        };
        let assignments: Vec<_> = assignments.iter().map(|assignment| self.assignment(assignment)).collect();
        let redirects = self.redirects(statement);
        // The parser makes two words of `a<(b)` too, but that hides nothing.
        let is_cut = |pair: &[Word<'_>]| pair[0].span().end == pair[1].start && !pair[1].raw.starts_with(['<', '>']);
        // It drops the rest of the line after a list that never closes, as in `a b=(c`.
        let after = words.last().map_or("", |last| self.text(last.span().end..self.code.len()));
        let gap = after.len() - after.trim_start_matches([' ', '\t', '\\', '\n']).len();
        let leaves_list = after[gap..].starts_with('(') && !after[..gap].replace("\\\n", "").contains('\n');
        self.doubt(leaves_list || words.windows(2).any(is_cut));
        let edges = [words.first(), words.last(), assignments.last().map(|it| &it.value)];
        let spans = edges.into_iter().flatten().map(Word::span).chain(redirects.iter().map(|it| it.span.clone()));
        let names = assignments.first().map(Assignment::start);
        let Some(span) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { return };
        if span.is_empty() && names.is_none() {
            return;
        }
        let span = names.map_or(span.start, |start| start.min(span.start))..span.end;
        let pipeline = pipeline.unwrap_or_else(|| self.new_pipeline());
        self.script.commands.push(Command {
            span,
            assignments,
            words,
            redirects,
            joint,
            pipeline,
            within: self.within,
        });
    }

    fn new_pipeline(&mut self) -> usize {
        self.pipelines += 1;
        self.pipelines
    }

    /// Walks `a && b | c …` with a stack of its own, since the tree is as deep as the chain is long.
    fn chain(&mut self, root: &ast::Stmt, joint: Joint, pipeline: Option<usize>) {
        let mut pending = vec![(root, joint, pipeline)];
        while let Some((statement, joint, pipeline)) = pending.pop() {
            match &statement.command {
                ast::Command::Binary(binary) if std::ptr::eq(statement, root) || !statement.negated => {
                    let (operator, pipeline) = match binary.op {
                        ast::BinaryOp::And => (Joint::And, pipeline),
                        ast::BinaryOp::Or => (Joint::Or, pipeline),
                        _ => (Joint::Pipe, pipeline.or_else(|| Some(self.new_pipeline()))),
                    };
                    pending.extend([(&*binary.right, operator, pipeline), (&*binary.left, joint, pipeline)]);
                }
                _ => self.statement(statement, joint, pipeline),
            }
        }
    }

    /// `time` is a keyword to the parser and a wrapper to every rule, so it becomes its command's first word.
    fn timed(&mut self, time: &ast::TimeCommand, joint: Joint, pipeline: Option<usize>) {
        let start = self.span(time.span).start;
        let (first, within) = (self.script.commands.len(), self.within);
        if let Some(statement) = &time.command {
            self.statement(statement, joint, pipeline);
        }
        let source = self.script.source;
        let keyword = Word::cook(source, start..start + "time".len(), Vec::new());
        match self.script.commands[first..].iter_mut().find(|command| command.within == within) {
            Some(command) => {
                let assignments = command
                    .assignments
                    .drain(..)
                    .map(|it| Word::cook(source, it.start()..it.value.span().end, it.value.expansions));
                command.words.splice(..0, std::iter::once(keyword).chain(assignments));
                command.span.start = start;
            }
            None => {
                let pipeline = self.new_pipeline();
                let (span, words) = (keyword.span(), vec![keyword]);
                let command =
                    Command { span, assignments: Vec::new(), words, redirects: Vec::new(), joint, pipeline, within };
                self.script.commands.insert(first, command);
            }
        }
    }

    fn compound(
        &mut self,
        statement: &ast::Stmt,
        compound: &ast::CompoundCommand,
        joint: Joint,
        pipeline: Option<usize>,
    ) {
        use ast::CompoundCommand as Compound;
        let span = self.span(statement.span);
        let mut words = Vec::new();
        let mut opaque = Vec::new();
        let (kind, bodies): (_, Vec<&ast::StmtSeq>) = match compound {
            Compound::Subshell(body) => (ConstructKind::Subshell, vec![body]),
            Compound::BraceGroup(body) => (ConstructKind::Group, vec![body]),
            Compound::If(it) => {
                let further = it.elif_branches.iter().flat_map(|(condition, body)| [condition, body]);
                (
                    ConstructKind::If,
                    [&it.condition, &it.then_branch].into_iter().chain(further).chain(&it.else_branch).collect(),
                )
            }
            Compound::While(it) => (ConstructKind::While, vec![&it.condition, &it.body]),
            Compound::Until(it) => (ConstructKind::While, vec![&it.condition, &it.body]),
            Compound::For(it) => {
                words.extend(
                    it.targets.iter().map(|it| &it.word).chain(it.words.iter().flatten()).map(|it| self.word(it)),
                );
                (ConstructKind::For, vec![&it.body])
            }
            Compound::Select(it) => {
                words.push(self.opaque_word(self.span(it.variable_span)));
                words.extend(it.words.iter().map(|word| self.word(word)));
                (ConstructKind::For, vec![&it.body])
            }
            Compound::ArithmeticFor(it) => {
                opaque.push(it.left_paren_span.merge(it.right_paren_span));
                (ConstructKind::For, vec![&it.body])
            }
            Compound::Case(it) => {
                words.push(self.word(&it.word));
                opaque.extend(it.cases.iter().flat_map(|case| &case.patterns).map(|pattern| pattern.span));
                (ConstructKind::Case, it.cases.iter().map(|case| &case.body).collect())
            }
            Compound::Conditional(it) => {
                // The parser also ends a test at a `]]` inside a word, and drops the rest of that word.
                let inside = self.text(self.span(it.span)).strip_suffix("]]");
                self.doubt(!inside.is_some_and(|inside| inside.ends_with([' ', '\t', '\n', ')'])));
                opaque.push(it.span);
                (ConstructKind::Test, Vec::new())
            }
            Compound::Arithmetic(it) => {
                opaque.push(it.span);
                (ConstructKind::Arithmetic, Vec::new())
            }
            Compound::Coproc(it) => {
                self.construct(ConstructKind::Background, span, |this| this.statement(&it.body, Joint::Start, None));
                return;
            }
            _ => return self.fail(Fault::Syntax),
        };
        let index = self.construct(kind, span, |this| {
            for span in opaque {
                this.substitutions_in(this.span(span));
            }
            for body in bodies {
                this.list(body, pipeline);
            }
        });
        self.script.constructs[index].words = words;
        self.script.constructs[index].joint = joint;
        self.script.constructs[index].redirects = self.redirects(statement);
    }
}
