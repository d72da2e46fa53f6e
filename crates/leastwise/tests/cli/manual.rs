//! The manual: its commands run, its links lead somewhere, and its picture is today's demo.

mod page;
mod stage;

use std::path::Path;
use std::{env, fs};

use page::{Page, ROOT};
use rayon::prelude::*;
use stage::Stage;

use crate::support::{Home, Run};

const ADVICE: &str = "Give an example's files to `Stage`, or mark it: `# needs WHAT` after a line, `<!-- needs: WHAT -->` \
                      before a block. Fence a block that holds no commands as `text`.";

#[test]
fn every_command_line_runs_or_is_marked() {
    let pages = Page::all();
    assert!(pages.iter().map(|page| page.examples.len()).sum::<usize>() > 50);
    let faults_of = |page: &Page| {
        let mut stage = None;
        let faults = page.examples.iter().filter_map(|example| stage.get_or_insert_with(Stage::new).run(example).err());
        faults.map(|fault| format!("{}: {fault}", page.name)).collect::<Vec<_>>()
    };
    let faults: Vec<_> = pages.par_iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "{}\n{ADVICE}", faults.join("\n"));
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.file.clone() } else { page.file.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !Page::read(&target).anchors.iter().any(|it| it == anchor) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_links_to_every_page() {
    let links = Page::read(&Path::new(ROOT).join("README.md")).links;
    let names = Page::all().into_iter().map(|page| page.name);
    let unlisted: Vec<_> = names.filter(|name| name != "README.md" && !links.contains(name)).collect();
    assert_eq!(unlisted, [""; 0]);
}

#[test]
fn the_page_of_commands_names_every_command() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/commands.md")).unwrap();
    let help = Home::new().run(&["--help"]).stdout;
    let list = help.lines().skip_while(|line| !line.starts_with("  audit ")).take_while(|line| !line.is_empty());
    let commands: Vec<_> = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"check"), "{help}");
    let is_named = |name: &str| name.is_empty() || [' ', '`'].iter().any(|end| page.contains(&format!("`{name}{end}")));
    assert_eq!(commands.into_iter().filter(|name| !is_named(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_picture_is_the_demo() {
    let home = Home::empty();
    let run = Run::of(home.command(&["audit", "--demo"]).envs([("CLICOLOR_FORCE", "1"), ("COLUMNS", "116")]), "");
    assert_eq!((run.code, &*run.stderr), (0, ""));
    let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    let picture = terminal.render_svg(&run.stdout);
    // Dim and red text are too dark to read on that palette's background.
    let picture = picture.replace("opacity: 0.4", "opacity: 0.7").replace("#C50F1F", "#F4626E");
    let file = Path::new(ROOT).join("docs/demo.svg");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&file, &picture).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == picture, "run this test with UPDATE_DOCS=1");
}
