//! The page in a real browser. `.ci/browser` installs one and runs these.

use std::process::Command;

use serde_json::{Value, json};

use crate::html::{MARKUP, marked_up, two_projects};
use crate::support::{Home, Run};

/// What `steps` return on the page of `arguments`, and each request, error and console message on the way.
fn observe(home: &Home, arguments: &[&str], options: &Value, steps: &str) -> Value {
    home.run(&[arguments, &["--html", "page.html"]].concat());
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/browser.cjs")).arg(home.path("shop/page.html"));
    Run::of(node.arg(options.to_string()).env("HOME", home.path("")), steps).json()
}

/// What `steps` return on the audit's page, which must make no request and break no policy.
#[track_caller]
fn browse(home: &Home, options: &Value, steps: &str) -> Value {
    let seen = observe(home, &["audit"], options, steps);
    assert_eq!(seen["incidents"], json!([]));
    seen["result"].clone()
}

fn with_rules(rules: usize) -> Home {
    let home = Home::new();
    home.permissions(&json!({"allow": (0..rules).map(|it| format!("Bash(tool-{it} run)")).collect::<Vec<_>>()}));
    home
}

#[test]
#[ignore = "needs Chromium"]
fn rules_are_filtered_by_text_status_and_project() {
    let steps = r##"
        const seen = [], choose = (name, value) => page.locator("#rules").getByLabel(name).selectOption(value);
        await choose("project", "~/api");
        seen.push(await rules());
        await choose("status", "used");
        seen.push(await rules());
        await choose("project", "");
        await page.getByLabel("Filter rules").fill("TEST npm");
        return [...seen, await rules(), await page.textContent("#rules output")];"##;
    let api = ["Bash(cargo bench *)", "Bash(cargo doc *)", "Bash(go vet *)", "Bash(cargo test *)", "Bash(git add *)"];
    assert_eq!(browse(&two_projects(), &json!({}), steps), json!([api, api[3..], ["Bash(npm test *)"], "1 of 8 rows"]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_alone_sorts_by_number_and_unfolds() {
    let steps = r##"
        const tabTo = async (text) => {
            for (let presses = 0; presses < 200; presses++) {
                await page.keyboard.press("Tab");
                if (await page.evaluate(() => document.activeElement.textContent.trim()) === text) break;
            }
            await page.keyboard.press("Enter");
        };
        await tabTo("uses");
        const most = (await rules()).slice(0, 3);
        await page.keyboard.press("Space");
        const order = await page.getAttribute("#rules th[aria-sort]", "aria-sort");
        await tabTo("Projects");
        return [most, (await rules()).at(-1), order, await page.isVisible("#projects table")];"##;
    let most = ["Bash(npm test *)", "Bash(cargo test *)", "Bash(git add *)"];
    assert_eq!(browse(&two_projects(), &json!({}), steps), json!([most, most[0], "ascending", true]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_proposed_policy_is_copied_as_tighten_prints_it() {
    let home = two_projects();
    let steps = r##"
        await page.locator("#proposed-policy .code", { hasText: "cargo bench" }).getByText("Copy").click();
        await page.getByText("Copied").waitFor();
        return page.evaluate(() => navigator.clipboard.readText());"##;
    let copied = browse(&home, &json!({}), steps).as_str().unwrap().to_owned();
    assert!(copied.contains("- allow Bash(cargo bench *)"), "{copied}");
    assert!(home.run(&["tighten", "--format", "markdown"]).stdout.contains(&format!("```diff\n{copied}```")));
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_rules_and_logs_stays_text() {
    let steps =
        r#"return [await rules(), await page.locator("body :is(img, script, a[href^=x], [onerror])").count()];"#;
    let seen = browse(&marked_up(), &json!({}), steps);
    assert_eq!(seen, json!([[format!("Write({MARKUP})"), format!("Bash(echo {MARKUP})")], 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_policy_stops_whatever_is_not_the_pages_own() {
    let steps = r#"return page.evaluate(async () => {
        const stopped = new Set();
        document.addEventListener("securitypolicyviolation", (event) => stopped.add(event.effectiveDirective));
        const add = (tag, properties) => document.body.append(Object.assign(document.createElement(tag), properties));
        await new Promise((onerror) => add("img", { src: "data:,", onerror }));
        add("style", { textContent: "p { color: red }" });
        try { document.body.innerHTML = "<p>"; } catch {}
        await fetch("data:,").catch(() => {});
        while (stopped.size < 4) await new Promise((done) => setTimeout(done, 10));
        return [...stopped].sort();
    });"#;
    let stopped = &observe(&Home::new(), &["audit"], &json!({}), steps)["result"];
    assert_eq!(*stopped, json!(["connect-src", "img-src", "require-trusted-types-for", "style-src-elem"]));
}

#[test]
#[ignore = "needs Chromium"]
fn without_a_script_every_row_shows() {
    let steps = r#"return [(await rules()).length, await page.locator("button, input, select").count()];"#;
    assert_eq!(browse(&with_rules(60), &json!({"javaScriptEnabled": false}), steps), json!([60, 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn of_five_thousand_rules_few_are_laid_out_and_all_are_searched() {
    let steps = r##"
        const seen = [(await rules()).length];
        await page.click("#rules .more");
        seen.push((await rules()).length);
        await page.getByLabel("Filter rules").fill("tool-4999");
        return [...seen, await rules()];"##;
    assert_eq!(browse(&with_rules(5000), &json!({}), steps), json!([25, 225, ["Bash(tool-4999 run)"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn text_has_contrast_in_light_and_dark_and_fits_a_phone() {
    let steps = r#"return page.evaluate(() => {
        const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
        const linear = (it) => (it <= 10 ? it / 3294.6 : ((it / 255 + 0.055) / 1.055) ** 2.4);
        const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
        const behind = (element) => {
            const own = channels(getComputedStyle(element).backgroundColor);
            return own[3] === 0 ? behind(element.parentElement) : light(own);
        };
        const faint = [...document.querySelectorAll("body *")].filter((element) => {
            const ratio = light(channels(getComputedStyle(element).color)) / behind(element);
            return Math.max(ratio, 1 / ratio) < 4.5;
        });
        const isDark = behind(document.body) < 0.5;
        return [isDark, faint.map((it) => it.outerHTML), document.documentElement.scrollWidth];
    });"#;
    for scheme in ["light", "dark"] {
        let options = json!({"colorScheme": scheme, "viewport": {"width": 390, "height": 800}});
        let seen = observe(&Home::new(), &["audit", "--demo"], &options, steps);
        assert_eq!(seen, json!({"result": [scheme == "dark", [], 390], "incidents": []}));
    }
}
