//! The corpus, and the directory of results, which has one for each configuration.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::query::corpus::{Answer, Answers, Label};
use crate::text::csv_input::{CsvFile, CsvRow};
use crate::text::csv_output;

const RESULTS_FILE: &str = "results.csv";
const RESULT_COLUMNS: [&str; 6] = ["type", "benchmark", "program", "expected", "result", "correct"];
const ERRORS_FILE: &str = "errors.txt";

pub struct ProgramPair {
    pub label: Label,
    pub sources: [PathBuf; 2],
    pub function: Option<String>,
}

pub fn read_pairs(path: &Path) -> Result<Vec<ProgramPair>> {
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
        Ok(ProgramPair { label: read_label(&row)?, sources: [source("old")?, source("new")?], function })
    };
    let pairs: Vec<ProgramPair> = csv.rows().map(pair).collect::<Result<_>>()?;
    if pairs.is_empty() {
        bail!("{} has a header and no pairs", path.display());
    }
    Ok(pairs)
}

pub fn read_results(directory: &Path) -> Result<Answers> {
    let mut results = Answers::new();
    for entry in fs::read_dir(directory).with_context(|| format!("cannot read {}", directory.display()))? {
        let entry = entry?;
        let file = entry.path().join(RESULTS_FILE);
        if file.exists() {
            let verdict = |row: CsvRow| {
                Ok((
                    read_label(&row)?,
                    read_answer(&row, "result", &[Answer::Eq, Answer::Neq, Answer::Error])?,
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

fn read_answer(row: &CsvRow, column: &str, choices: &[Answer]) -> Result<Answer> {
    let cell = row.text(column)?;
    let found = choices.iter().copied().find(|answer| answer.as_str().eq_ignore_ascii_case(cell));
    found.ok_or_else(|| row.error(column, &format!("expected Eq or Neq, found \"{cell}\"")))
}

fn read_label(row: &CsvRow) -> Result<Label> {
    Ok(Label {
        kind: row.optional("type").to_owned(),
        benchmark: row.text("benchmark")?.to_owned(),
        program: row.text("program")?.to_owned(),
        expected: read_answer(row, "expected", &[Answer::Eq, Answer::Neq])?,
    })
}

pub fn write_results(directory: &Path, verdicts: &[(Label, Answer)]) -> Result<()> {
    let mut text = csv_output::line(RESULT_COLUMNS, b';')?;
    for (Label { kind, benchmark, program, expected }, result) in verdicts {
        let correct = if expected == result { "True" } else { "False" };
        text.extend(csv_output::line(
            [kind, benchmark, program, expected.as_str(), result.as_str(), correct],
            b';',
        )?);
    }
    replace(&directory.join(RESULTS_FILE), &text)
}

/// Returns the file's path. The errors of an earlier run don't stay in it.
pub fn write_errors(directory: &Path, errors: &[String]) -> Result<PathBuf> {
    let file = directory.join(ERRORS_FILE);
    if !errors.is_empty() || file.exists() {
        replace(&file, errors.concat().as_bytes())?;
    }
    Ok(file)
}

/// Writes a file of results whole or not at all.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_extension("partial");
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A configuration's text, made safe for a directory: `-O2 -g` is `O2_g`.
pub fn configuration_name(text: &str) -> String {
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').map(|word| word.trim_matches('-'));
    let name: String =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").chars().take(200).collect();
    if name.is_empty() { "default".to_owned() } else { name }
}
