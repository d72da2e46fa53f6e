//! The past calls that a change would decide differently.

use leastwise_agents::history::{CallRow, Outcome, Project, Wants};
use leastwise_agents::{Lookup, Settings};
use leastwise_model::{Decision, Layer, Masked, path};
use leastwise_policy::Request;
use rayon::prelude::*;
use serde::Serialize;

use super::{Args, Versions};
use crate::gate::Gate;

#[derive(Serialize)]
pub struct Impact {
    /// The past calls that the settings would have applied to.
    pub calls: usize,
    pub loosened: usize,
    pub tightened: usize,
    /// How many go from each decision to each other.
    pub moves: Vec<Move>,
    /// The calls that a person refused, and that would now run with no prompt.
    pub refused_now_allowed: usize,
    /// The latest of those.
    pub refusals: Vec<Refusal>,
    /// Lines of the logs that could not be read.
    pub bad_lines: usize,
}

#[derive(Serialize)]
pub struct Move {
    pub before: Decision,
    pub after: Decision,
    pub calls: usize,
}

#[derive(Serialize)]
pub struct Refusal {
    pub session: Masked,
    pub line: u32,
    pub day: jiff::civil::Date,
}

const MOST_REFUSALS: usize = 20;

/// `None` if no past call is in the reach of the files.
pub fn of(args: &Args, gate: &Gate, compared: &[Versions]) -> anyhow::Result<Option<Impact>> {
    // A CI runner may have no home, and then has no history.
    let is_named = args.settings.home.is_some() || args.history.demo;
    let machine = match args.history.machine(&args.settings) {
        Err(_) if !is_named => return Ok(None),
        machine => machine?,
    };
    let history = args.history.read(&machine, Wants::default())?;
    let here = if machine.is_copy() { args.settings.directory(&machine)? } else { gate.directory.clone() };
    let is_everywhere = matches!(args.layer, Layer::User | Layer::Managed) || args.history.project.is_some();
    let load = |project: &Project| -> Option<[Settings; 2]> {
        let versions = compared.iter().find(|it| it.agent.name() == project.agent)?;
        let is_worktree = path::below(&here, &project.directory).is_some_and(|rest| rest.contains("worktrees/"));
        let load = |sources| versions.agent.settings(&machine, &Lookup::only(&project.directory, sources));
        (is_everywhere || is_worktree || project.directory == here)
            .then(|| versions.sources.each_ref().map(|it| load(it)))
    };
    let settings: Vec<_> = history.projects.par_iter().map(load).collect();
    let judge = |row: &CallRow| {
        let context = history.context(row.place);
        let (settings, call) = (settings[context.project].as_ref()?, row.call());
        let starts = settings.each_ref().map(|it| it.policy.default_mode());
        let mut request = Request::new(&call, starts[0], &context.cwd, &machine).with_version(context.agent_version());
        // A session that stayed in the starting mode would now start in the new one.
        let chosen = context.mode.filter(|mode| *mode != starts[0]);
        Some([0, 1].map(|side| {
            request.mode = chosen.unwrap_or(starts[side]);
            settings[side].policy.decide(&request).decision
        }))
    };
    let judged: Vec<_> = history.calls.par_iter().filter_map(|row| Some((row, judge(row)?))).collect();
    let pairs = Decision::ALL.into_iter().flat_map(|before| Decision::ALL.map(|after| (before, after)));
    let moves = pairs.filter(|(before, after)| before != after).map(|(before, after)| Move {
        before,
        after,
        calls: judged.iter().filter(|(_, it)| *it == [before, after]).count(),
    });
    let moves: Vec<_> = moves.filter(|it| it.calls > 0).collect();
    let refused = judged.iter().rev().filter(|(row, [before, after])| {
        row.outcome == Outcome::Refused && *after == Decision::Allow && before != after
    });
    let refusals = refused.clone().take(if args.output.share { 0 } else { MOST_REFUSALS }).map(|(row, _)| Refusal {
        session: Masked::new(&history.sessions[history.context(row.place).session]),
        line: row.place.line,
        day: row.place.day(),
    });
    Ok((!judged.is_empty()).then(|| Impact {
        calls: judged.len(),
        loosened: moves.iter().filter(|it| it.after < it.before).map(|it| it.calls).sum(),
        tightened: moves.iter().filter(|it| it.after > it.before).map(|it| it.calls).sum(),
        moves,
        refused_now_allowed: refused.count(),
        refusals: refusals.collect(),
        bad_lines: history.bad_lines(),
    }))
}
