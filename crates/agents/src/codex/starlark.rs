//! The part of Starlark that rule files use: calls, lists, strings, variables, `+`, f-strings and `for` loops.
//!
//! The result is a document with one list for each function, holding the arguments of each call by name.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::tokens::{Kind, Token, tokens};
use crate::{Node, Problem, Value};

/// Codex's functions, each with its parameters in order.
const FUNCTIONS: [(&str, &[&str]); 3] = [
    ("prefix_rule", &["pattern", "decision", "match", "not_match", "justification", "canonical_matching"]),
    ("host_executable", &["name", "paths"]),
    ("network_rule", &["host", "protocol", "decision", "justification"]),
];
/// A bound on the values made, and so on time and memory.
const MOST_WORK: usize = 4 << 20;
const DEEPEST: usize = 32;

/// Why a file gives no rules.
pub(super) enum Fault {
    /// Codex rejects it too.
    Invalid(Problem),
    /// It may be fine, but takes more of Starlark than is evaluated here.
    Beyond(u32),
}

struct Evaluator<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    variables: FxHashMap<&'a str, Node>,
    calls: [Vec<Node>; 3],
    work: usize,
}

pub(super) fn evaluate(text: &str) -> Result<Node, Fault> {
    let tokens = tokens(text)?;
    let mut evaluator =
        Evaluator { tokens: &tokens, at: 0, variables: FxHashMap::default(), calls: Default::default(), work: 0 };
    evaluator.block(0, 0)?;
    let whole = |value| Node { value, span: 0..text.len(), line: 1 };
    let lists = FUNCTIONS
        .iter()
        .zip(evaluator.calls)
        .map(|((name, _), calls)| ((*name).to_owned(), whole(Value::Array(calls))));
    Ok(whole(Value::Object(lists.collect())))
}

fn weight(node: &Node) -> usize {
    1 + node.as_str().map_or(0, |text| text.len() / 16) + node.items().iter().map(weight).sum::<usize>()
}

fn height(node: &Node) -> usize {
    node.items().iter().map(|item| 1 + height(item)).max().unwrap_or(0)
}

impl<'a> Evaluator<'a> {
    fn peek(&self, ahead: usize) -> &'a Token<'a> {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek(0).text == text;
        self.at += usize::from(is_next);
        is_next
    }

    fn beyond<T>(&self) -> Result<T, Fault> {
        Err(Fault::Beyond(self.peek(0).line))
    }

    fn invalid<T>(&self, message: String) -> Result<T, Fault> {
        Err(Fault::Invalid(Problem { line: Some(self.peek(0).line), message }))
    }

    fn since(&self, first: &Token<'_>) -> Range<usize> {
        let last = &self.tokens[self.at - 1];
        first.start..last.start + last.text.len()
    }

    /// Runs the statements that are indented by `indent`.
    fn block(&mut self, indent: usize, depth: usize) -> Result<(), Fault> {
        while let Kind::Line(next) = self.peek(0).kind
            && next >= indent
        {
            self.at += 1;
            if next > indent {
                return self.invalid("a line is indented for no reason".into());
            }
            if self.eat("for") {
                self.repeat(indent, depth)?;
            } else if self.peek(0).kind == Kind::Name && self.peek(1).text == "=" {
                let name = self.peek(0).text;
                self.at += 2;
                let value = self.expression(0)?;
                self.variables.insert(name, value);
            } else {
                self.expression(0)?;
            }
            if !matches!(self.peek(0).kind, Kind::Line(_) | Kind::End) {
                return self.beyond();
            }
        }
        Ok(())
    }

    fn repeat(&mut self, indent: usize, depth: usize) -> Result<(), Fault> {
        let name = self.peek(0).text;
        self.at += 1;
        let list = if self.eat("in") { self.expression(0)? } else { return self.beyond() };
        let (true, Kind::Line(inner)) = (self.eat(":"), &self.peek(0).kind) else { return self.beyond() };
        if *inner <= indent || depth > DEEPEST || list.items().is_empty() {
            return self.beyond();
        }
        let body = self.at;
        for item in list.items() {
            self.at = body;
            self.variables.insert(name, item.clone());
            self.block(*inner, depth + 1)?;
        }
        Ok(())
    }

    fn expression(&mut self, depth: usize) -> Result<Node, Fault> {
        let first = self.peek(0);
        let mut value = self.operand(depth)?;
        while self.eat("+") {
            match (&mut value, self.operand(depth)?) {
                (Value::String(text), Value::String(more)) => text.push_str(&more),
                (Value::Array(items), Value::Array(more)) => items.extend(more),
                _ => return self.beyond(),
            }
        }
        let node = Node { value, span: self.since(first), line: first.line };
        self.work += weight(&node);
        if self.work > MOST_WORK || height(&node) > DEEPEST { self.beyond() } else { Ok(node) }
    }

    fn operand(&mut self, depth: usize) -> Result<Value, Fault> {
        let token = self.peek(0);
        match &token.kind {
            _ if depth > DEEPEST || self.work > MOST_WORK => self.beyond(),
            Kind::Text { value, formats } => {
                let text = if *formats { self.format(value)? } else { value.clone() };
                self.at += 1;
                Ok(Value::String(text))
            }
            Kind::Name if self.peek(1).text == "(" => self.call(depth).map(|()| Value::Null),
            Kind::Name if matches!(token.text, "True" | "False") => {
                self.at += 1;
                Ok(Value::Bool(token.text == "True"))
            }
            Kind::Name => {
                let Some(known) = self.variables.get(token.text) else { return self.beyond() };
                let value = known.value.clone();
                (self.at, self.work) = (self.at + 1, self.work + weight(known));
                Ok(value)
            }
            _ if self.eat("[") => {
                let mut items = Vec::new();
                while !self.eat("]") {
                    items.push(self.expression(depth + 1)?);
                    self.separator("]")?;
                }
                Ok(Value::Array(items))
            }
            _ => self.beyond(),
        }
    }

    fn separator(&mut self, closer: &str) -> Result<(), Fault> {
        match &self.peek(0).kind {
            _ if self.eat(",") || self.peek(0).text == closer => Ok(()),
            Kind::Text { .. } => self.invalid("a comma is missing".into()),
            Kind::Name if self.peek(1).text == "=" => self.invalid("a comma is missing".into()),
            _ => self.beyond(),
        }
    }

    fn format(&mut self, template: &str) -> Result<String, Fault> {
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled =
                piece.split_once('}').and_then(|(name, rest)| Some([self.variables.get(name)?.as_str()?, rest]));
            text.extend(filled.filter(|_| text.len() < MOST_WORK).map_or_else(|| self.beyond(), Ok)?);
        }
        Ok(text)
    }

    fn call(&mut self, depth: usize) -> Result<(), Fault> {
        let first = self.peek(0);
        let Some(function) = FUNCTIONS.iter().position(|(name, _)| *name == first.text) else { return self.beyond() };
        let (name, parameters) = FUNCTIONS[function];
        let mut arguments: Vec<(String, Node)> = Vec::new();
        self.at += 2;
        while !self.eat(")") {
            let named = (self.peek(1).text == "=").then(|| self.peek(0).text);
            let key = named.or(parameters.get(arguments.len()).copied()).unwrap_or_default();
            if !parameters.contains(&key) || arguments.iter().any(|(known, _)| known == key) {
                return self.invalid(format!("`{name}` has an unknown or repeated argument"));
            }
            self.at += if named.is_some() { 2 } else { 0 };
            arguments.push((key.to_owned(), self.expression(depth + 1)?));
            self.separator(")")?;
        }
        let node = Node { value: Value::Object(arguments), span: self.since(first), line: first.line };
        self.calls[function].push(node);
        Ok(())
    }
}
