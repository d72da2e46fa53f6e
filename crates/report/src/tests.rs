use leastwise_model::{Evidence, Finding, Masked, Place, Severity};

use super::*;
use crate::{line, row};

fn sample(rule: &str) -> Document {
    let rule = Masked::new(rule);
    let place = Place::File { path: "a b.json".into(), line: 3, source: Some(rule.clone()) };
    let evidence = vec![Evidence { place: Some(place), message: "allows `sudo id`".into(), ..Evidence::default() }];
    let (why, remedy, title) = ("Root can do anything.", "Remove it.", "Runs as root".into());
    let finding = Finding { id: "root", severity: Severity::High, title, why, remedy, count: 1, evidence };
    let rows = [row![Style::Code.of(&rule), 1200], row!["=1+1", 3], row!["x", 0]];
    let mut document = Document::new("Audit");
    document.paragraph(line![plural(1200, "call"), " by ", &rule]);
    document
        .section("Rules")
        .add(Table::new("rules", [Column::text("rule"), Column::number("uses")]).rows(rows).top(2));
    document.add(Chart { name: "days", bars: vec![("mon".into(), 8), ("tue".into(), 1)] });
    document.section("Risk").add(Findings { all: vec![finding], brief: None });
    document
}

fn drawn(rule: &str, format: Format) -> String {
    render(&sample(rule), &(), format, false).unwrap()
}

#[test]
fn the_terminal_report_fits_its_width() {
    let expected = "\
Audit
1,200 calls by Bash(sudo systemctl
restart a-service *)

Rules
  rule                              uses
  Bash(sudo systemctl restart       1200
  a-service *)
  =1+1                                 3
  … and 1 more (--verbose)

  mon  8  ██████████████████████████████
  tue  1  ███▊

Risk
  high      Runs as root [root]
    a b.json:3
       3 | Bash(sudo systemctl restart
           a-service *)
         = allows `sudo id`
    why: Root can do anything.
    fix: Remove it.
";
    assert_eq!(
        drawn("Bash(sudo systemctl restart a-service *)", Format::Terminal { width: 40, colour: false }),
        expected
    );
    for width in [40, 80, 160] {
        let output = drawn(&"漢字x/".repeat(90), Format::Terminal { width, colour: false });
        assert!(output.lines().all(|line| unicode_width::UnicodeWidthStr::width(line) <= width), "{output}");
    }
}

#[test]
fn a_table_too_wide_for_columns_becomes_records() {
    let columns = ["rule", "note", "file", "last used"].map(Column::text);
    let rows = [row!["Bash(cargo build --release *)", "", "~/shop/.claude/settings.json:4", "2026-03-01"]];
    let mut document = Document::default();
    document.add(Table::new("rules", columns).rows(rows));
    let expected = "\
- rule: Bash(cargo build --release *)
  file: ~/shop/.claude/settings.json:4
  last used: 2026-03-01
";
    assert_eq!(render(&document, &(), Format::Terminal { width: 44, colour: false }, false).unwrap(), expected);
}

#[test]
fn a_page_marks_code_and_loses_no_backtick_of_a_command() {
    assert!(drawn("a", Format::Html).contains("allows <code>sudo id</code>"));
    for rule in ["`Bash(echo `id`)`", "echo a`id`", "one ` alone"] {
        assert!(drawn(rule, Format::Html).contains(&format!(" by {rule}</p>")), "{rule}");
    }
}

#[test]
fn a_page_offers_no_masked_line_for_copying() {
    let is_offered = |language, line| {
        let mut document = Document::default();
        document.code(language, [Masked::new(line)]);
        render(&document, &(), Format::Html, false).unwrap().contains("\"code copyable\"")
    };
    assert!(is_offered("json", "Bash(psql *)") && is_offered("diff", "- Bash(PGPASSWORD=hunter psql *)"));
    assert!(
        !is_offered("json", "Bash(PGPASSWORD=hunter psql *)")
            && !is_offered("diff", "+ Bash(PGPASSWORD=hunter psql *)")
    );
}

#[test]
fn markup_in_a_rule_stays_text() {
    let output = drawn("<b>[a](b)|@team `", Format::Markdown);
    assert!(output.contains("1,200 calls by `<b>[a](b)|@team` \\`\n"), "{output}");
    assert!(output.contains("| `` <b>[a](b)\\|@team ` `` | 1200 |\n"), "{output}");
    assert!(drawn("<b>*x*", Format::Markdown).contains(r"by \<b\>\*x\*"));
}

#[test]
fn tsv_has_every_row_and_no_formula() {
    assert!(drawn("a", Format::Tsv).starts_with("table\trule\tuses\nrules\ta\t1200\nrules\t'=1+1\t3\nrules\tx\t0\n\n"));
}

#[test]
fn a_leak_withholds_the_report() {
    let result = render(&Document::default(), &"ann@example.org", Format::Json, false);
    assert!(matches!(result, Err(RenderError::Withheld(Leak::Email))));
}

#[test]
fn sarif_keeps_the_most_severe_25_000_results() {
    let build_finding = |id, severity, count| {
        let evidence = vec![Evidence::default(); count];
        Finding { id, severity, title: "Title".into(), why: "Why.", remedy: "Fix.", count: count as u64, evidence }
    };
    let all = vec![build_finding("low", Severity::Low, 25_000), build_finding("high", Severity::High, 2)];
    let log = sarif::log(Document::default().add(Findings { all, brief: None }));
    let run = &serde_json::json!(log)["runs"][0];
    assert_eq!((run["results"].as_array().unwrap().len(), &run["results"][1]["ruleId"]), (25_000, &"high".into()));
    assert_eq!(run["properties"]["omittedResults"], 2);
}
