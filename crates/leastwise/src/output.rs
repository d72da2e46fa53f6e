//! The flags that every report takes, and where it goes.

use std::borrow::Borrow;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use leastwise_files::{Access, Draft, save};
use leastwise_report::{Document, Format, RenderError, render};
use serde::Serialize;

/// How and where a report is written.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// The report's format [default: by the extension of --output, else table]
    #[arg(long, value_enum, ignore_case = true, conflicts_with_all = ["json", "tsv"])]
    format: Option<FormatName>,
    /// Short for --format json
    #[arg(long, conflicts_with = "tsv")]
    json: bool,
    /// Short for --format tsv
    #[arg(long)]
    tsv: bool,
    /// Write the report to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the whole report to this file, as one page for a browser
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Extra::page))]
    html: Option<Extra>,
    /// Also write the report to this file, in the format of its extension; may be repeated
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Extra::by_extension))]
    also: Vec<Extra>,
    /// List everything, not only what matters most
    #[arg(long, short)]
    pub verbose: bool,
    /// Show only counts and public names, so that the report can be passed on
    #[arg(long)]
    pub share: bool,
    /// Also name your own programs, repositories, servers, files and hooks
    #[arg(long, alias = "show-local-families", conflicts_with = "share")]
    pub show_local_names: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FormatName {
    #[value(aliases = ["text", "terminal", "txt"])]
    Table,
    Json,
    Tsv,
    #[value(alias = "md")]
    Markdown,
    Sarif,
    #[value(alias = "htm")]
    Html,
}

impl FormatName {
    fn of(file: &Path) -> Option<Self> {
        Self::from_str(file.extension()?.to_str()?, true).ok()
    }

    fn format(self, width: usize, colour: bool) -> Format {
        match self {
            Self::Table => Format::Terminal { width, colour },
            Self::Json => Format::Json,
            Self::Tsv => Format::Tsv,
            Self::Markdown => Format::Markdown,
            Self::Sarif => Format::Sarif,
            Self::Html => Format::Html,
        }
    }
}

/// A file to write besides the report itself.
#[derive(Debug, Clone)]
struct Extra {
    file: PathBuf,
    format: Format,
}

impl Extra {
    /// Taken for a switch, `--html` would swallow the input that follows it, and overwrite that.
    fn page(file: PathBuf) -> Result<Self, &'static str> {
        let is_input =
            file.extension().is_some_and(|it| ["toml", "yaml", "jsonc", "rules"].iter().any(|kind| it == *kind));
        if is_input || file == Path::new("-") || FormatName::of(&file).is_some_and(|it| it != FormatName::Html) {
            return Err("expected a file for the page, such as `report.html`; for stdout, use `--format html`");
        }
        Ok(Self { file, format: Format::Html })
    }

    fn by_extension(file: PathBuf) -> Result<Self, &'static str> {
        let name =
            FormatName::of(&file).ok_or("expected a name that ends in .html, .json, .md, .sarif, .tsv or .txt")?;
        Ok(Self { file, format: name.format(usize::MAX, false) })
    }
}

impl OutputArgs {
    /// Writes the report in each chosen format. `json` carries its own `schema_version`.
    pub fn emit(&self, document: &Document, json: &impl Serialize) -> anyhow::Result<()> {
        self.emit_each(|_| document, json)
    }

    /// The same, for a report that differs by format. No file is replaced unless all can be.
    pub fn emit_each<D: Borrow<Document>>(
        &self,
        document: impl Fn(Format) -> D,
        json: &impl Serialize,
    ) -> anyhow::Result<()> {
        let draw = |format| render(document(format).borrow(), json, format, self.verbose);
        let report = draw(self.format())?;
        let mut extras = Vec::new();
        for Extra { file, format } in self.extras() {
            let uses = self.files().filter(|other| std::path::absolute(other).ok() == std::path::absolute(file).ok());
            ensure!(uses.count() == 1, "`{}` is named for two reports", file.display());
            extras.push((file, draw(*format)?));
        }
        if self.show_local_names {
            notice("warning: this report names your own programs, repositories, servers, files and hooks");
        }
        let mut drafts = Vec::new();
        for (file, report) in extras.iter().map(|(file, it)| (*file, it)).chain(self.file().zip(Some(&report))) {
            drafts
                .push((file, Draft::new(file, report.as_bytes(), Access::Ordinary).with_context(|| unwritable(file))?));
        }
        drafts.into_iter().try_for_each(|(file, draft)| draft.publish().with_context(|| unwritable(file)))?;
        if self.file().is_none() {
            print(&report)?;
        }
        for (file, _) in extras {
            notice(&format!("wrote {}", file.display()));
        }
        Ok(())
    }

    /// Fails if a file cannot take its report. Ask before changing anything that the report is to tell of.
    pub fn ensure_writable(&self) -> anyhow::Result<()> {
        self.files()
            .try_for_each(|file| Draft::new(file, b"", Access::Ordinary).map(drop).with_context(|| unwritable(file)))
    }

    /// The format of the report itself.
    pub fn format(&self) -> Format {
        let short = self.json.then_some(FormatName::Json).or(self.tsv.then_some(FormatName::Tsv));
        let name = short.or(self.format).or_else(|| FormatName::of(self.file()?)).unwrap_or(FormatName::Table);
        let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        name.format(self.width(), self.file().is_none() && has_colour)
    }

    /// Whether anything is written in `format`.
    pub fn wants(&self, format: Format) -> bool {
        self.format() == format || self.extras().any(|extra| extra.format == format)
    }

    fn extras(&self) -> impl Iterator<Item = &Extra> {
        self.html.iter().chain(&self.also)
    }

    /// Every file that is written.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.file().into_iter().chain(self.extras().map(|extra| &extra.file))
    }

    /// Whether the report goes to a person's screen, and so to no file or pipe.
    pub fn is_on_terminal(&self) -> bool {
        self.file().is_none() && io::stdout().is_terminal()
    }

    /// The file that the report goes to, if not to stdout.
    pub fn file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    /// In a file or pipe lines are left whole, so that `grep` finds a rule.
    fn width(&self) -> usize {
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let actual = || self.is_on_terminal().then(terminal_size::terminal_size)?.map(|(width, _)| width.0.into());
        asked.or_else(actual).unwrap_or(usize::MAX)
    }
}

/// Replaces `file` in one step.
pub fn write(file: &Path, report: &str) -> anyhow::Result<()> {
    save(file, report.as_bytes(), Access::Ordinary).with_context(|| unwritable(file))
}

fn unwritable(file: &Path) -> String {
    format!("cannot write `{}`", file.display())
}

/// Writes to stdout.
pub fn print(text: &str) -> anyhow::Result<()> {
    match anstream::AutoStream::always(io::stdout().lock()).write_all(text.as_bytes()) {
        // The reader has seen enough, as `head` has. The command's verdict still stands.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// Whether `error` is a report that the privacy scan withheld, which exits with 3.
pub fn is_withheld(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(RenderError::Withheld(_)))
}

/// Writes a line to stderr, masked. A closed stderr is no reason to fail.
pub fn notice(message: &str) {
    let _ = writeln!(io::stderr(), "{}", leastwise_model::Masked::new(message));
}
