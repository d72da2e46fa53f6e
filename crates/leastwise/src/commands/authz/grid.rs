//! What only the page shows: a grid with a row for each role and a column for each action.

use std::collections::{BTreeMap, BTreeSet};

use leastwise_authz::{Change, Grants, Kind, Report};
use leastwise_model::text;
use leastwise_report::{Block, Column, Document, Style, Table, Text, count, line};

use super::document::{declared, titled};

/// The cases of each role and action: those that are grave, and the others.
#[derive(Default)]
struct Grid<'a>(BTreeMap<(Option<&'a str>, &'a str), [u128; 2]>);

impl<'a> Grid<'a> {
    fn add(&mut self, role: &'a Option<String>, action: &'a str, is_grave: bool, cases: u128) {
        self.0.entry((role.as_deref(), action)).or_default()[usize::from(!is_grave)] += cases;
    }

    /// Adds a section, unless the grid is empty. `cell` words the grave cases and the others.
    fn draw(
        &self,
        document: &mut Document,
        (heading, legend): (&'static str, &'static str),
        cell: fn(u128, u128) -> Text,
    ) {
        let (roles, actions): (BTreeSet<_>, BTreeSet<_>) = self.0.keys().copied().unzip();
        let columns = ["role"].iter().chain(&actions).map(|heading| Column::text(declared(heading)));
        let rows = roles.iter().map(|&role| {
            let cells = actions.iter().map(|&action| self.0.get(&(role, action)).map(|it| cell(it[0], it[1])));
            let cells = cells.map(|cell| cell.unwrap_or(Style::Dim.of("·")));
            [Text::from(declared(role.unwrap_or("(no role)")))].into_iter().chain(cells).collect()
        });
        if !roles.is_empty() {
            let grid = Block::Grid(Table::new("roles_by_action", columns).rows(rows));
            document.section(line![heading, Style::Dim.of(legend)]).add(grid);
        }
    }
}

/// `document`, after grids of what changed and of what breaks an invariant.
pub fn around_report(document: Document, report: &Report) -> Document {
    let (mut changes, mut violations) = (Grid::default(), Grid::default());
    for finding in &report.findings {
        let (role, action, cases) = (&finding.case.subject.role, &finding.case.action, finding.equivalent_cases);
        match (finding.kind, finding.change) {
            (Kind::Change, change) => changes.add(role, action, change == Some(Change::NewlyAllowed), cases),
            // One case can break several invariants, so the cases of findings do not add up.
            (Kind::InvariantViolation, _) if !finding.extra.accepted => violations.add(role, action, true, 1),
            _ => {}
        }
    }
    let mut page = titled(if report.changes.is_some() { "leastwise authz diff" } else { "leastwise authz test" });
    let legend = "cases newly allowed (+) and newly denied (−), accepted or not";
    changes.draw(&mut page, ("What changed", legend), |gained, lost| {
        let [gain, loss] = [Style::Bad.of(text!("+{}", count(gained))), Style::Warn.of(text!("−{}", count(lost)))];
        match (gained, lost) {
            (0, _) => loss,
            (_, 0) => gain,
            _ => line![gain, " ", loss],
        }
    });
    violations.draw(&mut page, ("Where invariants break", "findings"), |findings, _| Style::Bad.of(count(findings)));
    page.sections.extend(document.sections);
    page
}

/// `document`, after a grid of who may do what.
pub fn around_grants(document: Document, grants: &Grants) -> Document {
    let mut grid = Grid::default();
    grants.grants.iter().for_each(|grant| grid.add(&grant.role, &grant.action, grant.broad, grant.count));
    let mut page = titled("leastwise authz mine");
    grid.draw(&mut page, ("Who may do what", "allowed cases"), |broad, others| match broad {
        0 => Style::Good.of(count(others)),
        _ => Style::Warn.of(text!("{} ({} broad)", count(broad + others), count(broad))),
    });
    page.sections.extend(document.sections);
    page
}
