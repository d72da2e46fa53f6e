//! The statements of a makefile or justfile, read without running it.

/// Variables that affect every recipe.
const GLOBAL_VARIABLES: [&str; 4] = ["SHELL", "MAKEFLAGS", "PATH", "VPATH"];
const MAX_COMMAND_LENGTH: usize = 1 << 16;

/// One line of a makefile with its continuations, and the recipe lines below it.
pub struct Statement {
    /// The rule, assignment or directive.
    pub header: String,
    /// The recipe, or the body of a `define`.
    pub body: Vec<String>,
    /// The line of the header, counted from 1.
    pub line: u32,
}

impl Statement {
    /// Its recipe as the shell receives it, given the makefile's `assignments`.
    pub fn list_commands(&self, assignments: &[(&str, &str)]) -> Vec<String> {
        let inline_recipe = self.get_rule().and_then(|(_, rest)| Some(rest.split_once(';')?.1));
        let commands = self.body.iter().map(String::as_str).chain(inline_recipe);
        let expand = |command| {
            expand_variables(command, assignments).trim_start_matches(['@', '-', '+', ' ']).replace("$$", "$")
        };
        commands.map(expand).collect()
    }

    /// The files that it includes, if it is such a directive.
    pub fn list_includes(&self) -> impl Iterator<Item = &str> {
        let mut words = self.header.split_whitespace();
        let is_include = matches!(words.next(), Some("include" | "-include" | "sinclude" | "import"));
        words.filter(move |_| is_include).map(|name| name.trim_matches(['"', '\'']))
    }

    /// The name and value, if it assigns a variable.
    pub fn get_assignment(&self) -> Option<(&str, &str)> {
        if let Some(name) = self.header.strip_prefix("define ") {
            return Some((name.trim_end_matches([' ', '=', ':']), ""));
        }
        let (name, value) = self.header.split_once('=')?;
        let name = name.trim_end_matches([':', '?', '+', '!']).trim();
        let is_assignment = !name.contains([':', '('])
            && (!name.contains(' ') || name.starts_with("export ") || name.starts_with("override "));
        is_assignment.then(|| (name.rsplit(' ').next().unwrap_or(name), value.trim()))
    }

    /// The targets and prerequisites, if it is a rule.
    pub fn get_rule(&self) -> Option<(&str, &str)> {
        let is_directive =
            ["set ", "alias ", "if", "else"].iter().any(|it| self.header.starts_with(it) && self.body.is_empty());
        self.header.split_once(':').filter(|_| self.get_assignment().is_none() && !is_directive)
    }

    /// Whether it affects every recipe, or runs when the file is read.
    pub fn is_global(&self) -> bool {
        match (self.get_assignment(), self.get_rule()) {
            (Some((name, value)), _) => {
                let is_evaluated =
                    self.header.contains(":=") && value.contains("$(shell") || self.header.contains("!=");
                GLOBAL_VARIABLES.contains(&name)
                    || name.starts_with('.')
                    || self.header.starts_with("export ")
                    || is_evaluated
            }
            (_, Some((targets, _))) => {
                targets.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_uppercase) && it.trim() != "PHONY")
            }
            _ => !self.header.starts_with('['),
        }
    }
}

/// Parses `text`. Included files are not read.
pub fn parse_statements(text: &str) -> Vec<Statement> {
    let mut statements = Vec::<Statement>::new();
    let (mut lines, mut is_in_define) = ((1..).zip(text.lines()), false);
    while let Some((number, first)) = lines.next() {
        let mut line = first.to_owned();
        while line.ends_with('\\')
            && let Some((_, next)) = lines.next()
        {
            line.pop();
            line += next;
        }
        let last = statements.last_mut();
        let is_recipe = line.starts_with(['\t', ' ']) && last.as_ref().is_some_and(|it| it.get_rule().is_some());
        // A conditional does not end the recipe that it stands in.
        let is_conditional = ["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"]
            .contains(&line.split([' ', '(']).next().unwrap_or_default());
        match last {
            _ if line.trim().is_empty() || line.starts_with('#') => {}
            Some(last) if is_recipe || is_in_define || is_conditional && last.get_rule().is_some() => {
                is_in_define &= line.trim() != "endef";
                last.body.push(line.trim().to_owned());
                if is_conditional {
                    let index = statements.len() - 1;
                    statements.insert(index, Statement { header: line, body: Vec::new(), line: number });
                }
            }
            _ => {
                is_in_define = line.starts_with("define ");
                statements.push(Statement { header: line.trim().to_owned(), body: Vec::new(), line: number });
            }
        }
    }
    statements
}

/// `text` with the variables of `assignments` replaced. Functions and undefined variables stay as written.
pub fn expand_variables(text: &str, assignments: &[(&str, &str)]) -> String {
    let mut text = text.to_owned();
    // A value refers to earlier variables, so one pass from the last resolves most chains.
    for (name, value) in assignments.iter().rev().chain(&[("MAKE", "make")]) {
        if text.len() < MAX_COMMAND_LENGTH && text.contains(['$', '{']) && text.contains(name) {
            for reference in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")] {
                text = text.replacen(&reference, value.trim_matches('"'), 16);
            }
        }
    }
    text
}
