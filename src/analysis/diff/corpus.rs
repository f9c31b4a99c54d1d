//! A labelled corpus of old and new programs, and the verdicts on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::logs::csv_input::{CsvFile, CsvRow};

pub const RESULTS_FILE: &str = "results.csv";
pub const RESULT_COLUMNS: [&str; 6] = ["type", "benchmark", "program", "expected", "result", "correct"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Eq,
    Neq,
    Error,
}

impl Answer {
    pub fn as_str(self) -> &'static str {
        ["Eq", "Neq", "Error"][self as usize]
    }

    fn read(row: &CsvRow, column: &str, choices: &[Self]) -> Result<Self> {
        let cell = row.text(column)?;
        let found = choices.iter().copied().find(|answer| answer.as_str().eq_ignore_ascii_case(cell));
        found.ok_or_else(|| row.error(column, &format!("expected Eq or Neq, found \"{cell}\"")))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub kind: String,
    pub benchmark: String,
    pub program: String,
    pub expected: Answer,
}

impl Label {
    fn read(row: &CsvRow) -> Result<Self> {
        Ok(Self {
            kind: row.optional("type").to_owned(),
            benchmark: row.text("benchmark")?.to_owned(),
            program: row.text("program")?.to_owned(),
            expected: Answer::read(row, "expected", &[Answer::Eq, Answer::Neq])?,
        })
    }
}

pub struct Pair {
    pub label: Label,
    pub sources: [PathBuf; 2],
    pub function: Option<String>,
}

pub fn read_pairs(path: &Path) -> Result<Vec<Pair>> {
    let csv = CsvFile::read(path, &["benchmark", "program", "expected", "old", "new"])?;
    let directory = std::path::absolute(path)?.with_file_name("");
    let pair = |row: CsvRow| {
        let source = |column| {
            let cell = row.text(column)?;
            let found = [cell.to_owned(), cell.replace('\\', "/")]
                .into_iter()
                .map(|name| directory.join(name))
                .find(|source| source.is_file());
            // A missing file is one more pair that doesn't compile.
            anyhow::Ok(found.unwrap_or_else(|| directory.join(cell)))
        };
        let function = Some(row.optional("function").to_owned()).filter(|name| !name.is_empty());
        Ok(Pair { label: Label::read(&row)?, sources: [source("old")?, source("new")?], function })
    };
    let pairs: Vec<Pair> = csv.rows().map(pair).collect::<Result<_>>()?;
    if pairs.is_empty() {
        bail!("{} has a header and no pairs", path.display());
    }
    Ok(pairs)
}

/// By configuration, in the corpus's order.
pub type Results = BTreeMap<String, Vec<(Label, Answer)>>;

pub fn read_results(directory: &Path) -> Result<Results> {
    let mut results = Results::new();
    for entry in fs::read_dir(directory).with_context(|| format!("cannot read {}", directory.display()))? {
        let entry = entry?;
        let file = entry.path().join(RESULTS_FILE);
        if file.exists() {
            let verdict = |row: CsvRow| {
                Ok((
                    Label::read(&row)?,
                    Answer::read(&row, "result", &[Answer::Eq, Answer::Neq, Answer::Error])?,
                ))
            };
            let verdicts =
                CsvFile::read(&file, &RESULT_COLUMNS[1..5])?.rows().map(verdict).collect::<Result<_>>()?;
            results.insert(entry.file_name().to_string_lossy().into_owned(), verdicts);
        }
    }
    if results.is_empty() {
        bail!("no results in {0}: make some with `passtat pairs PAIRS.csv -o {0}`", directory.display());
    }
    Ok(results)
}

/// A configuration's text, made safe for a directory: `-O2 -g` is `O2_g`.
pub fn configuration_name(text: &str) -> String {
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').map(|word| word.trim_matches('-'));
    let name: String =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").chars().take(200).collect();
    if name.is_empty() { "default".to_owned() } else { name }
}
