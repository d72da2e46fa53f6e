//! The user's own names as a report shows them: masked or, under `--share`, left out.

use std::collections::BTreeMap;

use leastwise_agents::history::Place;
use leastwise_analysis::missing::Subject;
use leastwise_model::{Masked, Target, text};
use serde::Serialize;

use crate::public::{public_tool, public_words};
use crate::survey::Survey;

pub struct Names<'a> {
    survey: &'a Survey,
    pub share: bool,
    /// Each settings file as it is shown.
    files: BTreeMap<&'a str, Masked>,
}

/// Where a call stands in the logs.
#[derive(Serialize)]
pub struct Pointer {
    pub session: Masked,
    pub line: u32,
    /// Whether the line is in a subagent's part of the session, which may be a file of its own.
    pub subagent: bool,
}

impl<'a> Names<'a> {
    pub fn new(survey: &'a Survey, share: bool) -> Self {
        let files = survey.files().into_iter().zip(1u32..).map(|(file, number)| {
            (
                &*file.path,
                if share { text!("<{} file {}>", file.layer.name(), number) } else { Masked::new(&file.path) },
            )
        });
        Self { survey, share, files: files.collect() }
    }

    /// Text that may name anything, or `stand_in` in a shared report.
    pub fn private(&self, text: &str, stand_in: &'static str) -> Masked {
        if self.share { stand_in.into() } else { Masked::new(text) }
    }

    pub fn file(&self, path: &str) -> Masked {
        self.files.get(path).cloned().unwrap_or_else(|| self.private(path, "<file>"))
    }

    pub fn project(&self, project: usize) -> Masked {
        match self.survey.history.projects[project].directory.as_str() {
            "" => "(not recorded)".into(),
            _ if self.share => text!("<project {}>", project + 1),
            directory => Masked::new(directory),
        }
    }

    pub fn pointer(&self, place: Place) -> Pointer {
        let history = &self.survey.history;
        let session = self.private(history.session(place), "<session>");
        Pointer { session, line: place.line, subagent: history.context(place).subagent }
    }

    /// A rule's text. A shared one keeps its tool and the public words of a command.
    pub fn rule(&self, text: &str, target: Option<&Target>) -> Masked {
        if !self.share {
            return Masked::new(text);
        }
        let Some((tool, specifier)) = text.split_once('(') else { return public_tool(text) };
        match target {
            Some(Target::Command(words)) => {
                text!(
                    "{}({}{})",
                    public_tool(tool),
                    public_words(words),
                    if specifier.contains('*') { " *" } else { "" }
                )
            }
            _ => text!("{}(…)", public_tool(tool)),
        }
    }

    pub fn subject(&self, subject: &Subject) -> Masked {
        match subject {
            Subject::Command(words) | Subject::PrefixedCommand(words) => {
                let words = if self.share { public_words(words) } else { Masked::new(words) };
                if matches!(subject, Subject::Command(_)) { words } else { text!("… {}", words) }
            }
            Subject::WriteInside => "edits in the project".into(),
            Subject::WriteOutside => "edits outside the project".into(),
            Subject::Read => "reads outside the project".into(),
            Subject::Named(Target::Domain(host)) => text!("fetch {}", self.private(host, "<host>")),
            Subject::Named(Target::Skill(name)) => text!("skill {}", self.private(name, "<name>")),
            Subject::Named(Target::Delegate(kind)) => text!("subagent {}", self.private(kind, "<name>")),
            Subject::Named(Target::Tool(name)) if !self.share => Masked::new(name),
            Subject::Named(Target::Tool(name)) => public_tool(name),
            Subject::Named(_) => "other".into(),
        }
    }
}
