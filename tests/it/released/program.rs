//! A program written against the `passtat::format` of d8023c7. It names every public item with its
//! type, so it stops building if one goes or changes.

use passtat::format::names::{self, FileKind};
use passtat::format::*;

/// Each field has this type.
macro_rules! fields {
    ($record:ty { $($field:ident: $type:ty),* }) => {
        let record = <$record>::default();
        $(let _: &$type = &record.$field;)*
        assert_eq!(serde_json::from_str::<$record>("{}").unwrap(), record.clone());
    };
}

#[test]
fn records_keep_their_fields() {
    fields!(Module {
        format: u64, id: Text, directory: Text, llvm: Text, host: Text, phase: Phase, collect: Collect,
        pid: u64, start: u64, process: Option<Text>, run: Option<Text>, crate_name: Option<Text>,
        lines: u64, instructions_before: u64, instructions_after: u64, imported_before: Option<u64>,
        imported_after: Option<u64>, samples: Option<u64>, overhead_ns: u64, time_ns: u64,
        backend_time_ns: Option<u64>, process_time_ns: Option<u64>
    });
    fields!(Pass {
        name: Text, stage: Stage, runs: Option<u64>, changed: Option<u64>, delta: Option<i64>,
        samples: Option<u64>, opcodes: Opcodes<i64>, time_ns: u64
    });
    fields!(Analysis { name: Text, runs: u64, time_ns: u64 });
    fields!(Histogram {
        at: At, label: Option<Text>, function: Option<Text>, blocks: u64, debug_intrinsics: Option<u64>,
        globals: Option<u64>, entry_allocas: Option<u64>, external_functions: Option<u64>,
        internal_functions: Option<u64>, declared_functions: Option<u64>, opcodes: Opcodes<u64>,
        sizes: Opcodes<i64>, saved: Opcodes<i64>, uncosted: Opcodes<u64>
    });
    fields!(Origin {
        at: At, function: Option<Text>, origin: Option<Text>, file: Option<Text>, line: Option<u64>,
        inlined: u64, sites: u64, opcodes: Opcodes<u64>
    });
    fields!(Hoist {
        name: Text, function: Option<Text>, opcodes: Opcodes<u64>
    });
    fields!(Function {
        function: Text, was: Option<Text>, body: Option<Body>, instructions_before: u64,
        instructions_after: u64, samples: Option<u64>, time_ns: u64, backend_time_ns: Option<u64>
    });
    fields!(Hotspot {
        name: Text, stage: Stage, function: Text, order: Option<u64>, runs: Option<u64>,
        instructions_before: u64, instructions_after: u64, delta: Option<i64>, samples: Option<u64>,
        opcodes: Opcodes<i64>, time_ns: u64
    });
    fields!(Fingerprint {
        symbol: Text, kind: SymbolKind, local: bool, hash: Text, uses: Vec<Text>
    });
    fields!(Span {
        name: Text, function: Option<Text>, depth: u64, instructions: Option<u64>, start_ns: u64,
        time_ns: u64
    });
    fields!(Progress {
        format: u64, id: Text, directory: Text, pid: u64, run: Option<Text>, state: State, stage: Stage,
        name: Option<Text>, analysis: Option<Text>, function: Option<Text>, grower: Option<Text>,
        order: Option<u64>, runs: Option<u64>, instructions_before: Option<u64>, instructions: Option<u64>,
        grown: Option<u64>, pass_time_ns: u64, function_time_ns: Option<u64>, time_ns: u64
    });
    fields!(Log {
        source: Text, module: Module, passes: Vec<Pass>, analyses: Vec<Analysis>,
        histograms: Vec<Histogram>, functions: Vec<Function>, hotspots: Vec<Hotspot>, origins: Vec<Origin>,
        hoists: Vec<Hoist>, fingerprints: Vec<Fingerprint>, spans: Vec<Span>
    });
    fields!(Snapshot {
        source: Text, histograms: Vec<Histogram>
    });
}

#[test]
fn words_and_names_keep_their_spelling() {
    let words = [Phase::Compile, Phase::Prelink, Phase::ThinLto, Phase::Lto];
    assert_eq!(words.map(Phase::as_str).join(" "), "compile prelink thinlto lto");
    let words = [Stage::Optimizer, Stage::Backend];
    assert_eq!(words.map(Stage::as_str).join(" "), "optimizer backend");
    let words = [At::Before, At::After, At::Snapshot];
    assert_eq!(words.map(At::as_str).join(" "), "before after snapshot");
    let words = [Body::Imported];
    assert_eq!(words.map(Body::as_str).join(" "), "imported");
    let words = [SymbolKind::Function, SymbolKind::Variable, SymbolKind::Module];
    assert_eq!(words.map(SymbolKind::as_str).join(" "), "function variable module");
    let words = [State::Running, State::Crashed];
    assert_eq!(words.map(State::as_str).join(" "), "running crashed");
    let words = [
        Statistic::Passes,
        Statistic::Opcodes,
        Statistic::Functions,
        Statistic::Backend,
        Statistic::Progress,
        Statistic::Sizes,
        Statistic::Origins,
        Statistic::Hoisting,
        Statistic::Fingerprints,
        Statistic::Timeline,
    ];
    assert_eq!(
        words.map(Statistic::as_str).join(" "),
        "passes opcodes functions backend progress sizes origins hoisting fingerprints timeline"
    );
    assert_eq!(
        [
            names::DIR,
            names::DEFAULT_DIR,
            names::COLLECT,
            names::MODULE,
            names::UNIQUE,
            names::RUN,
            names::PASS_MANAGER,
            names::EMISSION,
            names::MODULE_SYMBOL
        ],
        [
            "PASSTAT_DIR",
            "passtat-out",
            "PASSTAT_COLLECT",
            "PASSTAT_MODULE",
            "PASSTAT_UNIQUE",
            "PASSTAT_RUN",
            "(pass-manager)",
            "(set-up and emission)",
            "(module)"
        ]
    );
}

#[test]
fn functions_keep_their_signatures() -> Result<(), Box<dyn std::error::Error>> {
    let file = b"Module a format:1 id:1 collect:passes #Lines:2\nPass a name:P #op.add:-1\n";
    let (log, mut out) = (Log::parse(file)?, Vec::new());
    let opcodes: Opcodes<i64> = log.passes[0].opcodes.iter().map(|(name, n)| (name.clone(), n)).collect();
    assert_eq!(opcodes.get("add"), -1);
    let owned: Text<'static> = log.source.clone().into_owned();
    assert!(owned == "a" && owned.as_bytes() == b"a" && owned.to_string().len() == 1);
    assert_eq!([Text::from("a"), Text::from(&b"a"[..])], [Text::from(b"a".to_vec()), owned]);
    let (collect, complaint): (Collect, Option<String>) = Collect::from_setting("passes");
    assert!(complaint.is_none() && collect.has(Statistic::Passes) && collect.iter().count() == 1);
    assert_eq!(Collect::from(Vec::<Statistic>::from(collect)), log.module.collect);
    log.write(&mut out);
    Snapshot::parse(b"Histogram a at:snapshot\n")?.write(&mut out);
    let (source, progress): (Text, Progress) = Progress::parse(b"Progress a format:1 id:1\n")?;
    progress.write(&source, &mut out);
    assert_eq!(out.iter().filter(|&&byte| byte == b'\n').count(), 4);
    let kinds = [&b"statistics.log"[..], b"histogram-0.log", b"1.progress"].map(FileKind::of);
    assert_eq!(kinds, [FileKind::Log, FileKind::Snapshot, FileKind::Progress].map(Some));
    let errors = ["", "x\n", "Module a format:99\n", "Module a", "Module a format:1 id:1 #Lines:2\n"];
    assert_eq!(
        errors.map(|file| Log::parse(file.as_bytes()).unwrap_err()),
        [
            Error::Empty,
            Error::Foreign,
            Error::Newer(99),
            Error::Cut,
            Error::Length { announced: 2, found: 1 }
        ]
    );
    assert!(matches!(Log::parse(b"Module a format:1\n"), Err(Error::Line { number: 1, problem: _ })));
    let _: (u32, usize) = (VERSION, MAX_LINE_BYTES);
    Ok(())
}
