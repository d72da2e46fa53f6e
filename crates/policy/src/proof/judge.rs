//! Whether a made-up call really moves between two policies.

use leastwise_model::{Call, Host, Mode};

use super::{Example, Lowering, When};
use crate::{NoFiles, Policy, Request};

/// How a call is to move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Tighter,
    Looser,
    /// Looser, both in what is decided and in what is granted.
    Grant,
    /// Looser only in what is decided.
    SideEffect,
    /// Looser, since a gate went with its directory.
    Lapse,
}

impl Wanted {
    pub fn loosens(self) -> bool {
        self != Self::Tighter
    }

    /// Whether it bears on the verdict.
    pub fn counts(self) -> bool {
        !matches!(self, Self::SideEffect | Self::Lapse)
    }
}

/// Has calls decided by both policies.
pub(super) struct Judge<'a> {
    pub policies: [&'a dyn Policy; 2],
    pub lowering: &'a Lowering,
    pub modes: Vec<Mode>,
}

impl Judge<'_> {
    /// The circumstances, if there are any, in which `call` moves as `wanted`.
    pub fn example(&self, call: &Call, when: When, wanted: Wanted) -> Option<Example> {
        let pairs = match when {
            When::Always => self.modes.iter().map(|&mode| [mode; 2]).collect(),
            When::In(mode) => vec![[mode; 2]],
            When::AtStart => vec![self.policies.map(|policy| policy.default_mode())],
        };
        let mut request = Request::new(call, pairs.first()?[0], &self.lowering.directory, &NoFiles);
        let mut decide = |modes: [Mode; 2], host, as_granted| {
            [0, 1].map(|index| {
                (request.mode, request.host, request.as_granted) = (modes[index], host, as_granted);
                self.policies[index].decide(&request).decision
            })
        };
        let in_app = pairs.iter().filter(|modes| modes.iter().all(|mode| self.lowering.app_modes.contains(mode)));
        for (&modes, host) in pairs.iter().map(|it| (it, Host::Terminal)).chain(in_app.map(|it| (it, Host::App))) {
            let [before, after] = decide(modes, host, false);
            let mut grants_more = || matches!(decide(modes, host, true), [was, is] if is < was);
            let fits = match wanted {
                Wanted::Tighter => after > before,
                Wanted::Looser | Wanted::Lapse => after < before,
                Wanted::Grant => after < before && grants_more(),
                Wanted::SideEffect => after < before && !grants_more(),
            };
            if fits {
                let is_general = host == Host::Terminal && decide(modes, Host::App, false) == [before, after];
                let only_in = (!is_general).then_some(host);
                return Some(Example { call: call.clone(), modes, only_in, before, after, causes: Vec::new() });
            }
        }
        None
    }
}
