//! The data that the report's page makes its views of. `html/model.js` reads it.

mod sheets;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};
use sheets::{ALWAYS, Sheet};

use super::ROUGH_NOTE;
use super::definitions::defined_at;
use super::frontend::FrontEndView;
use super::steps::StepNames;
use crate::model::build::Build;
use crate::model::costs::{Cost, Ends, PassKind, Sum};
use crate::model::front_end::Location;
use crate::model::names::Id;
use crate::model::paths::last_part;
use crate::model::products::{Product, SizedSymbol};
use crate::model::stacks::Stacks;
use crate::model::steps::Step;
use crate::model::symbols;
use crate::model::units::Unit;
use crate::query::explorer::heat::{Heat, heat};
use crate::query::explorer::{Curve, Links, weight, weight_of_function, weight_of_hotspot};
use crate::query::graph::jobs::Graph;
use crate::query::lanes;
use crate::query::phases::of_the_front_ends;
use crate::query::rankings::{FileRow, Rankings, root_of_definitions};
use crate::query::sizes::Sizes;
use crate::render::visible;
use crate::thresholds::FEW_SAMPLES;

/// With the script and the other tables, a page stays under 10 MB.
const ROOM_BYTES: usize = 8_000_000;

pub struct Explorer<'a> {
    pub build: &'a Build,
    pub rankings: &'a Rankings<'a>,
    pub links: &'a Links<'a>,
    pub stacks: &'a Stacks,
    pub sizes: &'a Sizes<'a>,
}

/// JSON has no wider integer that a browser reads.
fn whole(figure: Sum) -> i64 {
    figure.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The cells of `time front optimizer backend link`, after `head`.
fn with_split(head: Json, split: &Cost) -> Json {
    let Cost { optimizer, backend, outside, .. } = split;
    let parts = [split.time().cpu, outside.front_end_ns, optimizer.cpu, backend.cpu, outside.link_ns];
    head.as_array().into_iter().flatten().cloned().chain(parts.map(|part| whole(part).into())).collect()
}

/// The places of things in the rankings, by the ids that `Links` has for them.
struct Places<'a> {
    files: FxHashMap<&'a Unit, usize>,
    passes: FxHashMap<(Id, PassKind), usize>,
    headers: FxHashMap<Id, usize>,
    templates: FxHashMap<&'a [u8], usize>,
}

impl<'a> Explorer<'a> {
    /// The whole build's figures.
    pub fn facts(&self) -> Json {
        let (Build { total, overhead, .. }, outside) = (self.build, self.build.total.outside);
        let phases =
            Vec::from_iter(of_the_front_ends(self.build).iter().map(|row| (row.phase, whole(row.cpu_ns))));
        json!({
            "time": whole(self.build.total.time().cpu), "front": whole(outside.front_end_ns),
            "optimizer": whole(total.optimizer.cpu), "backend": whole(total.backend.cpu),
            "link": whole(outside.link_ns), "overhead": whole(overhead.cpu), "phases": phases,
            "bytes": whole(self.build.products.bytes()), "isPartial": self.build.filter.is_partial(),
            "areAllBytes": !self.sizes.is_narrowed(), "roughNote": ROUGH_NOTE, "fewSamples": whole(FEW_SAMPLES),
            "root": visible(self.root()), "heat": heat(self.rankings).map(heat_map),
        })
    }

    /// `cut` is the weight of the heaviest hotspot that the rankings lost.
    pub fn sheets(&self, cut: Option<u64>) -> String {
        let (places, front_end) = (self.places(), FrontEndView::new(self.rankings));
        let lanes = lanes::packed(&self.build.steps);
        let in_lanes =
            lanes.iter().enumerate().flat_map(|(at, lane)| lane.steps.iter().map(move |&it| (at, it)));
        let steps = Vec::from_iter(in_lanes.filter(|_| !self.build.filter.is_partial()));
        let mut curves = Vec::from_iter(&self.links.curves);
        curves.sort_unstable_by_key(|curve| curve.0);
        let symbols = Vec::from_iter(self.sizes.with_products());

        let mut all = Vec::from(self.things(&front_end));
        all.extend(self.parts_of_files(&places, &front_end, cut));
        all.extend(self.trees(&places));
        all.extend([self.steps(&steps, &places), self.curves(&curves), self.symbols(&symbols, &places)]);
        sheets::written(all, ROOM_BYTES)
    }

    /// The directory that the names of files leave out.
    fn root(&self) -> &str {
        let mut directories =
            self.rankings.files.iter().filter_map(|file| file.unit.name().strip_suffix(&file.name));
        directories.find(|directory| !directory.is_empty()).unwrap_or_default()
    }

    fn places(&self) -> Places<'a> {
        let Rankings { files, passes, headers, templates, .. } = self.rankings;
        Places {
            files: files
                .iter()
                .zip(0..)
                .filter(|(row, _)| !row.was_watched)
                .map(|(row, place)| (row.unit, place))
                .collect(),
            passes: passes.iter().map(|row| (row.id, row.kind)).zip(0..).collect(),
            headers: headers.iter().map(|row| row.id).zip(0..).collect(),
            templates: templates.iter().map(|row| row.name.as_bytes()).zip(0..).collect(),
        }
    }

    fn row_of(&self, function: Id) -> Option<usize> {
        let place = self.rankings.by_function().row_of_function[function as usize] as usize;
        (place < self.rankings.by_function().functions.len()).then_some(place)
    }

    /// The place of a function in the sheet of instances, if it is listed.
    fn instance(&self, function: Id) -> Option<Id> {
        self.row_of(function).map(|_| function)
    }

    /// A unit's place among the files, or else its name.
    fn file_or_source(&self, unit: Option<&Unit>, places: &Places) -> (Option<usize>, Option<String>) {
        match unit.map(|unit| (unit, places.files.get(unit))) {
            Some((unit, None)) => (None, Some(visible(&self.build.root.shorten(unit.name())))),
            other => (other.and_then(|(_, place)| place.copied()), None),
        }
    }

    fn things<'s>(&'s self, front_end: &'s FrontEndView) -> [Sheet<'s>; 6] {
        let Rankings { files, passes, headers, templates, .. } = self.rankings;
        let (functions, root) = (&self.rankings.by_function().functions, root_of_definitions(self.build));
        let at =
            move |location: &Option<Location>| location.as_ref().map(|at| visible(&front_end.location(at)));
        let sources = self.root();

        let with_totals = |mut cells: Json, it: &Cost| {
            let figures = [
                it.time().cpu,
                it.backend.cpu,
                it.samples,
                it.count.max(1),
                it.instructions.before,
                it.instructions.after,
            ];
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
                |row| (!row.was_watched).then_some(ALWAYS),
                move |id, FileRow { unit, name, cost, has_after, .. }| {
                    let Ends { before, after } = cost.instructions;
                    // The directory that all share is written once.
                    let path =
                        (unit.name().strip_suffix(name) != Some(sources)).then(|| visible(unit.name()));
                    with_split(
                        json!([id, visible(name), path, whole(before), has_after.then_some(whole(after))]),
                        cost,
                    )
                },
            ),
            Sheet::of(
                "passes",
                "id name stage memory opcodes time runs changed delta samples",
                passes,
                |_| ALWAYS,
                |id, row| {
                    let stage = ["optimizer", "analysis", "back end"][row.kind as usize];
                    let opcodes = Vec::from_iter(
                        row.total
                            .opcodes
                            .ranked(&self.build.code.opcodes)
                            .iter()
                            .map(|(name, change)| (visible(name), whole(*change))),
                    );
                    let [time, runs, changed, delta, samples] = [
                        row.total.work.time.cpu,
                        row.total.work.runs,
                        row.total.work.changed,
                        row.total.work.delta,
                        row.total.work.samples,
                    ]
                    .map(whole);
                    json!([
                        id,
                        visible(&row.name),
                        stage,
                        row.total.memory_bytes,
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
                |row| weight(row.figures.cpu_ns, 0),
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
                |row| weight(row.figures.cpu_ns, 0),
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
                |row| weight_of_function(&row.cost()),
                move |id, row| {
                    with_totals(
                        json!([
                            id,
                            visible(&row.label),
                            defined_at(self.build, row, &root).map(|at| visible(&at))
                        ]),
                        &row.cost(),
                    )
                },
            ),
            Sheet::of(
                "instances",
                "id function:functions name time backend samples copies before after",
                &self.build.functions.costs,
                move |cost| {
                    let cost = cost.get();
                    (cost.count > 0 || cost.time().cpu > 0).then(|| weight_of_function(&cost))
                },
                move |id, cost| {
                    let (function, totals) = (self.row_of(id as Id), &cost.get());
                    let symbol = self.build.functions.symbol(id as Id);
                    let has_others =
                        function.is_some_and(|place| functions[place].cost().count > totals.count);
                    let name = symbols::of_an_instance(
                        &symbol,
                        self.build.functions.source(id as Id).types,
                        has_others,
                    );
                    // Most functions have one instance, of the same name.
                    let name =
                        function.is_none_or(|place| *functions[place].name != name).then(|| visible(&name));
                    with_totals(json!([id, function, name]), totals)
                },
            ),
        ]
    }

    fn parts_of_files<'s>(
        &'s self,
        places: &'s Places,
        front_end: &'s FrontEndView,
        cut: Option<u64>,
    ) -> [Sheet<'s>; 5] {
        let (Links { passes, functions, headers, templates, .. }, all) =
            (self.links, &self.build.front_ends.templates);
        let file = |unit: &Unit| places.files.get(unit);
        [
            Sheet::of(
                "filePasses",
                "file:files pass:passes time count delta",
                &passes.rows,
                |row| row.0,
                move |_, (_, unit, row)| {
                    json!([file(unit), places.passes.get(&row.pass), row.cpu_ns, row.count, row.delta])
                },
            )
            .cut_at(passes.dropped),
            Sheet::of(
                "fileFunctions",
                "file:files instance:instances time before after",
                &functions.rows,
                |row| row.0,
                move |_, (_, unit, row)| {
                    let (before, after) = row.instructions.map(|ends| (ends.before, ends.after)).unzip();
                    json!([file(unit), self.instance(row.function), row.cpu_ns, before, after])
                },
            )
            .cut_at(functions.dropped),
            Sheet::of(
                "fileIncludes",
                "file:files include:includes time self line",
                &headers.rows,
                |row| row.0,
                move |_, (_, unit, row)| json!([file(unit), row.node, row.cpu_ns, row.self_cpu_ns, row.line]),
            )
            .cut_at(headers.dropped),
            Sheet::of(
                "fileTemplates",
                "file:files template:templates at time samples",
                &templates.rows,
                |row| row.0,
                move |_, (_, unit, row)| {
                    let at = row.requested_at.map(|(file, line)| all.location(file, line));
                    let (template, at) = (
                        places.templates.get(all.names.bytes(row.template)),
                        at.map(|at| front_end.location(&at)),
                    );
                    json!([file(unit), template, at.map(|at| visible(&at)), row.cpu_ns, row.samples])
                },
            )
            .cut_at(templates.dropped),
            Sheet::of(
                "hotspots",
                "function:functions pass:passes time count delta",
                &self.rankings.by_function().hotspots,
                weight_of_hotspot,
                |_, row| {
                    let (work, pass) = (row.work(), places.passes.get(&(row.pass, row.kind)));
                    json!([
                        row.function,
                        pass,
                        whole(work.time.cpu),
                        whole(work.runs + work.samples),
                        whole(work.delta)
                    ])
                },
            )
            .cut_at(cut),
        ]
    }

    fn trees<'s>(&'s self, places: &'s Places) -> [Sheet<'s>; 2] {
        let Stacks { names, tree, .. } = self.stacks;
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
    fn steps<'s>(&'s self, steps: &'s [(usize, &Step)], places: &'s Places) -> Sheet<'s> {
        let names = StepNames::of(&self.build.steps);
        let first_start = steps.iter().map(|(_, step)| step.start).min().unwrap_or(0);
        let path = self.rankings.graph.iter().flat_map(Graph::critical_path);
        let critical = FxHashSet::from_iter(
            path.flat_map(|leg| &leg.job.members).map(|it| (it.step.run, it.step.place)),
        );
        let columns = "id name tool target file:files source role lane start wall alone critical memory time front optimizer backend link";
        Sheet::of(
            "steps",
            columns,
            steps,
            |_| ALWAYS,
            move |id, (lane, step)| {
                let (file, source) = self.file_or_source(step.unit.as_ref(), places);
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
                    u8::from(critical.contains(&(step.run, step.place))),
                    step.peak_memory_bytes
                ]);
                with_split(head, &step.cost)
            },
        )
    }

    fn curves<'s>(&'s self, curves: &'s [(&Id, &Curve)]) -> Sheet<'s> {
        let of_curve = |(function, _): &(&Id, &Curve)| {
            Some(weight_of_function(&self.build.functions.cost(self.instance(**function)?)))
        };
        Sheet::of(
            "curves",
            "instance:instances before after runs",
            curves,
            of_curve,
            |_, (function, curve)| {
                let named =
                    |(pass, Ends { before, after })| json!([visible(&self.build.pass(pass)), before, after]);
                let Ends { before, after } = curve.instructions;
                json!([function, before, after, Json::from_iter(curve.runs.get().into_iter().map(named))])
            },
        )
        .cut_at(self.links.dropped_curve)
    }

    fn symbols<'s>(&'s self, symbols: &'s [(&Product, &SizedSymbol)], places: &'s Places) -> Sheet<'s> {
        let outputs = &self.build.products;
        let columns = "instance:instances name file:files source section bytes output";
        Sheet::of(
            "symbols",
            columns,
            symbols,
            |(_, symbol)| weight(0, symbol.bytes.into()),
            move |_, (product, symbol)| {
                let instance = self.sizes.function_of(symbol).and_then(|function| self.instance(function));
                let name = instance
                    .is_none()
                    .then(|| visible(&symbols::demangled(&outputs.symbols.get(symbol.symbol))));
                let (file, source) = self.file_or_source(self.sizes.unit_of(symbol).as_ref(), places);
                json!([
                    instance,
                    name,
                    file,
                    source,
                    visible(&outputs.texts.get(symbol.section)),
                    symbol.bytes,
                    (outputs.all.len() > 1).then(|| visible(last_part(&product.path)))
                ])
            },
        )
    }
}

fn heat_map(Heat { passes, opcodes, changes, changed, share }: Heat) -> Json {
    let [passes, opcodes] =
        [passes, opcodes].map(|names| Json::from_iter(names.iter().map(|name| visible(name))));
    let changes = Json::from_iter(changes.into_iter().map(|row| Json::from_iter(row.into_iter().map(whole))));
    json!({"passes": passes, "opcodes": opcodes, "changes": changes, "changed": changed, "share": share})
}
