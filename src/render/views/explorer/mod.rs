//! The data that the report's page makes its views of. `html/model.js` reads it.

mod sheets;

use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};
use sheets::{ALWAYS, Sheet};

use super::definitions::defined_at;
use super::frontend::FrontEndView;
use super::steps::StepNames;
use super::{FEW_SAMPLES, ROUGH_NOTE};
use crate::model::names::Id;
use crate::model::symbols;
use crate::query::Sum;
use crate::query::explorer::heat::{Heat, heat};
use crate::query::explorer::links::{Curve, Links, weight};
use crate::query::explorer::tree::Flames;
use crate::query::frontend::Location;
use crate::query::size::outputs::SizedSymbol;
use crate::query::size::rankings::Sizes;
use crate::query::time::lanes;
use crate::query::time::rankings::{FileRow, Rankings};
use crate::query::time::steps::{Split, StepRow};
use crate::query::time::totals::{Place, Times, Totals};
use crate::render::visible;

/// With the script and the other tables, a page stays under 10 MB.
const ROOM_BYTES: usize = 8_000_000;

pub struct Explorer<'a> {
    pub times: &'a Times,
    pub rankings: &'a Rankings,
    pub links: &'a Links,
    pub flames: &'a Flames,
    pub sizes: Sizes<'a>,
}

/// JSON has no wider integer that a browser reads.
fn whole(figure: Sum) -> i64 {
    figure.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn weigh(cpu_ns: Sum, size: Sum) -> u64 {
    weight(whole(cpu_ns.max(0)) as u64, whole(size.max(0)) as u64)
}

/// The cells of `time front optimizer backend link`, after `head`.
fn with_split(head: Json, split: &Split) -> Json {
    let Split { optimizer, backend, outside, .. } = split;
    let parts = [split.time().cpu, outside.front_end_ns, optimizer.cpu, backend.cpu, outside.link_ns];
    head.as_array().into_iter().flatten().cloned().chain(parts.map(|part| whole(part).into())).collect()
}

/// The places of things in the rankings, by the ids that `Links` has for them.
struct Places<'a> {
    files: FxHashMap<&'a str, usize>,
    file_ids: Vec<Option<usize>>,
    passes: FxHashMap<(Id, Place), usize>,
    headers: FxHashMap<Id, usize>,
    templates: FxHashMap<&'a [u8], usize>,
}

impl<'a> Explorer<'a> {
    /// The whole build's figures.
    pub fn facts(&self) -> Json {
        let Times { total, outside, overhead, front_ends, .. } = self.times;
        let phases =
            (front_ends.compiles > 0).then(|| front_ends.phases.named().map(|it| (it.0, whole(it.1))));
        json!({
            "time": whole(self.times.whole().cpu), "front": whole(outside.front_end_ns),
            "optimizer": whole(total.optimizer.cpu), "backend": whole(total.backend.cpu),
            "link": whole(outside.link_ns), "overhead": whole(overhead.cpu), "phases": phases,
            "bytes": whole(self.sizes.outputs.bytes()), "isPartial": self.times.is_partial(),
            "areAllBytes": !self.sizes.is_narrowed(), "roughNote": ROUGH_NOTE, "fewSamples": whole(FEW_SAMPLES),
            "root": visible(self.root()), "heat": heat(self.rankings).map(heat_map),
        })
    }

    pub fn sheets(&self) -> String {
        let (places, front_end) = (self.places(), FrontEndView::new(self.times, self.rankings));
        let lanes = lanes::packed(&self.times.steps);
        let in_lanes =
            lanes.iter().enumerate().flat_map(|(at, lane)| lane.steps.iter().map(move |&it| (at, it)));
        let steps = Vec::from_iter(in_lanes.filter(|_| !self.times.is_partial()));
        let mut curves = Vec::from_iter(&self.links.curves);
        curves.sort_unstable_by_key(|curve| curve.0);
        let symbols = Vec::from_iter(self.sizes.outputs.all.iter().flat_map(|it| self.sizes.chosen(it)));

        let mut all = Vec::from(self.things(&front_end));
        all.extend(self.parts_of_files(&places, &front_end));
        all.extend(self.trees(&places));
        all.extend([self.steps(&steps, &places), self.curves(&curves), self.symbols(&symbols, &places)]);
        sheets::written(all, ROOM_BYTES)
    }

    /// The directory that the names of files leave out.
    fn root(&self) -> &str {
        let mut directories =
            self.rankings.files.iter().filter_map(|file| file.path.strip_suffix(&file.name));
        directories.find(|directory| !directory.is_empty()).unwrap_or_default()
    }

    fn places(&self) -> Places<'a> {
        let Rankings { files, passes, headers, templates, .. } = self.rankings;
        let (chosen, files) =
            (&self.times.chosen, FxHashMap::from_iter(files.iter().map(|it| &*it.path).zip(0..)));
        let pass_id = |name: &str| chosen.passes.names.find(name.as_bytes()).unwrap_or(Id::MAX);
        Places {
            file_ids: chosen.files.names.all().iter().map(|path| files.get(&**path).copied()).collect(),
            files,
            passes: passes.iter().map(|row| (pass_id(&row.name), row.place)).zip(0..).collect(),
            headers: headers.iter().map(|row| row.id).zip(0..).collect(),
            templates: templates.iter().map(|row| row.name.as_bytes()).zip(0..).collect(),
        }
    }

    fn function_of(&self, symbol: Id) -> Option<usize> {
        let place = *self.rankings.row_of_symbol.get(symbol as usize)? as usize;
        (place < self.rankings.functions.len()).then_some(place)
    }

    /// The place of a symbol in the sheet of instances, if its function is listed.
    fn instance(&self, symbol: Id) -> Option<Id> {
        self.function_of(symbol).filter(|_| (symbol as usize) < self.times.functions.len()).map(|_| symbol)
    }

    fn things<'s>(&'s self, front_end: &'s FrontEndView) -> [Sheet<'s>; 6] {
        let Rankings { files, passes, headers, templates, functions, .. } = self.rankings;
        let root = self.times.definitions.root(&self.times.chosen.files.names);
        let at =
            move |location: &Option<Location>| location.as_ref().map(|at| visible(&front_end.location(at)));
        let sources = self.root();
        let of_function = |totals: &Totals| weigh(totals.time().cpu, totals.after);
        let with_totals = |mut cells: Json, it: &Totals| {
            let figures = [it.time().cpu, it.backend.cpu, it.samples, it.count.max(1), it.before, it.after];
            cells
                .as_array_mut()
                .into_iter()
                .for_each(|cells| cells.extend(figures.map(|it| whole(it).into())));
            cells
        };
        [
            Sheet::of(
                "files",
                "id name path before after time front optimizer backend link",
                files,
                |_| ALWAYS,
                move |id, FileRow { name, path, total }| {
                    let Totals { optimizer, backend, before, after, .. } = total.totals;
                    let after = total.has_after.then_some(whole(after));
                    // The directory that all share is written once.
                    let path = (path.strip_suffix(name) != Some(sources)).then(|| visible(path));
                    let split = Split { count: 1, optimizer, backend, outside: total.outside };
                    with_split(json!([id, visible(name), path, whole(before), after]), &split)
                },
            ),
            Sheet::of(
                "passes",
                "id name stage memory opcodes time runs changed delta samples",
                passes,
                |_| ALWAYS,
                |id, row| {
                    let stage = ["optimizer", "analysis", "back end"][row.place as usize];
                    let opcodes = Vec::from_iter(
                        row.opcodes.iter().map(|(name, change)| (visible(name), whole(*change))),
                    );
                    let [time, runs, changed, delta, samples] =
                        [row.work.time.cpu, row.work.runs, row.changed, row.work.delta, row.work.samples]
                            .map(whole);
                    json!([
                        id,
                        visible(&row.name),
                        stage,
                        row.memory_bytes,
                        opcodes,
                        time,
                        runs,
                        changed,
                        delta,
                        samples
                    ])
                },
            ),
            Sheet::of(
                "headers",
                "id name path at isDirect time self reads compiles",
                headers,
                |row| weigh(row.figures.cpu_ns, 0),
                move |id, row| {
                    let [time, own, reads] =
                        [row.figures.cpu_ns, row.figures.self_cpu_ns, row.figures.includes].map(whole);
                    let (name, path, it) =
                        (visible(&front_end.header(row)), visible(&row.path), &row.figures);
                    json!([id, name, path, at(&row.included_at), it.is_direct, time, own, reads, it.compiles])
                },
            ),
            Sheet::of(
                "templates",
                "id name at time self samples",
                templates,
                |row| weigh(row.figures.cpu_ns, 0),
                move |id, row| {
                    let [time, own, samples] =
                        [row.figures.cpu_ns, row.figures.self_cpu_ns, row.figures.samples].map(whole);
                    json!([id, visible(&row.name), at(&row.location), time, own, samples])
                },
            ),
            Sheet::of(
                "functions",
                "id name at time backend samples copies before after",
                functions,
                move |row| of_function(&row.totals()),
                move |id, row| {
                    with_totals(
                        json!([id, visible(&row.name), defined_at(row, &root).map(|at| visible(&at))]),
                        &row.totals(),
                    )
                },
            ),
            Sheet::of(
                "instances",
                "id function:functions name time backend samples copies before after",
                &self.times.functions,
                move |totals| {
                    Some(totals.get())
                        .filter(|it| it.count > 0 || it.time().cpu > 0)
                        .map(|it| of_function(&it))
                },
                move |id, totals| {
                    let (function, totals) = (self.function_of(id as Id), &totals.get());
                    let symbol = self.times.chosen.symbols.names.get(id as Id);
                    let has_others =
                        function.is_some_and(|place| functions[place].totals().count > totals.count);
                    let name = match symbols::legacy_hash(&symbol).filter(|_| has_others) {
                        Some(hash) => format!("{}::h{hash}", symbols::demangled(&symbol)),
                        None => symbols::demangled(&symbol),
                    };
                    // Most functions have one instance, of the same name.
                    let name =
                        function.is_none_or(|place| *functions[place].name != name).then(|| visible(&name));
                    with_totals(json!([id, function, name]), totals)
                },
            ),
        ]
    }

    fn parts_of_files<'s>(&'s self, places: &'s Places, front_end: &'s FrontEndView) -> [Sheet<'s>; 5] {
        let Links { passes, functions, headers, templates, texts, .. } = self.links;
        let file = |id: Id| places.file_ids[id as usize];
        [
            Sheet::of(
                "filePasses",
                "file:files pass:passes time count delta",
                &passes.rows,
                |row| row.0,
                move |_, (_, row)| {
                    json!([file(row.file), places.passes.get(&row.pass), row.cpu_ns, row.count, row.delta])
                },
            )
            .cut_at(passes.dropped),
            Sheet::of(
                "fileFunctions",
                "file:files instance:instances time before after",
                &functions.rows,
                |row| row.0,
                move |_, (_, row)| {
                    let [before, after] = [0, 1].map(|end| row.instructions.map(|ends| ends[end]));
                    json!([file(row.file), self.instance(row.symbol), row.cpu_ns, before, after])
                },
            )
            .cut_at(functions.dropped),
            Sheet::of(
                "fileIncludes",
                "file:files include:includes time self line",
                &headers.rows,
                |row| row.0,
                move |_, (_, row)| json!([file(row.file), row.node, row.cpu_ns, row.self_cpu_ns, row.line]),
            )
            .cut_at(headers.dropped),
            Sheet::of(
                "fileTemplates",
                "file:files template:templates at time samples",
                &templates.rows,
                |row| row.0,
                move |_, (_, row)| {
                    let at = row
                        .requested_at
                        .map(|(file, line)| Location { file: texts.get(file), line: Some(line) });
                    let (template, at) =
                        (places.templates.get(texts.bytes(row.name)), at.map(|at| front_end.location(&at)));
                    json!([file(row.file), template, at.map(|at| visible(&at)), row.cpu_ns, row.samples])
                },
            )
            .cut_at(templates.dropped),
            Sheet::of(
                "hotspots",
                "function:functions pass:passes time count delta",
                &self.rankings.hotspots,
                |row| weigh(row.work().time.cpu, row.work().delta),
                |_, row| {
                    let (work, pass) = (row.work(), places.passes.get(&(row.pass, row.place)));
                    json!([
                        row.function,
                        pass,
                        whole(work.time.cpu),
                        whole(work.runs + work.samples),
                        whole(work.delta)
                    ])
                },
            ),
        ]
    }

    fn trees<'s>(&'s self, places: &'s Places) -> [Sheet<'s>; 2] {
        let Flames { names, tree } = self.flames;
        [
            Sheet::of(
                "includes",
                "id parent:includes header:headers time compiles",
                &self.links.includes.nodes,
                |node| node.cpu_ns,
                |id, node| json!([id, node.parent, places.headers.get(&node.name), node.cpu_ns, node.count]),
            ),
            Sheet::of(
                "frames",
                "id parent:frames name time samples",
                &tree.nodes,
                |node| node.cpu_ns,
                |id, node| json!([id, node.parent, visible(&names.get(node.name)), node.cpu_ns, node.count]),
            ),
        ]
    }

    /// Each step comes with its lane in the timeline.
    fn steps<'s>(&'s self, steps: &'s [(usize, &StepRow)], places: &'s Places) -> Sheet<'s> {
        let (names, root) = (StepNames::of(&self.times.steps), self.times.chosen.root());
        let first_start = steps.iter().map(|(_, step)| step.start).min().unwrap_or(0);
        let columns = "id name tool target file:files source role lane start wall alone memory time front optimizer backend link";
        Sheet::of(
            "steps",
            columns,
            steps,
            |_| ALWAYS,
            move |id, (lane, step)| {
                let file = step.file.as_ref().and_then(|path| places.files.get(&**path));
                let source =
                    step.file.as_ref().filter(|_| file.is_none()).map(|path| visible(&root.shorten(path)));
                let role = if step.coordinates { 2 } else { u8::from(step.was_watched) };
                let [name, tool, target] =
                    [&names.for_people(step), &step.tool, &step.target].map(|text| visible(text));
                let [start, wall, alone] =
                    [step.start - first_start, step.time.wall, step.alone_ns].map(whole);
                let head = json!([
                    id,
                    name,
                    tool,
                    target,
                    file,
                    source,
                    role,
                    lane,
                    start,
                    wall,
                    alone,
                    step.peak_memory_bytes
                ]);
                with_split(head, &step.split)
            },
        )
    }

    fn curves<'s>(&'s self, curves: &'s [(&Id, &Curve)]) -> Sheet<'s> {
        let weight = |(symbol, curve): &(&Id, &Curve)| {
            let totals = self.times.functions.get(self.instance(**symbol)? as usize)?.get();
            Some(weigh(totals.time().cpu, curve.ends()[1].into()))
        };
        Sheet::of("curves", "instance:instances before after runs", curves, weight, |_, (symbol, curve)| {
            let named = |(pass, [before, after]): (Id, [u64; 2])| {
                json!([visible(&self.rankings.pass_names[pass as usize]), before, after])
            };
            json!([symbol, curve.ends()[0], curve.ends()[1], Json::from_iter(curve.runs().map(named))])
        })
    }

    fn symbols<'s>(&'s self, symbols: &'s [&SizedSymbol], places: &'s Places) -> Sheet<'s> {
        let (outputs, root) = (self.sizes.outputs, self.times.chosen.root());
        let columns = "instance:instances name file:files source section bytes";
        Sheet::of(
            "symbols",
            columns,
            symbols,
            |symbol| weight(0, symbol.bytes),
            move |_, symbol| {
                let mut names = [&symbol.symbol].into_iter().chain(&symbol.aliases);
                let instance = names.find_map(|&name| {
                    self.instance(self.times.chosen.symbols.names.find(outputs.symbols.bytes(name))?)
                });
                let name = instance
                    .is_none()
                    .then(|| visible(&symbols::demangled(&outputs.symbols.get(symbol.symbol))));
                let path = self.sizes.file_of(symbol);
                let file = path.as_ref().and_then(|path| places.files.get(&**path));
                let source =
                    path.as_ref().filter(|_| file.is_none()).map(|path| visible(&root.shorten(path)));
                json!([
                    instance,
                    name,
                    file,
                    source,
                    visible(&outputs.texts.get(symbol.section)),
                    symbol.bytes
                ])
            },
        )
    }
}

fn heat_map(Heat { passes, opcodes, changes, changed, share }: Heat) -> Json {
    let [passes, opcodes] = [passes, opcodes].map(|names| Json::from_iter(names.into_iter().map(visible)));
    let changes = Json::from_iter(changes.into_iter().map(|row| Json::from_iter(row.into_iter().map(whole))));
    json!({"passes": passes, "opcodes": opcodes, "changes": changes, "changed": changed, "share": share})
}
