//! Chooses rows evenly when there are too many to ask them all.

use crate::domain::{Domain, Place, Row};

/// `count` distinct rows, and with each the same request from everyone its subject acts for. Ascending.
///
/// The subjects get equal shares of the picks. Stepping through the rest by its size over the golden ratio spreads
/// them over the resources. The action varies fastest and the step shares no factor with the size, so the actions
/// take exact turns.
pub(crate) fn rows(domain: &Domain, count: u64, seed: u64) -> Vec<Row> {
    let [subjects, actions, resources, settings] =
        [domain.subjects.len(), domain.actions.len(), domain.resources.len(), domain.settings.len()].map(|n| n as u128);
    let rest = actions * resources * settings;
    let count = u128::from(count).min(subjects * rest);
    let first_guess = (rest as f64 * 0.618_033_988_749_895) as u128;
    let step = (first_guess..).find(|&step| gcd(step, rest) == 1).unwrap_or(1);
    let start = u128::from(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let delegators = domain.delegators();

    let mut rows = Vec::new();
    for turn in 0..count {
        let pick = (start + turn * step) % rest;
        let place = Place {
            subject: (((start >> 32) + turn * subjects / count) % subjects) as usize,
            action: (pick % actions) as usize,
            setting: (pick / actions % settings) as usize,
            resource: (pick / actions / settings) as usize,
        };
        let askers = delegators[place.subject].iter().copied().chain([place.subject]);
        rows.extend(askers.map(|subject| domain.row(Place { subject, ..place })));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::domain::{Attributes, Resource, Subject};

    #[test]
    fn a_sample_is_even() {
        let subject = |n: u32| serde_json::from_value::<Subject>(serde_json::json!({"id": n.to_string()})).unwrap();
        let resource = |n: u32| {
            serde_json::from_value::<Resource>(serde_json::json!({"id": n.to_string(), "type": "file"})).unwrap()
        };
        let (subjects, resources) = ((0..2000).map(subject).collect(), (0..5000).map(resource).collect());
        let actions = (0..30).map(|n| n.to_string()).collect();
        let domain = Domain::new(subjects, actions, resources, vec![Attributes::new()], None);

        let places: Vec<_> = rows(&domain, 9000, 42).into_iter().map(|row| domain.place(row)).collect();
        assert!((0..30).all(|action| places.iter().filter(|place| place.action == action).count() == 300));
        assert_eq!(places.iter().map(|place| place.subject).collect::<BTreeSet<_>>().len(), 2000);
        assert!(places.iter().map(|place| place.resource).collect::<BTreeSet<_>>().len() > 4000);
        assert_ne!(rows(&domain, 10, 42), rows(&domain, 10, 43));
    }
}
