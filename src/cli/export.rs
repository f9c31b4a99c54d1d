//! `passtat export`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::graph;
use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::experiments::bench::results::{self, SavedBuild};
use crate::export::store::Store;
use crate::export::{Export, id_text};
use crate::model::filter::Filter;
use crate::model::read::recording::{ModuleLog, Recording};
use crate::model::read::steps::Extent;
use crate::model::runs::RecordedRun;
use crate::model::token::{Token, token};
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

/// The labels of a benchmark's builds.
const OF_A_BENCHMARK: [&str; 4] = ["config", "project", "iteration", "corpus_file"];

/// Logs that share their labels.
struct Batch {
    places: Vec<PathBuf>,
    /// The values of `OF_A_BENCHMARK`, for one of its builds.
    labels: Option<[String; 4]>,
}

/// The last has all logs, for those that are of no benchmark.
fn batches(places: Vec<PathBuf>) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    for place in &places {
        for file in &results::files_in(place) {
            let config = file.file_stem().unwrap_or_default().display().to_string();
            for SavedBuild { project, iteration, logs, .. } in results::builds(file)? {
                let Some(logs) = logs.filter(|logs| logs.exists()) else { continue };
                let mut parts = results::files_of_a_corpus(&logs);
                if parts.is_empty() {
                    parts.insert(String::new(), logs);
                }
                for (name, logs) in parts {
                    let labels = Some([config.clone(), project.clone(), iteration.clone(), name]);
                    batches.push(Batch { places: vec![logs], labels });
                }
            }
        }
    }
    batches.push(Batch { places, labels: None });
    Ok(batches)
}

/// Of one kind of thing: the keys of those in the tables, and how many this export met.
#[derive(Default)]
struct Tally {
    known: FxHashSet<Token>,
    met: FxHashSet<Token>,
    new: usize,
    old: usize,
}

impl Tally {
    fn of(store: &Store, table: &str) -> Result<Self> {
        Ok(Self { known: store.keys(table)?, ..Self::default() })
    }

    fn is_new(&mut self, id: &str) -> bool {
        let key = token(id.as_bytes());
        if !self.met.insert(key) {
            return false;
        }
        let is_new = !self.known.contains(&key);
        *(if is_new { &mut self.new } else { &mut self.old }) += 1;
        is_new
    }
}

struct Exporter {
    export: Export,
    logs: Tally,
    steps: Tally,
    runs: Tally,
    outputs: Tally,
}

impl Exporter {
    fn add(&mut self, recording: &mut Recording) -> Result<()> {
        let (Self { export, logs, steps, runs, outputs }, mut written) = (self, Ok(()));
        let add_log = |entry: &ModuleLog| {
            if written.is_ok() && logs.is_new(&entry.log.module.id.to_string()) {
                written = export.add(entry);
            }
        };
        input::with_progress(|progress| recording.read(progress, add_log));
        recording.read_steps(Extent::Whole, |entry| {
            if written.is_ok() && steps.is_new(&id_text(&entry.id())) {
                written = export.add_step(entry);
            }
        });
        recording.read_outputs_of_each_directory(|file| {
            if written.is_ok() && outputs.is_new(&id_text(file.output.id.as_bytes())) {
                written = export.add_output(file);
            }
        });
        written?;
        // A run that has not ended would keep its blank row for good.
        let mut last_runs = BTreeMap::new();
        for run in recording.runs.iter().filter(|run| run.status.is_some() && runs.is_new(&id_text(&run.id)))
        {
            export.add_run(run)?;
            last_runs.extend((run.is_exact && !run.is_carried()).then_some((run.path.parent(), run)));
        }
        last_runs.into_values().try_for_each(|run| add_graph(run, export))
    }
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let (store, batches) = (Store::open(&arguments.output)?, batches(arguments.places.paths())?);
    let mut labels = arguments.label.clone();
    // The user's own label of such a name stands.
    let is_free = |key: &str| arguments.label.iter().all(|label| label.0 != key);
    if batches.iter().any(|batch| batch.labels.is_some()) {
        labels.extend(
            OF_A_BENCHMARK.into_iter().filter(|key| is_free(key)).map(|key| (key.to_owned(), String::new())),
        );
    }
    let [logs, steps, runs, outputs] =
        ["module", "step", "run", "output"].map(|table| Tally::of(&store, table));
    let mut exporter = Exporter {
        logs: logs?,
        steps: steps?,
        runs: runs?,
        outputs: outputs?,
        export: Export::start(store, labels)?,
    };
    let (mut warnings, cannot_write) =
        (Warnings::default(), || format!("cannot write to {}", arguments.output.display()));
    for Batch { places, labels } in batches {
        let values = labels.clone().unwrap_or_default();
        for (key, value) in OF_A_BENCHMARK.into_iter().zip(values).filter(|it| is_free(it.0)) {
            exporter.export.relabel(key, &value);
        }
        let mut recording = Recording::find(&places)?;
        exporter.add(&mut recording).with_context(cannot_write)?;
        if labels.is_none() {
            warnings.extend(recording.all_warnings());
            recording.require_something()?;
            input::warn_of_unfinished(&recording, &mut warnings);
        }
    }
    let Exporter { export, logs, steps, runs, outputs } = exporter;
    let has_news = logs.new + steps.new + runs.new + outputs.new > 0;
    let overflows = if has_news { export.finish().with_context(cannot_write)? } else { 0 };
    if overflows > 0 {
        warn(&format!(
            "{} did not fit a signed 64-bit column, and became null",
            counted(overflows, "figure")
        ));
    }
    let if_any = |count: usize, text: String| if count > 0 { text } else { String::new() };
    tell(&format!(
        "exported {}{}{} to {}; {} were already there{}",
        counted(logs.new, "log"),
        if_any(steps.new + steps.old, format!(" and {}", counted(steps.new, "step"))),
        if_any(outputs.new, format!(", with the sizes of {},", counted(outputs.new, "output"))),
        arguments.output.display(),
        logs.old,
        if_any(steps.old, format!(", with {}", counted(steps.old, "step"))),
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
