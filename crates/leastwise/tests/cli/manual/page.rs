//! The command lines, links and anchors of a page of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Default)]
pub struct Page {
    /// Its path from the top of the repository.
    pub name: String,
    pub file: PathBuf,
    pub examples: Vec<Example>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub struct Example {
    pub line: String,
    /// The lines of output that a `console` block shows for it.
    pub shown: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let root = Path::new(ROOT);
        let tools = list(&root.join("tools")).map(|tool| tool.join("README.md"));
        let files = list(root).chain(list(&root.join("docs"))).chain(tools);
        files.filter(|it| it.is_file() && it.extension() == Some("md".as_ref())).map(|it| Self::read(&it)).collect()
    }

    pub fn read(file: &Path) -> Self {
        let name = file.strip_prefix(ROOT).unwrap().to_str().unwrap().replace('\\', "/");
        let mut page = Self { name, file: file.to_owned(), ..Self::default() };
        let source = fs::read_to_string(file).unwrap();
        let (mut text, mut language, mut is_marked) = (String::new(), String::new(), false);
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Html(html) => is_marked = html.starts_with("<!-- needs: "),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { String::new() };
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) if !is_marked => page.add_block(&language, &text),
                Event::End(TagEnd::CodeBlock | TagEnd::Paragraph) => is_marked = false,
                Event::Text(piece) => text += &piece,
                Event::Code(code) => {
                    text += &code;
                    page.add_inline(&code);
                }
                _ => {}
            }
        }
        page
    }

    fn add_block(&mut self, language: &str, text: &str) {
        for line in text.replace("\\\n", "").lines().filter(|line| !line.is_empty()) {
            match (language, line.strip_prefix("$ ")) {
                ("" | "sh" | "bash", _) => self.add(line),
                ("console", Some(command)) => self.add(command),
                ("console", None) => self.examples.last_mut().unwrap().shown.push(line.to_owned()),
                _ => {}
            }
        }
    }

    fn add_inline(&mut self, code: &str) {
        let is_placeholder =
            |word: &str| word.trim_matches('\'').chars().all(|it| it.is_ascii_uppercase() || it == '…');
        let Some(arguments) = code.strip_prefix("leastwise ").filter(|rest| !rest.split(' ').any(is_placeholder))
        else {
            return;
        };
        // Running text also uses `leastwise diff` as a name, which need only exist.
        let is_name = arguments.chars().all(|it| it.is_ascii_lowercase());
        let line = if is_name { format!("leastwise help {arguments}") } else { code.to_owned() };
        if self.examples.iter().all(|example| example.line != line) {
            self.add(&line);
        }
    }

    fn add(&mut self, line: &str) {
        if !line.split_once(" # ").is_some_and(|(_, comment)| comment.contains("needs ")) {
            self.examples.push(Example { line: line.to_owned(), shown: Vec::new() });
        }
    }
}

/// A heading's anchor, as GitHub makes it.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}
