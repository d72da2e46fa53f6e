//! What a call would really run.

use leastwise_model::Action;
use leastwise_policy::Request;
use leastwise_shell::{Script, View};

/// Lends `inspect` the true view of a call's command line; an empty one if it has none.
pub(crate) fn with_view<R>(request: &Request<'_>, inspect: impl FnOnce(&View<'_>) -> R) -> R {
    match (request.script(), &request.call.action) {
        (Some(script), _) => script.view(inspect),
        // PowerShell's simple commands and pipelines read like Bash's, once backslashes are out of the way.
        (None, Action::Shell(_, command)) => Script::parse(&command.replace('\\', "/")).view(inspect),
        (None, _) => inspect(&View { runs: Vec::new(), is_complete: true }),
    }
}
