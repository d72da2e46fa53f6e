//! Shell commands as parts, wrappers and redirections, and what is known about programs.

mod limits;
mod parse;
mod program;
mod syntax;
mod variable;
mod view;
mod word;
mod wrapper;

pub use limits::MAX_DEPTH;
pub use program::{Arguments, Form, Program, Traits, inner_command, traits_below, traits_of};
pub use syntax::{
    Assignment, Command, Construct, ConstructKind, Fault, Heredoc, Joint, Redirect, RedirectKind, Script, Span,
};
pub use view::{Run, View};
pub use word::{Expansion, ExpansionKind, Word};
pub use wrapper::{assigned_name, is_variable_name, wrapped_command};
