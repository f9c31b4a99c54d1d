//! Recordings of steps with exact figures, in milliseconds.

use passtat::format::{
    Declaration, Header, RunFile, Section, SizeFile, SourceLine, Step, StepFile, Symbol, Template, Text,
};

use crate::support::Place;

pub const MS: u64 = 1_000_000;
pub const SECRET: &str = "-DTOKEN=hunter2";
const EPOCH: u64 = 1_700_000_000_000 * MS;

fn text(text: &str) -> Text<'static> {
    Vec::from(text).into()
}

/// A program that had no plugin, and was busy throughout.
pub fn watched(
    checkout: &str,
    tool: &str,
    input: Option<&str>,
    output: &str,
    [start, time]: [u64; 2],
) -> Step<'static> {
    let mut step = Step::default();
    (step.directory, step.tool) = (text(checkout), text(tool));
    (step.input, step.output) = (input.map(text), Some(text(output)));
    (step.pid, step.start, step.time_ns, step.cpu_time_ns) = (time, EPOCH + start * MS, time * MS, time * MS);
    (step.command, step.peak_memory_bytes) = (vec![SECRET.into()], Some(64 << 20));
    step
}

/// Of `<name>.cpp`: 10 of start-up, `header` in big.h and 40 more of parsing, 200 in a template, and 50 elsewhere.
pub fn compile(checkout: &str, name: &str, start: u64, header: u64) -> StepFile<'static> {
    let mut file = StepFile::default();
    let (input, output) = (format!("{name}.cpp"), format!("{name}.o"));
    file.step = watched(checkout, "clang", Some(&input), &output, [start, header + 300]);
    let step = &mut file.step;
    (file.source, step.process) = (text(&input), Some(text(name)));
    (step.start_up_cpu_time_ns, step.parsing_cpu_time_ns) = (Some(10 * MS), Some((header + 40) * MS));
    (step.instantiation_cpu_time_ns, step.generation_cpu_time_ns) = (Some(200 * MS), Some(0));
    if header > 0 {
        let mut big = Header::default();
        (big.file, big.line, big.includes) = ("include/big.h".into(), Some(1), 1);
        (big.self_cpu_time_ns, big.cpu_time_ns) = (header * MS, header * MS);
        file.headers.push(big);
    }
    let mut template = Template::default();
    (template.name, template.samples) = ("table<>".into(), 200);
    (template.self_cpu_time_ns, template.cpu_time_ns) = (200 * MS, 200 * MS);
    let mut declaration = Declaration::default();
    (declaration.name, declaration.file, declaration.samples) = ("slow".into(), text(&input), 20);
    declaration.cpu_time_ns = 20 * MS;
    (file.templates, file.declarations) = (vec![template], vec![declaration]);
    file
}

pub fn store(place: &Place, directory: &str, compiles: &[StepFile], watched: Vec<Step>) {
    for file in compiles {
        let mut text = Vec::new();
        file.write(&mut text);
        place.write(format!("{directory}/{}-0123456789abcdef.step", file.source), text);
    }
    let (mut file, mut text) = (RunFile::default(), Vec::new());
    (file.source, file.steps) = ("/w".into(), watched);
    (file.run.id, file.run.status, file.run.processors) = ("0123456789abcdef".into(), Some(0), 2);
    file.write(&mut text);
    place.write(format!("{directory}/0123456789abcdef.run"), text);
}

/// make runs a.cpp beside b.cpp, then c.cpp, and then ld for 100.
pub fn build(place: &Place, directory: &str, checkout: &str, header: u64) {
    let each = header + 300;
    let compiles =
        [("a", 10), ("b", 20), ("c", 10 + each)].map(|(name, start)| compile(checkout, name, start, header));
    let mut make = watched(checkout, "make", None, "", [0, 2 * each + 120]);
    (make.output, make.coordinates, make.cpu_time_ns) = (None, Some(true), 20 * MS);
    store(
        place,
        directory,
        &compiles,
        vec![make, watched(checkout, "ld", None, "app", [10 + 2 * each, 100])],
    );
}

/// Two objects, each with 1,000 bytes of code, of which 400 are one inline function. a.o has a table too.
/// They come to 1,600 bytes and the table.
pub fn objects(place: &Place, directory: &str, checkout: &str, table: u64) {
    for (name, id) in [("a", "aaaaaaaaaaaaaaaa"), ("b", "bbbbbbbbbbbbbbbb")] {
        let mut file = SizeFile::default();
        (file.source, file.output.path) = (text(name), text(&format!("{checkout}/{name}.o")));
        (file.output.id, file.output.run) = (text(&format!("{directory}-{id}")), "0123456789abcdef".into());
        let table = if name == "a" { table } else { 0 };
        for (name, loaded, bytes) in
            [(".text", true, 1000), (".data", true, table), (".debug_info", false, 77)]
        {
            let mut section = Section::default();
            (section.name, section.loaded, section.bytes) = (name.into(), loaded, bytes);
            file.sections.push(section);
        }
        let symbols = [("_Z6sharedv", ".text", 400), (name, ".text", 600), ("table", ".data", table)];
        for (symbol, section, bytes) in symbols.into_iter().filter(|symbol| symbol.2 > 0) {
            let mut line = Symbol::default();
            (line.symbol, line.section, line.bytes) = (symbol.into(), section.into(), bytes);
            (line.weak, line.aliases) =
                ((bytes == 400).then_some(true), vec![text(&format!("{symbol}_too"))]);
            line.file = Some(text(&format!("{checkout}/{name}.cpp")));
            file.symbols.push(line);
        }
        let mut line = SourceLine::default();
        (line.symbol, line.line, line.bytes) = (name.into(), Some(3), 600);
        file.source_lines.push(line);
        let mut bytes = Vec::new();
        file.write(&mut bytes);
        place.write(format!("{directory}/{id}.size"), bytes);
    }
}

/// The same for every run with one seed.
pub struct Noise(pub u64);

impl Noise {
    /// Off by up to a quarter.
    pub fn around(&mut self, figure: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        figure * (750 + (self.0 >> 33) % 501) / 1000
    }
}

/// A build of a.cpp alone, which takes `time` and `memory` MiB, and reads `source` bytes. All but 300 of
/// the time and 1,000 of the bytes are big.h's.
pub fn commit(place: &Place, directory: &str, [time, memory, source]: [u64; 3]) {
    let mut file = compile(&format!("/ci/{directory}"), "a", 0, time - 300);
    (file.step.peak_memory_bytes, file.step.source_bytes) = (Some(memory << 20), Some(source));
    file.step.process = Some(text(directory));
    file.headers[0].bytes = Some(source - 1000);
    store(place, directory, &[file], Vec::new());
}
