//! `passtat explain`.

use anyhow::Result;

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings};
use crate::advice::causes::Evidence;
use crate::advice::commands::Commands;
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::recording::ModuleLog;
use crate::model::steps::StepLog;
use crate::model::symbols;
use crate::query::time::rankings::Rankings;
use crate::query::time::steps::Load;
use crate::query::time::totals::Times;
use crate::record::commands;
use crate::render::views::explain::Explanation;
use crate::render::views::explain_advice::NextStep;
use crate::toolchain::quoted;

/// Say in sentences why it was slow, and what to try
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  passtat explain\n  passtat explain slow --function parse")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let filter = arguments.scope.filter(&arguments.places.paths(), None);
    // One function is judged against the others.
    let mut times = Times::new(&Filter { function: None, ..filter.clone() }, false);
    let (mut evidence, mut chosen) = (Evidence::default(), ActiveFilter::new(&filter));
    let mut warnings = Warnings::default();
    let add = |times: &mut Times, entry: &ModuleLog| {
        times.add(entry);
        evidence.add(entry, &mut chosen);
    };
    let mut commands = Commands::new(commands::look_up);
    let add_step = |times: &mut Times, entry: &StepLog| {
        times.add_step(entry);
        commands.add(entry);
    };
    let places = arguments.places.paths();
    let mut recording = input::read_with_steps(&places, &mut warnings, &mut times, add, add_step)?;
    if let Some(wanted) = &filter.function {
        recording.unfinished.retain(|compile| {
            compile.symbol.as_ref().is_some_and(|symbol| symbols::is_called(symbol, wanted))
        });
    }
    if recording.unfinished.is_empty() {
        // A compile with no passes has a file too.
        if filter.function.is_some() { chosen.check() } else { times.chosen.check() }?;
    }
    times.finish();
    let rankings = Rankings::of(&mut times);
    let here = std::env::current_dir().unwrap_or_default();
    let explanation = Explanation {
        recording: &recording,
        times: &times,
        rankings: &rankings,
        commands: &commands,
        next_step: NextStep {
            quoted: |word| quoted(word),
            here: &here.to_string_lossy(),
            is_for_a_page: arguments.output.format() == FormatName::Html,
        },
    };
    let mut findings = evidence.findings(&chosen, &times, &rankings, Load::of(&recording.runs, &times.steps));
    findings.retain(|finding| recording.unfinished.is_empty() || !finding.may_be_an_unfinished_compile());
    arguments.output.print_with(explanation.document(&findings), &mut warnings)
}
