//! What a command has to say, in no format yet.

use serde_json::{Map, Value as Json};

use super::units;
pub use super::value::Value;
use super::value::Values;
use crate::model::costs::{Sum, Time};
use crate::model::names::{Id, Names};
use crate::query::Outcome;

/// How people are shown a column. Programs get the raw figures.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Unit {
    Text,
    Count,
    Signed,
    Number,
    /// Nanoseconds.
    Time,
    Bytes,
    /// From 0 to 1.
    Share,
    /// A share with its sign.
    Change,
    /// Drawn to the scale of the column's largest figure.
    Bar,
}

impl Unit {
    pub fn show(self, value: &Value) -> String {
        let whole = match value {
            Value::Empty => return String::new(),
            Value::Text(text) => return super::visible(text),
            Value::Formatted(text, _) => return super::visible(text),
            Value::Flag(flag) => return if *flag { "yes" } else { "no" }.to_owned(),
            Value::Rough(figure) => return format!("~{}", self.show(&Value::Whole(*figure))),
            Value::Whole(figure) => *figure,
            Value::Real(figure) => figure.round() as Sum,
        };
        let real = value.figure().unwrap_or_default();
        match self {
            Self::Text => whole.to_string(),
            Self::Count | Self::Bar => units::count(whole),
            Self::Signed => units::signed(whole),
            Self::Number => units::number(real),
            Self::Time => units::fine_time(real),
            Self::Bytes => units::bytes(real),
            Self::Share => units::percent(real),
            Self::Change => format!("{}{}", if real > 0.0 { "+" } else { "" }, units::percent(real)),
        }
    }
}

pub struct Column {
    /// The name in CSV and JSON. Empty for a column that only people get.
    pub key: String,
    /// Empty for a column that only programs get.
    pub title: &'static str,
    pub unit: Unit,
    pub values: Values,
    pub total: Value,
}

impl Column {
    /// The cells as people see them, with bars of at most `bar_width` characters.
    pub fn cells(&self, bar_width: usize) -> Vec<String> {
        if self.unit != Unit::Bar {
            return self.values.iter().map(|value| self.unit.show(&value)).collect();
        }
        let sizes = || self.values.iter().map(|value| value.figure().unwrap_or(0.0).abs());
        let largest = sizes().fold(f64::MIN_POSITIVE, f64::max);
        let bar = |size: f64| {
            let eighths = (size / largest * (bar_width * 8) as f64).ceil() as usize;
            "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
        };
        sizes().map(bar).collect()
    }
}

pub struct Table {
    /// The name in JSON. Empty for a table that only people get.
    pub key: &'static str,
    /// Empty for a table that only programs get.
    pub title: String,
    pub columns: Vec<Column>,
    pub rows: usize,
    /// The rows past `--top`.
    pub omitted: usize,
    /// What its rows are sorted by. Empty if they have an order of their own.
    pub order: &'static str,
    pub notes: Vec<String>,
    /// The rows that a page marks as regressions.
    pub worse: Vec<usize>,
}

impl Table {
    /// Starts a table of the first `top` rows.
    pub fn of<'a, R>(
        key: &'static str,
        title: impl Into<String>,
        rows: &'a [R],
        top: usize,
    ) -> Builder<'a, R> {
        let shown = rows.len().min(top);
        let (title, omitted) = (title.into(), rows.len() - shown);
        Builder {
            rows,
            table: Self {
                key,
                title,
                columns: Vec::new(),
                rows: shown,
                omitted,
                order: "",
                notes: Vec::new(),
                worse: Vec::new(),
            },
        }
    }

    fn add_column(&mut self, key: &str, title: &'static str, unit: Unit, values: Values) {
        self.columns.push(Column { key: key.to_owned(), title, unit, values, total: Value::Empty });
    }

    pub fn for_people(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.title.is_empty())
    }

    pub fn for_programs(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.key.is_empty())
    }

    /// Each row's values, in the order of `for_programs`.
    pub fn records(&self) -> impl Iterator<Item = Vec<Value>> {
        let mut columns = Vec::from_iter(self.for_programs().map(|column| column.values.iter()));
        (0..self.rows).map(move |_| columns.iter_mut().filter_map(Iterator::next).collect())
    }

    /// Programs still get the empty list.
    pub fn hidden_if_empty(mut self) -> Self {
        if self.rows == 0 {
            self.title.clear();
        }
        self
    }

    pub fn has_total(&self) -> bool {
        self.for_people().any(|column| column.total != Value::Empty)
    }

    /// The line that closes the table, with a label in its first column.
    pub fn total_cells(&self) -> Vec<String> {
        let mut cells: Vec<String> =
            self.for_people().map(|column| column.unit.show(&column.total)).collect();
        cells.iter_mut().take(1).filter(|cell| cell.is_empty()).for_each(|cell| *cell = "total".to_owned());
        cells
    }

    pub fn heading(&self) -> String {
        let mut heading = self.title.clone();
        if self.omitted > 0 {
            heading += &format!(" ({} of {})", self.rows, units::count((self.rows + self.omitted) as Sum));
        }
        heading
    }

    /// What follows its heading.
    pub fn sorting(&self) -> String {
        if self.order.is_empty() || self.rows + self.omitted < 2 {
            String::new()
        } else {
            format!(" by {}", self.order)
        }
    }
}

pub struct Builder<'a, R> {
    rows: &'a [R],
    table: Table,
}

impl<'a, R> Builder<'a, R> {
    pub fn column<V: Into<Value>>(
        mut self,
        key: &str,
        title: &'static str,
        unit: Unit,
        value: impl Fn(&'a R) -> V,
    ) -> Self {
        let values = self.rows[..self.table.rows].iter().map(|row| value(row).into()).collect();
        self.table.add_column(key, title, unit, values);
        self
    }

    pub fn sorted_by(mut self, order: &'static str) -> Self {
        self.table.order = order;
        self
    }

    pub fn text<V: Into<Value>>(self, key: &str, title: &'static str, value: impl Fn(&'a R) -> V) -> Self {
        self.column(key, title, Unit::Text, value)
    }

    /// A column that only programs get.
    pub fn data<V: Into<Value>>(self, key: &str, value: impl Fn(&'a R) -> V) -> Self {
        self.column(key, "", Unit::Text, value)
    }

    /// As `data`, for texts that are among `names`.
    pub fn names(mut self, key: &str, names: &Names, id: impl Fn(&'a R) -> Id) -> Self {
        let values = Values::of_names(names, self.rows[..self.table.rows].iter().map(id));
        self.table.add_column(key, "", Unit::Text, values);
        self
    }

    /// A column with the total of all rows, shown or not.
    pub fn summed(self, key: &str, title: &'static str, unit: Unit, value: impl Fn(&'a R) -> Sum) -> Self {
        let total: Sum = self.rows.iter().map(&value).sum();
        self.column(key, title, unit, value).total(total)
    }

    /// People get the processor time. Programs get the wall time as `key`, and the processor time
    /// under that name with `cpu_` before its `time_ns`.
    pub fn time<T: Into<Option<Time>>>(
        self,
        key: &str,
        title: &'static str,
        time: impl Fn(&'a R) -> T,
    ) -> Self {
        let cpu = |row| time(row).into().map(|time| time.cpu);
        self.data(key, |row| time(row).into().map(|time| time.wall)).data(&cpu_key(key), cpu).column(
            "",
            title,
            Unit::Time,
            cpu,
        )
    }

    /// Marks some figures of the last column as rough.
    pub fn rough_if(mut self, is_rough: impl Fn(&'a R) -> bool) -> Self {
        let values = &mut self.table.columns.last_mut().expect("a column comes first").values;
        let marked = values.iter().zip(self.rows).map(|(value, row)| match value {
            Value::Whole(figure) if is_rough(row) => Value::Rough(figure),
            value => value,
        });
        *values = marked.collect();
        self
    }

    pub fn worse_if(mut self, is_worse: impl Fn(&'a R) -> bool) -> Self {
        self.table.worse = (0..self.table.rows).filter(|&row| is_worse(&self.rows[row])).collect();
        self
    }

    pub fn bar<V: Into<Value>>(self, value: impl Fn(&'a R) -> V) -> Self {
        self.column("", " ", Unit::Bar, value)
    }

    /// Gives the last column a total.
    pub fn total(mut self, total: impl Into<Value>) -> Self {
        self.table.columns.last_mut().expect("a column comes first").total = total.into();
        self
    }

    /// Keeps the last column from people, unless it has something to tell.
    pub fn shown_if(mut self, is_telling: bool) -> Self {
        if !is_telling {
            self.table.columns.last_mut().expect("a column comes first").title = "";
        }
        self
    }

    /// For rows that end in one which adds up all those past the top. `count` is how many there were.
    pub fn out_of(mut self, count: usize) -> Self {
        self.table.omitted = count - self.table.rows;
        self
    }

    pub fn when(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.table.notes.push(note.into());
        self
    }

    pub fn done(self) -> Table {
        self.table
    }
}

fn cpu_key(key: &str) -> String {
    key.replace("time_ns", "cpu_time_ns")
}

/// A part of a compile's time.
#[derive(Clone, Copy, Debug)]
pub enum Segment {
    FrontEnd,
    Optimizer,
    BackEnd,
    Linking,
    Rest,
}

impl Segment {
    pub fn name(self) -> &'static str {
        ["front end", "optimizer", "back end", "linking", "the rest"][self as usize]
    }
}

/// A finding.
pub struct Card {
    /// From 1.
    pub rank: usize,
    pub title: String,
    pub figure: String,
    pub place: Option<String>,
    /// What to do.
    pub next: String,
    /// Paragraphs, which end in what to do too.
    pub detail: Vec<String>,
}

impl Card {
    pub fn heading(&self) -> String {
        let place = self.place.as_ref().map_or(String::new(), |place| {
            format!(" ({})", place.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(place))
        });
        format!("{}. {}{place}: {}", self.rank, self.title, self.figure)
    }

    /// For a format that can't fold the detail away.
    pub fn paragraphs(&self) -> Vec<String> {
        if self.detail.is_empty() { vec![format!("Next: {}.", self.next)] } else { self.detail.clone() }
    }
}

pub enum Block {
    /// The shares of a whole.
    Bar(Vec<(Segment, f64)>),
    Card(Card),
    Heading(String),
    Paragraph(String),
    Table(Table),
    /// A line to copy, which is never wrapped.
    Command(String),
    /// SVG, which only a page shows.
    Image(String),
}

#[derive(Default)]
pub struct Document {
    pub title: String,
    /// What it was made from, for someone who is sent a page.
    pub source: Option<String>,
    /// What a filter left out.
    pub narrowing: Option<String>,
    pub blocks: Vec<Block>,
    /// What the paragraphs say, for JSON.
    pub facts: Map<String, Json>,
    /// The key of the table that CSV holds, if that is not the first.
    pub csv_table: Option<&'static str>,
    /// For the charts of an HTML page.
    pub charts: Map<String, Json>,
    /// JSON, from which a page makes its views.
    pub sheets: Option<String>,
    /// What a page leads with, and whether that is good news.
    pub lead: Option<(Option<Outcome>, String)>,
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    /// Of several verdicts the page leads with the worst, and of equal ones with the first.
    pub fn judge(&mut self, outcome: Outcome, text: impl Into<String>) {
        if self.lead.as_ref().is_none_or(|known| known.0 < Some(outcome)) {
            self.lead = Some((Some(outcome), text.into()));
        }
    }

    pub fn add(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    pub fn fact(&mut self, key: &str, value: impl Into<Value>) {
        self.facts.insert(key.to_owned(), value.into().json());
    }

    /// Both clocks, named as by `Builder::time`.
    pub fn time_fact(&mut self, key: &str, time: Time) {
        self.fact(key, time.wall);
        self.fact(&cpu_key(key), time.cpu);
    }

    /// Makes warnings a part of the result, ahead of it or after it.
    pub fn warn(&mut self, warnings: &[String], is_ahead: bool) {
        self.facts.insert("warnings".to_owned(), warnings.into());
        let at = if is_ahead { 0 } else { self.blocks.len() };
        self.blocks
            .splice(at..at, warnings.iter().map(|warning| Block::Paragraph(format!("Warning: {warning}"))));
    }

    pub fn keep_tables(&mut self, keys: &[&str]) {
        self.blocks.retain(|block| !matches!(block, Block::Table(table) if !keys.contains(&table.key)));
    }

    /// The blocks, less the tables that only programs get.
    pub fn for_people(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !matches!(block, Block::Table(table) if table.title.is_empty()))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None })
    }
}
