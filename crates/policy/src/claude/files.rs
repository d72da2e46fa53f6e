//! The ruling on reading or writing one path, for file tools and shell commands alike.

use leastwise_model::{Action, Builtin, Cause, Decision, Firmness, Reason, Target, Verdict, path};

use super::path_rules::{Access, Matches};
use super::{ClaudePolicy, modes, protected};
use crate::Request;

static READ_INSIDE: Builtin = Builtin::new("read-inside", "reading inside a working directory needs no approval");
static READ_OUTSIDE: Builtin = Builtin::new("read-outside", "the path is outside the working directories");
static OWN_FILE: Builtin = Builtin::new("own-file", "Claude Code keeps this file for its own sessions");
static READS_BLOCKED: Builtin =
    Builtin::new("reads-blocked", "`blockReadsOutsideWorkingDirectories` is set").with(Firmness::Absolute);
static WRITES_BLOCKED: Builtin =
    Builtin::new("writes-blocked", "`blockWritesOutsideWorkingDirectories` is set").with(Firmness::Absolute);
static NETWORK_PATH: Builtin = Builtin::new("network-path", "the path leads to another machine").with(Firmness::Guard);
static PROTECTED: Builtin =
    Builtin::new("protected-path", "the path is protected, and no rule can approve writing it").with(Firmness::Guard);
static LINK_LEAVES: Builtin =
    Builtin::new("link-leaves", "a link leads the path out of the working directories").with(Firmness::Guard);
static IS_LINK: Builtin = Builtin::new("write-to-link", "file tools refuse to write a path that is itself a link");
static SEALED: Builtin = Builtin::new("sealed-path", "Claude Code runs this file itself, and lets nothing write it");
static SUSPICIOUS: Builtin = Builtin::new("suspicious-path", "on Windows the path could name another file");
static READ_IN_AUTO: Builtin = Builtin::new("read-in-auto", "with a classifier at work, reading needs no approval");
pub(super) static PLAN_MODE: Builtin =
    Builtin::new("plan-mode", "in plan mode no rule approves what may change things").with(Firmness::Guard);
static EDIT_ACCEPTED: Builtin = Builtin::new("edit-accepted", "this mode accepts edits inside a working directory");
static WRITE_INSIDE: Builtin = Builtin::new("write-inside", "writing a file needs approval");
static WRITE_OUTSIDE: Builtin = Builtin::new("write-outside", "the path is outside the working directories");

impl ClaudePolicy {
    /// The user's home directory.
    pub(super) fn home(&self) -> &str {
        &self.setup.home
    }

    /// The directory that the session started in.
    pub(super) fn start(&self) -> &str {
        &self.setup.start
    }

    /// Whether any `Read` deny rule with a pattern is live.
    pub(super) fn has_read_deny(&self) -> bool {
        self.reads.strictest_action == Decision::Deny
    }

    /// Whether any `Read` deny or ask rule with a pattern is live.
    pub(super) fn has_read_gate(&self) -> bool {
        self.reads.strictest_action != Decision::Allow
    }

    /// A path that a call gave, as an absolute one. A relative one starts at `base`.
    pub(super) fn absolute(&self, given: &str, base: &str) -> String {
        let given = given.trim();
        match self.setup.is_windows().then(|| given.replace('\\', "/")) {
            Some(given) if given.starts_with("//") => path::resolve("/net", &given[2..]),
            // Elsewhere than on Windows, `C:` is a name like any other.
            None if path::has_drive(given) => path::resolve(base, &format!("./{given}")),
            slashed => path::resolve_with_home(base, self.home(), slashed.as_deref().unwrap_or(given)),
        }
    }

    /// Whether an absolute path, and where it really leads, are in a working directory.
    pub(super) fn in_working_directory(&self, path: &str, request: &Request<'_>) -> bool {
        is_inside(&self.access(path, request))
    }

    fn access<'a>(&'a self, path: &'a str, request: &'a Request<'_>) -> Access<'a> {
        Access {
            path,
            real: request.files.follow_links(path),
            cwd: request.cwd,
            files: request.files,
            setup: &self.setup,
        }
    }

    /// The ruling on reading an absolute path. The rules that match are noted in `verdict`; the reason is not added.
    pub(super) fn reading(&self, path: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        let (access, setup) = (self.access(path, request), &self.setup);
        let rules = self.reads.matching(&access, verdict);
        if let Some(rule) = rules.deny {
            return Reason::rule(Decision::Deny, rule);
        }
        let inside = is_inside(&access);
        let own = !inside && access.spellings().all(|path| protected::is_own_to_read(setup, path));
        if setup.block_reads_outside
            && is_blockable(&access)
            && !own
            && !protected::is_instruction(setup, access.target())
        {
            return Reason::builtin(Decision::Deny, &READS_BLOCKED);
        }
        if let Some(rule) = rules.ask.filter(|_| is_file_tool(request)) {
            return Reason::rule(Decision::Ask, rule);
        }
        if access.spellings().any(protected::is_remote) {
            return Reason::builtin(Decision::Ask, &NETWORK_PATH);
        }
        if is_file_tool(request) && access.spellings().any(protected::is_suspicious) {
            return Reason::builtin(Decision::Ask, &SUSPICIOUS);
        }
        if inside || own {
            return Reason::builtin(Decision::Allow, if inside { &READ_INSIDE } else { &OWN_FILE });
        }
        // Leave to edit a file is leave to read it, unless the edit would be stopped.
        let by_edit_rule = || {
            let edits = self.edits.matching(&access, &mut Verdict::default());
            edits.allow.filter(|_| edits.deny.or(edits.ask).is_none() && !is_protected(&access))
        };
        // What one tool may read is granted, whichever tool reads it.
        let by_tool = || (request.as_granted && rules.ask.is_none()).then(|| self.whole_tool_grant("Read"))?;
        match rules.allow.or_else(|| is_file_tool(request).then(by_edit_rule)?).or_else(by_tool) {
            Some(rule) => {
                verdict.note_match(rule);
                Reason::rule(Decision::Allow, rule)
            }
            None => Reason::builtin(Decision::Ask, &READ_OUTSIDE).lacking(Target::Read(access.target().to_owned())),
        }
    }

    /// The ruling on a file tool's read, which a classifier is not troubled with.
    pub(super) fn viewing(&self, path: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        let reason = self.reading(path, request, verdict);
        let is_ordinary = matches!(reason.cause, Cause::Builtin(builtin) if builtin.firmness == Firmness::Ordinary);
        if reason.decision == Decision::Ask && is_ordinary && self.classifies(request) {
            return Reason::builtin(Decision::Allow, &READ_IN_AUTO);
        }
        reason
    }

    /// The ruling on writing an absolute path, by `Edit` rules alone. Matches are noted as in [`Self::reading`].
    pub(super) fn writing(&self, path: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        self.write(&self.access(path, request), request, verdict)
    }

    /// The ruling on the source of a copy: that on writing it, where an `Edit` deny only cancels the allow rules.
    pub(super) fn copying(&self, path: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        let access = self.access(path, request);
        let rules = Some(self.edits.matching(&access, verdict)).filter(|rules| rules.deny.is_none());
        match self.write_under(rules.unwrap_or_default(), &access, request) {
            sealed if sealed.decision == Decision::Deny => self.reading(path, request, verdict),
            reason => reason,
        }
    }

    fn write(&self, access: &Access<'_>, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        self.write_under(self.edits.matching(access, verdict), access, request)
    }

    fn write_under(&self, rules: Matches, access: &Access<'_>, request: &Request<'_>) -> Reason {
        if let Some(rule) = rules.deny {
            return Reason::rule(Decision::Deny, rule);
        }
        if access.spellings().any(|path| protected::is_sealed(&self.setup, path)) {
            return Reason::builtin(Decision::Deny, &SEALED);
        }
        if let Some(rule) = rules.ask.filter(|_| is_file_tool(request)) {
            return Reason::rule(Decision::Ask, rule);
        }
        let mode = request.mode;
        // In plan mode the notes stay free to write, but not the file that says what to launch.
        if is_own(access) && !(mode == modes::PLAN && access.path.ends_with("/.claude/launch.json")) {
            return Reason::builtin(Decision::Allow, &OWN_FILE);
        }
        if is_protected(access) {
            return Reason::builtin(Decision::Ask, &PROTECTED);
        }
        if mode == modes::PLAN && is_file_tool(request) {
            return Reason::builtin(Decision::Ask, &PLAN_MODE);
        }
        if let Some(rule) = rules.allow {
            return Reason::rule(Decision::Allow, rule);
        }
        let inside = is_inside(access);
        // What the file tools may write is granted, whichever tool writes it.
        if request.as_granted
            && inside
            && rules.ask.or(self.reads.matching(access, &mut Verdict::default()).deny).is_none()
            && let Some(rule) = self.whole_edit_grant()
        {
            return Reason::rule(Decision::Allow, rule);
        }
        if inside && matches!(mode, modes::ACCEPT_EDITS | modes::AUTO) {
            return Reason::builtin(Decision::Allow, &EDIT_ACCEPTED);
        }
        let leaves = || access.real.is_some() && is_inside(&Access { real: None, ..*access });
        let cause = match inside {
            true => &WRITE_INSIDE,
            false if is_file_tool(request) && leaves() => &LINK_LEAVES,
            false => &WRITE_OUTSIDE,
        };
        Reason::builtin(Decision::Ask, cause).lacking(Target::Write(access.target().to_owned()))
    }

    /// The ruling on a file tool's write, which answers to more than a shell's does.
    pub(super) fn editing(&self, path: &str, request: &Request<'_>, verdict: &mut Verdict) -> Reason {
        let access = self.access(path, request);
        let reason = self.write(&access, request, verdict);
        let read_deny = || self.whole_tool_deny("Read").or(self.reads.matching(&access, &mut Verdict::default()).deny);
        if reason.decision == Decision::Deny {
            reason
        } else if let Some(rule) = read_deny().filter(|_| request.call.tool != "NotebookEdit") {
            Reason::rule(Decision::Deny, rule)
        } else if self.setup.block_writes_outside && is_blockable(&access) && !is_own(&access) {
            Reason::builtin(Decision::Deny, &WRITES_BLOCKED)
        } else if is_link(&access) {
            Reason::builtin(Decision::Deny, &IS_LINK)
        } else {
            reason
        }
    }
}

fn is_inside(access: &Access<'_>) -> bool {
    is_within(access, access.setup.working_directories())
}

fn is_blockable(access: &Access<'_>) -> bool {
    let setup = access.setup;
    let is_honoured =
        |directory: &&str| *directory == setup.start || setup.project_directories.iter().all(|it| it != directory);
    !is_within(access, setup.working_directories().filter(is_honoured))
}

fn is_within<'a>(access: &Access<'_>, directories: impl Iterator<Item = &'a str> + Clone) -> bool {
    let (start, files) = (&access.setup.start, access.files);
    // A link in the project cannot add a directory, since it could have come with a clone.
    let followed = directories.clone().filter(|directory| path::below(start, directory).is_none_or(str::is_empty));
    access.spellings().all(|path| {
        let holds = |directory: &str| path::below(directory, path).is_some();
        directories.clone().any(holds)
            || followed.clone().any(|directory| files.follow_links(directory).is_some_and(|real| holds(&real)))
    })
}

fn is_link(access: &Access<'_>) -> bool {
    access.real.as_ref().zip(path::parent(access.path)).is_some_and(|(real, parent)| {
        *real != path::resolve(access.files.follow_links(parent).as_deref().unwrap_or(parent), path::name(access.path))
    })
}

fn is_own(access: &Access<'_>) -> bool {
    access.spellings().all(|path| protected::is_own_to_write(access.setup, path))
}

fn is_protected(access: &Access<'_>) -> bool {
    access.spellings().any(|path| protected::is_protected(access.setup, path))
}

/// Ask rules for paths, plan mode's bar on writing and the leave to read what may be edited hold for file tools
/// only, not for the files that a command line names.
fn is_file_tool(request: &Request<'_>) -> bool {
    !matches!(request.call.action, Action::Shell(..))
}
