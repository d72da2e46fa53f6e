//! A command line as a flat list of simple commands.

use crate::Word;

/// Bytes of the command line.
pub type Span = std::ops::Range<usize>;

/// A parsed command line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script<'a> {
    /// The text that every span refers to.
    pub source: &'a str,
    /// Every simple command at any depth. One inside a substitution comes before the command that holds it.
    pub commands: Vec<Command<'a>>,
    /// Every group, loop, substitution and the like, outer ones first.
    pub constructs: Vec<Construct<'a>>,
    /// Set when `commands` may be incomplete. Such a script must never count as harmless.
    pub fault: Option<Fault>,
}

impl<'a> Script<'a> {
    /// The constructs around `command`, innermost first.
    pub fn around(&self, command: &Command<'a>) -> impl Iterator<Item = &Construct<'a>> {
        let construct = |index: Option<usize>| self.constructs.get(index?);
        std::iter::successors(construct(command.within), move |inner| construct(inner.within))
    }

    /// The commands that stand inside `span`, such as those substituted into a word.
    pub fn commands_in(&self, span: Span) -> impl Iterator<Item = &Command<'a>> {
        self.commands.iter().filter(move |command| span.start <= command.span.start && command.span.end <= span.end)
    }
}

/// Why a command line was not fully understood.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It is longer, or nested deeper, than the stated limits.
    OverLimit,
    /// A quote is never closed. The commands are those of the line with the quote closed at its end.
    UnclosedQuote,
    /// The shell would reject it, or some nested command could not be read.
    Syntax,
}

/// A program with its arguments, or assignments or redirections alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command<'a> {
    /// From its first assignment or word to its last word or redirection, without a heredoc's body.
    pub span: Span,
    /// The `NAME=value` words before the program.
    pub assignments: Vec<Assignment<'a>>,
    /// The program and its arguments.
    pub words: Vec<Word<'a>>,
    /// Its own redirections.
    pub redirects: Vec<Redirect<'a>>,
    /// How it is joined to what comes before it.
    pub joint: Joint,
    /// The stages of one pipeline share this number, as do the commands of a group that is a stage.
    pub pipeline: usize,
    /// The innermost construct around it, as an index into [`Script::constructs`].
    pub within: Option<usize>,
}

/// The operator before a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Joint {
    /// Nothing: it starts the script or a construct's body.
    Start,
    /// `;`, `&` or a newline.
    Sequence,
    /// `&&`
    And,
    /// `||`
    Or,
    /// `|` or `|&`
    Pipe,
}

/// `NAME=value`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignment<'a> {
    /// The variable, with its subscript if it has one.
    pub name: &'a str,
    /// Whether it is written `+=`.
    pub appends: bool,
    /// The value; for an array, the parentheses and all between them.
    pub value: Word<'a>,
}

impl Assignment<'_> {
    /// Where its name starts.
    pub(crate) fn start(&self) -> usize {
        self.value.start.saturating_sub(self.name.len() + usize::from(self.appends) + "=".len())
    }
}

/// A redirection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redirect<'a> {
    /// The operator and its target.
    pub span: Span,
    /// What it does.
    pub kind: RedirectKind,
    /// The file, descriptor, here-string or heredoc delimiter.
    pub target: Word<'a>,
    /// A heredoc's text.
    pub heredoc: Option<Heredoc<'a>>,
}

/// What a redirection does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RedirectKind {
    /// `<`
    Read,
    /// `>`, `>|`, `&>`, `<>`, and `>&` with a file.
    Write,
    /// `>>` and `&>>`
    Append,
    /// `2>&1` and the like: no file is named.
    Duplicate,
    /// `<<` and `<<-`
    Heredoc,
    /// `<<<`
    HereString,
}

/// The text that a heredoc feeds to its command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heredoc<'a> {
    /// The lines before the closing delimiter.
    pub body: &'a str,
    /// Where they are.
    pub span: Span,
    /// Whether the shell expands `$` and backticks in them: the delimiter is not quoted.
    pub expands: bool,
}

/// Syntax that holds commands, or stands in place of one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Construct<'a> {
    /// What it is.
    pub kind: ConstructKind,
    /// All of it.
    pub span: Span,
    /// A loop's variable and then its list, the word that a `case` tests, or a function's name.
    pub words: Vec<Word<'a>>,
    /// Redirections that apply to all of it.
    pub redirects: Vec<Redirect<'a>>,
    /// How a group, loop or test is joined to what comes before it.
    pub joint: Joint,
    /// The construct around it, as an index into [`Script::constructs`].
    pub within: Option<usize>,
}

/// The kinds of [`Construct`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConstructKind {
    /// `( … )`
    Subshell,
    /// `{ …; }`
    Group,
    /// `if`
    If,
    /// `while` and `until`
    While,
    /// `for` and `select`
    For,
    /// `case`
    Case,
    /// A function definition.
    Function,
    /// `[[ … ]]`
    Test,
    /// `(( … ))`
    Arithmetic,
    /// `$( … )` and backticks.
    Substitution,
    /// `<( … )` and `>( … )`
    ProcessSubstitution,
    /// `! …`
    Negation,
    /// `… &` and `coproc`
    Background,
}
