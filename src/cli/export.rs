//! `passtat export`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::graph;
use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::export::store::Store;
use crate::export::{Export, id_text};
use crate::model::filter::Filter;
use crate::model::read::recording::{ModuleLog, Recording};
use crate::model::read::steps::Extent;
use crate::model::runs::RecordedRun;
use crate::model::token::token;
use crate::query::graph::jobs::Graph;
use crate::query::sizes::Sizes;
use crate::render::document::{Unit, Value};
use crate::render::units::counted;
use crate::render::views::graph::Question;

/// Write logs, steps and outputs' sizes as Parquet tables, for DuckDB or Spark
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat export passtat-out -o fleet --label commit=$(git rev-parse HEAD)
  duckdb -c \"SELECT name, sum(time_ns) FROM 'fleet/pass/*.parquet' GROUP BY name\"")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// The directory of the tables. What it already holds is skipped
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Add a column to every table
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    let is_plain = key.starts_with(|c: char| c.is_ascii_lowercase())
        && key.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    is_plain
        .then(|| (key.to_owned(), value.to_owned()))
        .ok_or("a key is lower-case letters, digits and _, and starts with a letter")
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let store = Store::open(&arguments.output)?;
    let (known, known_steps, known_runs) = (store.keys("module")?, store.keys("step")?, store.keys("run")?);
    let mut known_outputs = store.keys("output")?;
    let mut export = Export::start(store, arguments.label.clone())?;
    let (mut written, mut new) = (Ok(()), 0);
    let mut warnings = Warnings::default();
    let mut recording = Recording::find(&arguments.places.paths())?;
    let add_log = |entry: &ModuleLog| {
        if written.is_ok() && !known.contains(&token(entry.log.module.id.to_string().as_bytes())) {
            written = export.add(entry);
            new += 1;
        }
    };
    input::with_progress(|progress| recording.read(progress, add_log));
    let (key, mut new_steps, mut new_runs) = (|id: &[u8]| token(id_text(id).as_bytes()), 0, 0);
    recording.read_steps(Extent::Whole, |entry| {
        if written.is_ok() && !known_steps.contains(&key(&entry.id())) {
            written = export.add_step(entry);
            new_steps += 1;
        }
    });
    let mut new_outputs = 0;
    recording.read_outputs_of_each_directory(|file| {
        if written.is_ok() && known_outputs.insert(key(file.output.id.as_bytes())) {
            written = export.add_output(file);
            new_outputs += 1;
        }
    });
    // A run that has not ended would keep its blank row for good.
    let mut last_runs = BTreeMap::new();
    for run in recording.runs.iter().filter(|run| run.status.is_some() && !known_runs.contains(&key(&run.id)))
    {
        written = written.and_then(|()| export.add_run(run));
        new_runs += 1;
        last_runs.extend((run.is_exact && !run.is_carried()).then_some((run.path.parent(), run)));
    }
    for run in last_runs.into_values() {
        written = written.and_then(|()| add_graph(run, &mut export));
    }
    warnings.extend(recording.all_warnings());
    recording.require_something()?;
    input::warn_of_unfinished(&recording, &mut warnings);
    let finished = written
        .and_then(|()| if new + new_steps + new_runs + new_outputs > 0 { export.finish() } else { Ok(0) });
    let overflows = finished.with_context(|| format!("cannot write to {}", arguments.output.display()))?;
    if overflows > 0 {
        warn(&format!(
            "{} did not fit a signed 64-bit column, and became null",
            counted(overflows, "figure")
        ));
    }
    let steps =
        if recording.steps > 0 { format!(" and {}", counted(new_steps, "step")) } else { String::new() };
    let outputs = match new_outputs {
        0 => String::new(),
        new => format!(", with the sizes of {},", counted(new, "output")),
    };
    let old_steps = match recording.steps - new_steps {
        0 => String::new(),
        old => format!(", with {}", counted(old, "step")),
    };
    tell(&format!(
        "exported {}{steps}{outputs} to {}; {} were already there{old_steps}",
        counted(new, "log"),
        arguments.output.display(),
        recording.modules - new
    ));
    Ok(())
}

/// Of the recording in the run's directory.
fn add_graph(run: &RecordedRun, export: &mut Export) -> Result<()> {
    let directory = run.path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let whole = Filter::default();
    let build = input::load(&[directory.to_owned()], &whole, graph::detail(&Question::ALL))?;
    let Some(graph) = Graph::of(&build) else { return Ok(()) };
    for table in graph::tables(&build, &graph, &Sizes::of(&build, &whole), &Question::ALL, &whole, usize::MAX)
    {
        let columns =
            Vec::from_iter(table.for_programs().map(|column| (&*column.key, column.unit == Unit::Text)));
        export.add_table(
            table.key,
            run,
            &columns,
            table.records().map(|row| row.iter().map(Value::json).collect()),
        )?;
    }
    Ok(())
}
