//! What the agents ran, counted.

use std::collections::BTreeMap;
use std::hash::Hash;

use leastwise_agents::history::Place;
use leastwise_model::Action;
use leastwise_policy::Request;
use leastwise_shell::{Program, Run};
use rustc_hash::FxHashMap;

use crate::view::with_view;
use crate::{Fold, Judged};

const MILLIS_PER_HOUR: i64 = 3_600_000;

/// The clock hour of a row, counted from 1970.
pub(crate) fn hour_of(place: Place) -> i64 {
    place.millis.div_euclid(MILLIS_PER_HOUR)
}

/// Calls by tool, program and hour.
#[derive(Debug, Default)]
pub struct Work {
    /// By tool, other than those of MCP servers.
    pub tools: FxHashMap<String, u64>,
    /// By MCP server.
    pub servers: FxHashMap<String, u64>,
    /// The calls that run a command line.
    pub shell_calls: u64,
    /// The simple commands in them, by publicly known program.
    pub programs: FxHashMap<&'static str, u64>,
    /// The other simple commands, by the file name of their first word.
    pub own_programs: FxHashMap<String, u64>,
    /// By the clock hour, counted from 1970.
    pub hours: BTreeMap<i64, u64>,
}

/// Shows `visit` each program that a call starts, but for mere wrappers such as `sudo` and `timeout`.
pub fn each_program(request: &Request<'_>, visit: impl FnMut(&Run<'_>)) {
    let counts = |run: &&Run<'_>| {
        !run.words.is_empty() && (!run.is_wrapper || run.program.is_some_and(Program::has_subcommands))
    };
    with_view(request, |view| view.runs.iter().filter(counts).for_each(visit));
}

fn count(counts: &mut FxHashMap<String, u64>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => drop(counts.insert(name.to_owned(), 1)),
    }
}

fn add_all<K: Eq + Hash>(counts: &mut FxHashMap<K, u64>, more: FxHashMap<K, u64>) {
    more.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
}

impl Fold for Work {
    fn add(&mut self, call: &Judged<'_>) {
        *self.hours.entry(hour_of(call.row.place)).or_default() += 1;
        match &call.request.call.action {
            Action::Mcp { server, .. } => return count(&mut self.servers, server),
            Action::Shell(..) => self.shell_calls += 1,
            _ => {}
        }
        count(&mut self.tools, &call.request.call.tool);
        each_program(call.request, |run| match run.program {
            Some(program) => *self.programs.entry(program.name).or_default() += 1,
            // Anything but a plain name may be a piece of the command line.
            None if run.name().chars().all(|it| it.is_alphanumeric() || "._+-:[".contains(it))
                && !run.name().is_empty() =>
            {
                count(&mut self.own_programs, run.name());
            }
            None => *self.programs.entry("(computed)").or_default() += 1,
        });
    }

    fn merge(&mut self, later: Self) {
        add_all(&mut self.tools, later.tools);
        add_all(&mut self.servers, later.servers);
        add_all(&mut self.programs, later.programs);
        add_all(&mut self.own_programs, later.own_programs);
        self.shell_calls += later.shell_calls;
        later.hours.into_iter().for_each(|(hour, calls)| *self.hours.entry(hour).or_default() += calls);
    }
}
