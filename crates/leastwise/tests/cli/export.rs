//! `export`.

use serde_json::{Value, json};

use crate::schema::assert_fits;
use crate::support::Home;
use crate::transcript::{REFUSAL, Transcript, rows};

#[test]
fn each_call_is_a_row_of_public_words_unless_names_are_asked_for() {
    let home = Home::new();
    home.permissions(&json!({"allow": ["Bash(./acme-ship *)"]}));
    let mut log = Transcript::new(&home, "shop", "acme-session");
    log.ran("./acme-ship eu-west", 1).stopped("cd a && git push -f acme", REFUSAL);
    log.tool("WebFetch", json!({"url": "https://ann:hunter2@acme.example/eu-west"}), None).raw("{\n").save();
    let export = |flags: &[&str]| -> Value {
        let run = home.run(&[&["export"], flags].concat());
        assert!(run.code == 0 && run.stderr.contains("1 log line"), "{run:#?}");
        assert!(!run.stdout.contains("eu-west") && !run.stdout.contains("hunter2"), "{run:#?}");
        let rows = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap());
        rows.inspect(|row| assert_fits("export", row)).collect()
    };
    let public = export(&[]);
    assert!(!public.to_string().contains("acme") && !public.to_string().contains("shop"), "{public}");
    assert_eq!(
        rows(&public, &["action", "programs", "outcome", "decision", "rule_layer", "checks"]),
        [
            r#"shell | ["<program>"] | ran | allow | project | []"#,
            r#"shell | ["cd","git push"] | refused | ask | null | ["force-push"]"#,
            "fetch | [] | ran | ask | null | []",
        ]
    );
    let named = rows(&export(&["--show-local-names"]), &["repository", "rule", "target"]);
    assert_eq!(named, ["shop | Bash(./acme-ship *) | null", "shop | null | null", "shop | null | acme.example"]);
}
