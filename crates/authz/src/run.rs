//! The commands, from a configuration to a result.

use crate::config::Config;
use crate::config::authorizer::Authorizer;
use crate::coverage::{Coverage, Method};
use crate::domain::{Domain, Row};
use crate::engine::{self, Site};
use crate::error::{Error, Result};
use crate::explore::Survey;
use crate::finding::{Finding, Reporter};
use crate::git::Checkout;
use crate::grants::Grants;
use crate::invariant::check::{Answers, check};
use crate::report::Report;
use crate::table::Table;
use crate::{sample, snapshot};

/// What the command line adds to the configuration.
pub struct Options<'a> {
    /// Replaces the configuration's budget of evaluations.
    pub budget: Option<u64>,
    /// Take a sample if the combinations alone exceed the budget.
    pub allow_sampled: bool,
    /// Take a sample of this many combinations if there are more.
    pub max_examples: Option<u64>,
    /// Chooses the sample.
    pub seed: u64,
    /// Ids of findings to accept, besides those in the configuration.
    pub accept: &'a [String],
    /// Pass on what workers print.
    pub debug: bool,
    /// Told the size of each batch of evaluations.
    pub progress: &'a dyn Fn(u64),
}

/// A configuration, ready to be run.
pub struct Run<'a> {
    config: &'a Config,
    options: Options<'a>,
}

impl<'a> Run<'a> {
    /// Evaluates nothing yet.
    pub fn new(config: &'a Config, options: Options<'a>) -> Self {
        Self { config, options }
    }

    /// Checks the invariants over the whole domain.
    pub fn test(&self) -> Result<Report> {
        let (coverage, findings) = self.examine(&self.decide_all()?, &|_| None)?;
        Ok(self.report(coverage, findings))
    }

    /// The text of a baseline, with what `test` makes of it. There is no text if any case got no decision.
    pub fn snapshot(&self) -> Result<(Option<String>, Report)> {
        let table = self.decide_all()?;
        let (coverage, findings) = self.examine(&table, &|_| None)?;
        let text = (coverage.cases_failed == 0).then(|| snapshot::write(&self.config.domain, &table));
        Ok((text, self.report(coverage, findings)))
    }

    /// Everything that is allowed or, if any case got no decision, the errors.
    pub fn mine(&self) -> Result<Result<Grants, Report>> {
        let table = self.decide_all()?;
        let (coverage, errors) = self.assess(&table);
        Ok(if errors.is_empty() {
            Ok(Grants::new(&self.config.domain, &table, coverage))
        } else {
            Err(self.report(coverage, errors))
        })
    }

    pub(crate) fn config(&self) -> &'a Config {
        self.config
    }

    pub(crate) fn report(&self, coverage: Coverage, findings: Vec<Finding>) -> Report {
        Report::new(self.config, self.options.accept, coverage, findings)
    }

    pub(crate) fn site<'s>(&'s self, domain: &'s Domain, checkout: Option<&'s Checkout>) -> Site<'s> {
        let Config { directory, execution, .. } = self.config;
        Site { domain, directory, checkout, execution, debug: self.options.debug }
    }

    pub(crate) fn survey<'s>(&'s self, domain: &'s Domain) -> Survey<'s> {
        Survey { domain, scope: None, hints: &|_| Vec::new(), budget: self.budget(), progress: self.options.progress }
    }

    pub(crate) fn reporter<'d>(&self, domain: &'d Domain, table: &Table) -> Reporter<'d> {
        Reporter { domain, sampled: (table.rows().len() as u64) < domain.row_count(), remark: "" }
    }

    fn budget(&self) -> u64 {
        self.options.budget.unwrap_or(self.config.budget)
    }

    /// Every row, or the sample that the user accepted.
    pub(crate) fn rows(&self, domain: &Domain) -> Result<Vec<Row>> {
        let (triples, budget) = (domain.row_count(), self.budget());
        let size = match self.options.max_examples {
            Some(most) => most,
            None if triples <= budget => triples,
            // Leave room to try each row of the sample around its boundaries.
            None if self.options.allow_sampled => (budget / domain.amounts.len().min(32)).max(1),
            None => return Err(Error::OverBudget { triples, budget }),
        };
        Ok(if size < triples { sample::rows(domain, size, self.options.seed) } else { (0..triples).collect() })
    }

    pub(crate) fn decide(
        &self,
        authorizer: &Authorizer,
        checkout: Option<&Checkout>,
        survey: &Survey,
        rows: Vec<Row>,
    ) -> Result<Table> {
        survey.explore(engine::start(authorizer, self.site(survey.domain, checkout))?.as_mut(), rows)
    }

    fn decide_all(&self) -> Result<Table> {
        self.decide(&self.config.authorizer, None, &self.survey(&self.config.domain), self.rows(&self.config.domain)?)
    }

    /// What the table covers, and its errors.
    fn assess(&self, table: &Table) -> (Coverage, Vec<Finding>) {
        let Config { domain, authorizer_line, .. } = self.config;
        let errors = self.reporter(domain, table).errors(table, "authorizer", *authorizer_line, |_| true);
        (Coverage::of(domain, table, self.options.seed), errors)
    }

    /// What the table covers, its errors, and the invariants that it breaks.
    pub(crate) fn examine(&self, table: &Table, baseline: Answers) -> Result<(Coverage, Vec<Finding>)> {
        let (mut coverage, mut findings) = self.assess(table);
        let checked = check(self, table, baseline)?;
        coverage.evaluations += checked.evaluations;
        if checked.inferred {
            coverage.weaken(Method::Boundaries, "A custom invariant reads the amount, and was not asked about each.");
        }
        findings.extend(checked.findings);
        Ok((coverage, findings))
    }
}
