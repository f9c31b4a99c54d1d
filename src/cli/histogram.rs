//! `passtat histogram`.

use anyhow::{Result, bail};
use passtat::format::{At, Statistic};

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::names::miss;
use crate::model::opcodes::known_opcode;
use crate::model::read::recording::{Recording, how_to_record};
use crate::model::snapshots::Snapshots;
use crate::query::machine::MachineQuery;
use crate::query::sizes::Sizes;
use crate::render::document::Document;
use crate::render::units::counted;
use crate::render::views::histogram::{self, Histograms};
use crate::render::views::machine;
use crate::render::views::provenance;

const ROWS: usize = 20;
const ORIGINS_FOR_EACH_OPCODE: usize = 3;

/// Show what the IR is made of
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat histogram                       opcodes before and after optimization
  passtat histogram --at after --function main
  passtat histogram --pass SROA           what one pass changed
  passtat histogram --opcode load         which passes added or removed loads
  passtat histogram --by type --pass slp-vectorizer    needs PASSTAT_COLLECT=+types
  passtat histogram --at machine --by function         needs PASSTAT_COLLECT=+machine
  passtat histogram --inlined             needs PASSTAT_COLLECT=+origins and -gline-tables-only
  passtat histogram --inlined --by line   the lines of yours that pulled library code in")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// One end of the pipeline, in more detail [default: both, side by side]
    #[arg(long, value_enum)]
    at: Option<PipelineEnd>,
    /// The changes that this pass made
    #[arg(long, value_name = "P", conflicts_with_all = ["at", "origins", "inlined", "snapshots"])]
    pass: Option<String>,
    /// The passes that added or removed this opcode; with another view, only this opcode
    #[arg(long, value_name = "NAME", conflicts_with = "inlined")]
    opcode: Option<String>,
    /// Every function or file; opcodes by type, or calls by intrinsic; with --inlined, the lines that pulled library code in
    #[arg(long, value_enum, conflicts_with_all = ["origins", "hoisting", "snapshots"])]
    by: Option<By>,
    /// The source functions that each opcode came from
    #[arg(long, group = "view")]
    origins: bool,
    /// The inlined functions and templates that cost the most
    #[arg(long, group = "view")]
    inlined: bool,
    /// What passes moved up or out of loops
    #[arg(long, group = "view", conflicts_with = "at")]
    hoisting: bool,
    /// The histograms of passtat-snapshot, in order
    #[arg(long, group = "view", conflicts_with = "at")]
    snapshots: bool,
    /// Rows to show (with --origins, for each opcode), or 0 for all
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PipelineEnd {
    Before,
    After,
    Machine,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum By {
    Function,
    File,
    Line,
    Type,
    Intrinsic,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { places, pass, by, top, scope, output, .. } = arguments;
    let at = match arguments.at {
        Some(PipelineEnd::Machine) => return machine_instructions(arguments),
        Some(PipelineEnd::Before) => Some(At::Before),
        Some(PipelineEnd::After) => Some(At::After),
        None => None,
    };
    match (by, arguments.inlined) {
        (Some(By::Line), false) => bail!("--by line goes with --inlined"),
        (Some(By::Line), true) if at == Some(At::Before) => {
            bail!("--by line is only recorded after optimization: leave out --at before")
        }
        (Some(By::Line), true) => {}
        (Some(_), true) => bail!("--inlined goes with --by line, or with no --by"),
        (Some(By::Function | By::File), _) if pass.is_some() => {
            bail!("--pass goes with --by type or intrinsic, or with no --by")
        }
        (Some(By::Type | By::Intrinsic), _) if arguments.at.is_some() => {
            bail!("this table has both ends: leave out --at")
        }
        (Some(By::Type | By::Intrinsic), _) if pass.is_some() && scope.function.is_some() => {
            bail!(
                "types are recorded for each pass and for each function, but not for one pass on one function"
            )
        }
        _ => {}
    }
    let opcode = arguments.opcode.as_deref();
    opcode.map(known_opcode).transpose()?;
    let filter = scope.filter(pass.clone());
    let mut document = Document::new("passtat histogram");
    let mut warnings = Warnings::default();
    if arguments.snapshots {
        let mut recording = Recording::find(&places.paths())?;
        let snapshots = Snapshots::load(&mut recording, &filter);
        warnings.extend(recording.all_warnings());
        document.add(histogram::snapshots(&snapshots?, opcode, output.top(*top, usize::MAX)));
        return output.print_with(document, &mut warnings);
    }

    let wants_origins = arguments.origins || arguments.inlined;
    let (by_function, origins) = (*by == Some(By::Function), wants_origins.then(|| at.unwrap_or(At::After)));
    let opcodes_by_type = matches!(by, Some(By::Type | By::Intrinsic));
    let detail = Detail {
        opcodes: true,
        opcodes_by_type,
        opcodes_of_functions: by_function,
        origins,
        ..Detail::default()
    };
    let build = input::load_some(places, &filter, detail, &mut warnings)?;
    input::warn_of_unfinished(&build.recording, &mut warnings);
    input::warn_of_merged(&build, &mut warnings);
    let needed = [
        (Statistic::Origins, wants_origins),
        (Statistic::Hoisting, arguments.hoisting),
        (Statistic::Opcodes, !wants_origins && !arguments.hoisting),
        (Statistic::Functions, by_function || scope.function.is_some()),
        (Statistic::Passes, pass.is_some()),
        (Statistic::Types, opcodes_by_type),
    ];
    for (statistic, _) in needed.into_iter().filter(|&(_, is_needed)| is_needed) {
        input::require(&build.recording, statistic, &mut warnings)?;
    }
    build.check_filter()?;

    let is_for_people = !matches!(output.format(), FormatName::Csv | FormatName::Json);
    let lists_functions = by_function && is_for_people && opcode.is_none() && scope.function.is_none();
    let is_long = arguments.inlined || arguments.hoisting || lists_functions || opcodes_by_type;
    let rows = output.top(*top, if is_long { ROWS } else { usize::MAX });
    provenance::add(&build, &filter, &mut document);
    let histograms = Histograms { build: &build, at, opcode, top: rows };
    match (by, pass, opcode) {
        (Some(By::Line), ..) => document.add(histograms.sites()),
        (Some(By::Type), ..) => document.add(histograms.types()),
        (Some(By::Intrinsic), ..) => document.add(histograms.intrinsics()),
        _ if lists_functions => document.add(histograms.functions()),
        _ if arguments.inlined => document.add(histograms.inlined()),
        _ if arguments.origins => {
            document
                .add(histograms.origins(
                    output.top(*top, if opcode.is_some() { ROWS } else { ORIGINS_FOR_EACH_OPCODE }),
                ));
        }
        _ if arguments.hoisting => {
            histograms.hoisting().into_iter().for_each(|table| document.add(table));
            document.csv_table = Some("hoisting");
        }
        (Some(by), ..) => document.add(histograms.each(*by == By::Function)),
        (_, Some(pass), _) => document.add(histograms.changes(pass)),
        (_, _, Some(opcode)) if at.is_none() => document.add(histograms.changers(opcode)),
        _ => document.add(histograms.opcodes()),
    }
    output.print_with(document, &mut warnings)
}

/// These are in the products, which a build by gcc has too.
fn machine_instructions(arguments: &Arguments) -> Result<()> {
    let Arguments { places, by, opcode, top, scope, output, .. } = arguments;
    if arguments.origins || arguments.inlined || !matches!(by, None | Some(By::Function | By::File)) {
        bail!("--at machine goes with --by function or file, or with no other view");
    }
    let detail = Detail { products: true, machine: true, histories: true, ..Detail::default() };
    let mut warnings = Warnings::default();
    let build = input::load_some(places, &Filter::default(), detail, &mut warnings)?;
    let (lacking, advice) = (build.products.not_disassembled(), how_to_record(Statistic::Machine));
    if build.products.all.is_empty() {
        bail!(
            "there is no machine code here: `passtat run` notes the objects and programs of a build, once its links succeed"
        );
    } else if lacking == build.products.all.len() {
        bail!("no output's machine instructions are here: under `passtat run`, {advice}");
    } else if lacking > 0 {
        warnings.extend([format!(
            "left out {} with no machine instructions: {advice}",
            counted(lacking, "output")
        )]);
    }
    let filter = build.recording.resolve(&scope.filter(None));
    let (sizes, opcode) = (&Sizes::of(&build, &filter), opcode.as_deref());
    sizes.check_filter()?;
    let query = MachineQuery { sizes, opcode };
    if let Some(wanted) = opcode.filter(|_| query.mnemonics().is_empty()) {
        let known = MachineQuery { sizes, opcode: None }.mnemonics();
        return Err(miss("opcode", wanted, known.into_iter().map(|row| row.0)));
    }
    let is_for_programs = matches!(output.format(), FormatName::Csv | FormatName::Json);
    let (in_full, rows) =
        (is_for_programs || opcode.is_some() || scope.function.is_some(), output.top(*top, ROWS));
    let mut document = Document::new("passtat histogram");
    provenance::add(&build, &scope.filter(None), &mut document);
    document.add(match by {
        Some(by) => machine::owners(&query, *by == By::Function, in_full, rows),
        None => machine::mnemonics(&query, rows),
    });
    output.print_with(document, &mut warnings)
}
