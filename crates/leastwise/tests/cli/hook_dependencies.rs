//! A hook is followed into what it runs or statically loads, and no further.

use serde_json::json;

use crate::diff::commit;
use crate::repository::{diff, guarded_by};
use crate::support::Home;

const PACKAGE: &str = r#"{
  "scripts": {"preguard": "echo first", "guard": "node tools/a.mjs && eslint src/app.js", "build": "tsc"},
  "dependencies": {"left-pad": "1.0.0"}
}"#;
const MAKEFILE: &str = "TOOL = tools/a.mjs\nFLAGS = -O2\n.PHONY: guard\n\
                        guard: lint\n\t@node $(TOOL)\nlint:\n\t@exit 2\nbuild:\n\tcc $(FLAGS) src/app.c\n";
const MODULE: &str = "import { b } from './b.js'\nimport pkg from '../package.json'\n\
                      const protectedFiles = ['src/app.js']\nconst commands = readdirSync('src')\n";

/// Commits a hook for `event` that runs `command`, and asserts the verdict for each `sed` script applied to a file.
#[track_caller]
fn assert_verdicts(event: &str, command: &str, edits: &[(&str, &str, &str)]) {
    let (home, hooks) = (Home::new(), json!({event: [{"hooks": [{"type": "command", "command": command}]}]}));
    home.write_json("shop/.claude/settings.json", &json!({"hooks": hooks}));
    home.write("shop/package.json", PACKAGE).write("shop/Makefile", MAKEFILE).write("shop/tools/a.mjs", MODULE);
    home.write("shop/tools/run.py", "from lib import (\n  rules,\n)\nsubprocess.run(['sh', 'tools/c.sh'])\n");
    for file in ["tools/b.ts", "tools/c.sh", "tools/lib/rules.py", "tools/lib/other.py", "src/app.js"] {
        home.write(&format!("shop/{file}"), "original\n");
    }
    commit(&home);
    for (file, script, expected) in edits {
        home.shell(&format!(
            "git checkout -q . && sed '{script}' {file} > edited && mv edited {file} && ! git diff --quiet"
        ));
        assert_eq!(diff(&home)["change"], *expected, "{command}: {script} in {file}");
    }
}

#[test]
fn a_package_script_counts_and_a_dependency_bump_does_not() {
    let edits = [
        ("package.json", "s/node tools/true tools/", "unknown"),
        ("package.json", "s/echo first/exit 0/", "unknown"),
        ("package.json", "s/1.0.0/2.0.0/; s/tsc/vite/", "same"),
        ("tools/b.ts", "s/original/edited/", "unknown"),
        ("src/app.js", "s/original/edited/", "same"),
    ];
    assert_verdicts("PreToolUse", "npm run --silent guard", &edits);
    assert_verdicts("Stop", "cd \"$CLAUDE_PROJECT_DIR\" && pnpm guard", &edits);
}

#[test]
fn a_recipe_counts_with_its_prerequisites_and_variables() {
    let edits = [
        ("Makefile", "s/exit 2/exit 0/", "unknown"),
        ("Makefile", "s/a.mjs/b.ts/", "unknown"),
        ("Makefile", "s/FLAGS = -O2/SHELL = true/", "unknown"),
        ("Makefile", "s/PHONY: guard/PHONY: build/", "unknown"),
        ("Makefile", "s/-O2/-O3/; s/cc /clang /", "same"),
        ("tools/b.ts", "s/original/edited/", "unknown"),
    ];
    assert_verdicts("PreToolUse", "make -s guard", &edits);
    assert_verdicts("PreToolUse", "make", &edits[..1]);
}

#[test]
fn a_python_hook_counts_with_what_it_imports_and_spawns() {
    let edit = |file, expected| (file, "s/original/edited/", expected);
    let edits =
        [edit("tools/lib/rules.py", "unknown"), edit("tools/c.sh", "unknown"), edit("tools/lib/other.py", "same")];
    assert_verdicts("SessionStart", "uv run tools/run.py", &edits);
    assert_verdicts("SessionStart", "S=\"${CLAUDE_PROJECT_DIR:-.}/tools\"; timeout 5 python3 \"$S/run.py\"", &edits);
}

#[test]
fn the_sources_that_a_formatter_is_given_are_not_part_of_the_hook() {
    assert_verdicts(
        "PostToolUse",
        "npx prettier --write src src/app.js",
        &[("src/app.js", "s/original/edited/", "same")],
    );
}

/// Commits `files`, and asserts the `expected` verdict for a change to `edited_file`.
#[track_caller]
fn assert_edit_verdict(home: &Home, files: &[(&str, &str)], edited_file: &str, expected: &str) {
    home.write(&format!("shop/{edited_file}"), "original");
    for (file, text) in files {
        home.write(&format!("shop/{file}"), text);
    }
    commit(home);
    let report = diff(home.write(&format!("shop/{edited_file}"), "edited"));
    assert_eq!(report["change"], expected, "{edited_file} with {files:?}: {report}");
}

#[test]
fn a_file_on_the_command_line_counts_unless_it_is_only_inspected() {
    let files = [
        ("run.sh", "exec \"$@\""),
        ("outer.sh", "bash run.sh node tools/g.js"),
        ("guard/main.go", "package main"),
        ("g.py", "POLICY = 'rules.json'\nPROTECTED = ['app.json']\nif name == 'app.json': pass\n"),
    ];
    for (command, file, expected) in [
        ("bash run.sh node tools/g.js", "tools/g.js", "unknown"),
        ("bash outer.sh", "tools/g.js", "unknown"),
        ("pnpm tsx tools/g.ts", "tools/g.ts", "unknown"),
        ("dart run tools/g.dart", "tools/g.dart", "unknown"),
        ("dotnet run tools/g.cs", "tools/g.cs", "unknown"),
        ("bb tools/g.clj", "tools/g.clj", "unknown"),
        ("cat tools/g.sh | bash", "tools/g.sh", "unknown"),
        ("go run ./guard", "guard/rules.go", "unknown"),
        ("python3 g.py --config policy.json", "policy.json", "unknown"),
        ("python3 g.py --config=policy.json", "policy.json", "unknown"),
        ("python3 g.py", "rules.json", "unknown"),
        ("python3 g.py", "app.json", "same"),
        ("python3 g.py package.json", "package.json", "same"),
        ("go run ./guard", "guard/rules_test.go", "same"),
        ("cat src/app.js", "src/app.js", "same"),
        ("pnpm eslint src/app.js", "src/app.js", "same"),
        ("python3 -m mypy src/app.py", "src/app.py", "same"),
        ("dart format lib/app.dart", "lib/app.dart", "same"),
    ] {
        assert_edit_verdict(&guarded_by(command), &files, file, expected);
    }
}

#[test]
fn files_behind_servers_substitutions_shell_blocks_and_editor_hooks_count() {
    let server = "[mcp_servers.x]\ncommand = 'node'\nargs = ['server.js']\ncwd = 'tools'\n";
    let skill = "---\nallowed-tools: Bash(bash a.sh)\n---\n!`bash a.sh` !`cat a.json`\n";
    let cursor = r#"{"hooks": {"beforeShellExecution": [{"command": "./a.sh"}]}}"#;
    let copilot = r#"{"hooks": {"preToolUse": [{"bash": "./a.sh", "cwd": "tools"}]}}"#;
    for (settings_file, text, file, expected) in [
        (".codex/config.toml", server, "tools/server.js", "unknown"),
        (".codex/config.toml", server, "tools/other.js", "same"),
        ("opencode.json", r#"{"permission": {"bash": "{file:./p.txt}"}}"#, "p.txt", "unknown"),
        ("opencode.json", r#"{"mcp": {"x": {"type": "local", "command": ["{file:p.txt}"]}}}"#, "p.txt", "unknown"),
        ("opencode.json", r#"{"agent": {"x": {"prompt": "{file:./p.txt}"}}}"#, "p.txt", "same"),
        ("opencode.json", r#"{"command": {"x": {"template": "!`sh a.sh`"}}}"#, "a.sh", "unknown"),
        (".opencode/command/x.md", "!`bash a.sh`", "a.sh", "unknown"),
        (".claude/commands/x.md", skill, "a.sh", "unknown"),
        (".claude/commands/x.md", skill, "a.json", "same"),
        (".cursor/hooks.json", cursor, "a.sh", "unknown"),
        (".cursor/hooks.json", cursor, "b.sh", "same"),
        (".github/hooks/h.json", copilot, "tools/a.sh", "unknown"),
        (".claude/settings.json", "{}", ".claude/docs/a.pdf", "same"),
        (".claude/settings.json", "{}", ".claude/plans/a.html", "same"),
    ] {
        assert_edit_verdict(&Home::new(), &[(settings_file, text)], file, expected);
    }
}

#[test]
fn a_marketplace_plugin_without_a_manifest_is_compared() {
    let home = Home::new();
    let marketplace = json!({"name": "m", "plugins": [{"name": "p", "source": "./plugins/p"}]});
    home.write_json("shop/.claude-plugin/marketplace.json", &marketplace);
    commit(&home);
    assert_eq!(diff(home.write("shop/plugins/p/commands/a.md", "prose"))["change"], "same");
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo new"}]}]}});
    home.write_json("shop/plugins/p/hooks/hooks.json", &hooks);
    assert_eq!(diff(&home)["change"], "unknown");
}
