//! `passtat explain`.

use anyhow::Result;

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings};
use crate::advice::findings::findings;
use crate::model::detail::Detail;
use crate::model::filter::{Filter, Selection};
use crate::query::rankings::{Listing, Rankings};
use crate::record::commands;
use crate::render::document::Document;
use crate::render::views::explain::Explanation;
use crate::render::views::explain_advice::NextStep;
use crate::render::views::{provenance, split, unfinished};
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

pub fn for_findings() -> Detail {
    Detail { functions: true, instances: true, histories: true, ..Detail::default() }
}

pub fn execute(Arguments { places, scope, output }: &Arguments) -> Result<()> {
    let (filter, mut warnings) = (scope.filter(None), Warnings::default());
    let detail = Detail { whole_histories: filter.function.is_some(), ..for_findings() };
    // One function is judged against the others.
    let mut build =
        input::load_some(places, &Filter { function: None, ..filter.clone() }, detail, &mut warnings)?;
    if filter.function.is_some() {
        build
            .recording
            .unfinished
            .retain(|compile| compile.symbol.as_ref().is_some_and(|it| filter.has_symbol(it)));
    }
    if build.recording.unfinished.is_empty() {
        build.check_filter()?;
        Selection::of_symbols(&filter).check_among(&build.functions.symbols.names)?;
    }
    let rankings = Rankings::of(&mut build, Listing::default());
    let (mut document, here) =
        (Document::new("passtat explain"), std::env::current_dir().unwrap_or_default());
    document.csv_table = Some("findings");
    provenance::add(rankings.build, &filter, &mut document);
    unfinished::add(&rankings.build.recording.unfinished, &mut document);
    if filter.function.is_none() {
        split::add(rankings.build, &mut document);
    }
    explanation(&rankings, &here.to_string_lossy(), output.format() == FormatName::Html)
        .add(&findings(&rankings, filter.function.as_deref()), &mut document);
    output.print_with(document, &mut warnings)
}

/// `here` is the directory in which a command will be pasted.
pub fn explanation<'a>(rankings: &'a Rankings, here: &'a str, is_for_a_page: bool) -> Explanation<'a> {
    let next_step = NextStep { quoted: |word| quoted(word), here, is_for_a_page };
    Explanation { rankings, look_up: commands::look_up, next_step }
}

/// The first findings, for a screen of `report` or `run`. The build was loaded `for_findings`.
pub fn add_briefly(rankings: &Rankings, document: &mut Document) {
    // A build that compiled nothing has nothing to speed up.
    if !rankings.build.filter.is_partial() && !rankings.files.is_empty() {
        explanation(rankings, "", true).add_briefly(&findings(rankings, None), document);
    }
}
