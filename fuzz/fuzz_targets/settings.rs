//! Any settings file is read or has its problem named, and each rule points at a line of it. An edit is refused,
//! or leaves a file that is read with just the wanted rules.
//!
//! An input is a syntax, a choice of rule, a choice of edit, a file, and the command for a new rule.
#![no_main]

use leastwise_agents::{FileState, RuleEdit, Settings};
use leastwise_fuzz::{MACHINE, Syntax, decide, parts};
use leastwise_model::{Action, Decision, Dialect, Layer, Reach, Rule, RuleId, Target};
use leastwise_policy::proof::{Change, compare};

fn inspect(syntax: Syntax, bytes: &[u8], settings: &Settings) {
    let (agent, file) = (syntax.agent, &settings.files[0]);
    assert!(file.state == FileState::Loaded || !file.problems.is_empty());
    let lines = 1..=file.text.split(['\n', '\r']).count();
    for (at, rule) in settings.policy.rules().iter().enumerate() {
        assert!(lines.contains(&(rule.line as usize)), "{rule:?}");
        let facts = settings.policy.describe(RuleId(at));
        assert!(file.state == FileState::Loaded || facts.dead.is_some(), "{rule:?}");
    }
    for (check, document) in agent.own_checks().iter().zip(file.document.iter().cycle()) {
        (check.find)(file, document);
    }
    agent.unmodelled(settings);
    agent.retention(settings);
    syntax.look_up(bytes, |lookup| agent.extensions(&MACHINE, lookup, settings));
}

fn listed(rules: &[Rule]) -> Vec<(Decision, &str)> {
    let mut listed: Vec<_> = rules.iter().map(|it| (it.action, &*it.text)).collect();
    listed.sort_unstable();
    listed
}

fn edit(syntax: Syntax, settings: &Settings, [rule, how]: [u8; 2], command: &str) {
    let (agent, policy) = (syntax.agent, &*settings.policy);
    let new =
        policy.write_rule(&Target::Command(command.to_owned()), [Reach::Exact, Reach::Below][usize::from(how % 2)]);
    let new = Vec::from_iter(new);
    let mut wanted = policy.rules().to_vec();
    let (mut edit, added) = (RuleEdit::default(), new.first().filter(|_| how & 2 == 0));
    if let Some(at) = usize::from(rule).checked_rem(wanted.len()).filter(|_| how & 4 == 0) {
        let (old, texts) = (&policy.rules()[at], if added.is_some() { &[][..] } else { &new });
        wanted.splice(at..=at, texts.iter().map(|text| Rule { text: text.clone(), ..old.clone() }));
        edit.replaced.push((old, texts));
    }
    let (action, layer) = (Decision::Allow, Layer::User);
    let added = added.map(|text| Rule { text: text.clone(), action, layer, file: syntax.path.into(), line: 0 });
    wanted.extend(added.clone());
    edit.added.extend(&added);

    let Ok(text) = agent.edit_rules(syntax.path, &settings.files[0].text, &edit) else { return };
    let edited = syntax.read(text.as_bytes());
    assert_eq!(edited.files[0].state, FileState::Loaded, "{text}\n{:?}", edited.files[0].problems);
    // An edit can respell a rule, as when a lone action becomes a table.
    if listed(edited.policy.rules()) != listed(&wanted) {
        let meant = policy.with_rules(wanted);
        let call = agent.call_for(Action::Shell(Dialect::Bash, command.to_owned()));
        let [was, is] = [&*meant, &*edited.policy].map(|it| decide(it, &call, agent.modes()[0]).decision);
        assert_eq!((compare(&*meant, &*edited.policy).change(), was), (Change::Same, is), "{edit:?}\n{text}");
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [syntax, rule, how, rest @ ..] = input else { return };
    let (syntax, [bytes, command]) = (Syntax::numbered(*syntax), parts(rest));
    let settings = syntax.read(bytes);
    inspect(syntax, bytes, &settings);
    if settings.files[0].state == FileState::Loaded {
        edit(syntax, &settings, [*rule, *how], &String::from_utf8_lossy(command));
    }
});
