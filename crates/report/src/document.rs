//! A report in no particular format.

use leastwise_model::{Finding, Masked};

use crate::Text;

/// A whole report. Blocks are added to its last section.
#[derive(Debug, Clone, Default)]
pub struct Document {
    /// Its heading; may be empty.
    pub title: Text,
    /// Its parts. The first has no heading.
    pub sections: Vec<Section>,
    /// Whether it holds [`Masked::declared`] ids, which may be e-mail addresses.
    pub shows_declared_ids: bool,
    /// What the report speaks for, in the formats that leave paragraphs out.
    pub coverage: Option<Masked>,
}

/// A part of a report.
#[derive(Debug, Clone, Default)]
pub struct Section {
    /// Its heading; may be empty.
    pub heading: Text,
    /// Whether people see it only with `--verbose`.
    pub is_detail: bool,
    /// Whether it holds the verdict, or what to do. A page starts with it; a terminal may end with it.
    pub is_outcome: bool,
    /// What it holds.
    pub blocks: Vec<Block>,
}

/// A piece of a section.
#[derive(Debug, Clone)]
pub enum Block {
    /// A heading within the section.
    Subheading(Text),
    /// A sentence or a few.
    Paragraph(Text),
    /// Items with bullets.
    List(Vec<Text>),
    /// Lines to copy, never wrapped, and their language. In `diff`, added and removed lines are coloured.
    Code(&'static str, Vec<Masked>),
    /// Rows under headings.
    Table(Table),
    /// A table whose first column names the rows, and whose cells a page fills with the colour of their style.
    Grid(Table),
    /// A table of headline figures, which a page draws as tiles.
    Figures(Table),
    /// Horizontal bars.
    Chart(Chart),
    /// A chart with a bar for each of some equal periods, which a page draws upright.
    Timeline(Chart),
    /// Findings with their evidence. SARIF is made from these blocks.
    Findings(Findings),
}

impl Block {
    /// Headline figures. Each row has what is counted, how many, and a remark.
    pub fn figures(rows: impl IntoIterator<Item = Vec<Text>>) -> Self {
        let columns = [Column::text("figure"), Column::number("count"), Column::text("remark")];
        Self::Figures(Table::new("figures", columns).rows(rows))
    }
}

impl Document {
    /// A report with only a title.
    pub fn new(title: impl Into<Text>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Starts a section.
    pub fn section(&mut self, heading: impl Into<Text>) -> &mut Self {
        self.sections.push(Section { heading: heading.into(), ..Section::default() });
        self
    }

    /// Starts a section that people see only with `--verbose`.
    pub fn detail(&mut self, heading: impl Into<Text>) -> &mut Self {
        self.sections.push(Section { heading: heading.into(), is_detail: true, ..Section::default() });
        self
    }

    /// Starts the section that holds the verdict, or what to do.
    pub fn outcome(&mut self, heading: impl Into<Text>) -> &mut Self {
        self.sections.push(Section { heading: heading.into(), is_outcome: true, ..Section::default() });
        self
    }

    /// Adds a [`Table`], [`Chart`], [`Findings`] or any other block.
    pub fn add(&mut self, block: impl Into<Block>) -> &mut Self {
        match self.sections.last_mut() {
            Some(section) => section.blocks.push(block.into()),
            None => self.sections.push(Section { blocks: vec![block.into()], ..Section::default() }),
        }
        self
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: impl Into<Text>) -> &mut Self {
        self.add(Block::Paragraph(text.into()))
    }

    /// Adds a list.
    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<Text>>) -> &mut Self {
        self.add(Block::List(items.into_iter().map(Into::into).collect()))
    }

    /// Adds lines to copy.
    pub fn code(&mut self, language: &'static str, lines: impl IntoIterator<Item = impl Into<Masked>>) -> &mut Self {
        self.add(Block::Code(language, lines.into_iter().map(Into::into).collect()))
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections.iter().flat_map(|section| &section.blocks)
    }
}

/// Rows under headings. People see nothing of a table with no rows.
#[derive(Debug, Clone)]
pub struct Table {
    /// What TSV calls it.
    pub name: &'static str,
    /// Its columns.
    pub columns: Vec<Column>,
    /// Its rows, a cell for each column.
    pub rows: Vec<Vec<Text>>,
    /// How many rows people see without `--verbose`.
    pub top: usize,
}

/// A column of a [`Table`].
#[derive(Debug, Clone)]
pub struct Column {
    /// Its heading.
    pub heading: Masked,
    /// Whether it is aligned right and never wrapped.
    pub is_number: bool,
    /// Whether a page offers its values as a filter. They are its strong pieces or, if it has none, its cells.
    pub is_choice: bool,
}

impl Column {
    /// The value in a column of choices that every choice keeps.
    pub const ALL: &'static str = "all";

    /// A column of numbers.
    pub fn number(heading: impl Into<Masked>) -> Self {
        Self { is_number: true, ..Self::text(heading) }
    }

    /// A column of text.
    pub fn text(heading: impl Into<Masked>) -> Self {
        Self { heading: heading.into(), is_number: false, is_choice: false }
    }

    /// A column of text with few values.
    pub fn choice(heading: impl Into<Masked>) -> Self {
        Self { is_choice: true, ..Self::text(heading) }
    }
}

impl Table {
    /// A table with no rows yet.
    pub fn new(name: &'static str, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { name, columns: columns.into_iter().collect(), rows: Vec::new(), top: usize::MAX }
    }

    /// The same table with these rows added. Make each with [`row!`](crate::row).
    #[must_use]
    pub fn rows(mut self, rows: impl IntoIterator<Item = Vec<Text>>) -> Self {
        self.rows.extend(rows);
        self
    }

    /// The same table, of which people see this many rows without `--verbose`.
    #[must_use]
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }
}

/// Labelled amounts, drawn as bars.
#[derive(Debug, Clone)]
pub struct Chart {
    /// What TSV calls it.
    pub name: &'static str,
    /// Each bar's label and amount.
    pub bars: Vec<(Masked, u64)>,
}

impl Chart {
    /// The amount of its longest bar, and at least 1.
    pub(crate) fn largest(&self) -> u64 {
        self.bars.iter().map(|(_, amount)| *amount).fold(1, u64::max)
    }

    /// The bar for `amount`, where the largest fills `width` columns.
    pub(crate) fn bar(&self, amount: u64, width: usize) -> String {
        let eighths = (u128::from(amount) * width as u128 * 8).div_ceil(self.largest().into()) as usize;
        "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
    }
}

/// Findings, gravest first.
#[derive(Debug, Clone)]
pub struct Findings {
    /// All of them.
    pub all: Vec<Finding>,
    /// Without `--verbose`: how many are shown, in two lines each. `None` shows all, with reason and snippets.
    pub brief: Option<usize>,
}

/// The part of `items` that people see, and how many are left out.
pub(crate) fn shown<T>(items: &[T], top: usize, verbose: bool) -> (&[T], usize) {
    let length = if verbose { items.len() } else { top.min(items.len()) };
    (&items[..length], items.len() - length)
}

/// How much evidence of a finding people see without `--verbose`.
pub(crate) const TOP_EVIDENCE: usize = 5;

impl From<Table> for Block {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl From<Chart> for Block {
    fn from(chart: Chart) -> Self {
        Self::Chart(chart)
    }
}

impl From<Findings> for Block {
    fn from(findings: Findings) -> Self {
        Self::Findings(findings)
    }
}
