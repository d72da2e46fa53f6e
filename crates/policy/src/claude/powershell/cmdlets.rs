//! What Claude Code knows of PowerShell's own commands.

use Effect::{Edits, Filters, Moves, Reads, Removes, Unknown, Writes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It touches no file, and needs no rule.
    Filters,
    /// It reads the paths that it is given, and needs no rule.
    Reads,
    /// It changes the directory.
    Moves,
    /// It writes its first argument, as `acceptEdits` allows.
    Edits,
    /// It deletes its arguments, as `acceptEdits` allows.
    Removes,
    /// It writes its arguments.
    Writes,
    Unknown,
}

/// Each cmdlet, in lower case, and then its aliases.
const CMDLETS: [(&str, Effect); 42] = [
    ("add-content ac", Edits),
    ("clear-content clc", Edits),
    ("convertfrom-json", Filters),
    ("convertto-json", Filters),
    ("copy-item copy cp cpi", Writes),
    ("foreach-object foreach %", Unknown),
    ("format-list fl", Filters),
    ("format-table ft", Filters),
    ("get-childitem dir gci ls", Reads),
    ("get-command gcm", Unknown),
    ("get-content cat gc type", Reads),
    ("get-date", Filters),
    ("get-filehash", Reads),
    ("get-item gi", Reads),
    ("get-location gl pwd", Filters),
    ("get-process gps ps", Unknown),
    ("get-unique gu", Filters),
    ("group-object group", Filters),
    ("invoke-expression iex", Unknown),
    ("invoke-restmethod irm", Unknown),
    ("invoke-webrequest iwr", Unknown),
    ("join-path", Filters),
    ("measure-object measure", Filters),
    ("move-item mi move mv", Writes),
    ("new-item md mkdir ni", Writes),
    ("out-file", Writes),
    ("out-null", Filters),
    ("out-string", Filters),
    ("remove-item del erase rd ri rm rmdir", Removes),
    ("rename-item ren rni", Writes),
    ("resolve-path rvpa", Reads),
    ("select-object select", Filters),
    ("select-string sls", Reads),
    ("set-content", Edits),
    ("set-location cd chdir sl", Moves),
    ("sort-object", Filters),
    ("start-sleep sleep", Filters),
    ("stop-process kill spps", Unknown),
    ("test-path", Reads),
    ("where-object where ?", Filters),
    ("write-host", Filters),
    ("write-output echo write", Filters),
];

/// The cmdlet that a lower-case name stands for; any other program stands for itself.
pub(super) fn resolve(name: &str) -> (&str, Effect) {
    let found = CMDLETS.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    found.map_or((name, Unknown), |(names, effect)| (names.split(' ').next().unwrap_or(names), *effect))
}

/// The arguments of a cmdlet that name files.
pub(super) fn paths<'a>(cmdlet: &str, effect: Effect, arguments: &[&'a str]) -> Vec<&'a str> {
    let (mut named, mut positional, mut rest) = (Vec::new(), Vec::new(), arguments.iter().copied());
    // `Select-String` takes its pattern first.
    let mut skipped = usize::from(cmdlet == "select-string");
    while let Some(argument) = rest.next() {
        match argument.to_ascii_lowercase().strip_prefix('-') {
            None => positional.push(argument),
            Some("path" | "literalpath" | "filepath" | "destination") => named.extend(rest.next()),
            Some(
                option @ ("context" | "depth" | "encoding" | "erroraction" | "exclude" | "filter" | "first" | "head"
                | "include" | "itemtype" | "last" | "pathtype" | "pattern" | "tail" | "totalcount" | "value"),
            ) => {
                skipped *= usize::from(option != "pattern");
                rest.next();
            }
            Some(_) => {}
        }
    }
    let most = if effect == Edits { usize::from(named.is_empty()) } else { usize::MAX };
    named.into_iter().chain(positional.into_iter().skip(skipped).take(most)).flat_map(|list| list.split(',')).collect()
}
