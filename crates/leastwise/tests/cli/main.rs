//! Tests of the real binary, one module a topic.

#![expect(clippy::unwrap_used, reason = "helpers fail a test by panicking")]

#[cfg(unix)]
mod acceptance;
mod action;
mod agent_advice;
mod agent_laws;
mod agent_settings;
mod agents;
mod audit;
mod browser;
mod call_identity;
mod check;
mod checks_page;
mod claude_plugins;
mod codex_config;
mod credentials;
mod diff;
mod export;
#[cfg(unix)]
mod faults;
mod gemini_config;
mod guard_lists;
mod guard_scripts;
mod help;
mod history;
mod honest_proofs;
mod hook_alarms;
mod hook_dependencies;
mod hooks;
mod html;
mod ineffective_rules;
mod inventory;
mod invocations;
mod ledger;
mod limits;
mod manual;
mod opencode_config;
mod pre_commit;
mod privacy;
mod proofs;
mod recordings;
mod released;
mod releases;
mod removals;
mod replay;
mod replay_hook;
mod repository;
mod risk;
mod sarif;
mod scale;
mod schema;
mod secrets;
mod settings;
mod shared_settings;
mod snapshots;
mod suggest;
mod summary;
mod support;
mod terminal;
mod tighten;
mod tracked_files;
mod transcript;
mod undo;
mod unread_logs;
mod why;
