//! What each step and product of one build used, in portions that a broken budget can name.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::filter::Filter;
use crate::model::products::Product;
use crate::model::symbols;
use crate::model::units::Unit;
use crate::query::align::OldNew;
use crate::query::includes::{Reading, readings};
use crate::query::metric::Metric;
use crate::query::sizes::Sizes;

#[derive(Clone)]
pub enum Subject {
    Symbol(Box<str>),
    /// What a section has outside its symbols.
    Section(Box<str>),
    Include(Box<Reading>),
    /// All that is not told apart.
    Itself,
}

#[derive(Clone)]
pub struct Portion {
    pub subject: Subject,
    /// `None` where it counts for the step or the product itself.
    pub unit: Option<Unit>,
    pub figure: Sum,
}

/// A step or a product: what a build makes or skips as a whole.
#[derive(Default)]
pub struct Artifact {
    /// It stays the same from one build to the next.
    pub path: String,
    pub source: Option<Unit>,
    pub is_linked: bool,
    /// The units that its own recording saw go into the link. A portion's may be a guess from the other side.
    pub linked_units: BTreeSet<Unit>,
    /// None for a compile that doesn't tell of the metric.
    pub portions: Vec<Portion>,
    /// As a `Step` has it.
    pub work: Option<u64>,
}

/// `filter` may leave out steps, and functions. Products are narrowed to a file once their sources are settled.
pub fn artifacts(build: &Build, metric: Metric, filter: &Filter) -> Vec<Artifact> {
    if metric == Metric::Bytes {
        let filter = Filter { file: None, ..filter.clone() };
        let sizes = Sizes::of(build, &filter);
        return build.products.all.iter().map(|product| of_product(product, &sizes)).collect();
    }
    let mut artifacts: BTreeMap<String, Artifact> = BTreeMap::new();
    // What a cache answered is as good as missing: its figures are not the compile's.
    for step in build.steps.iter().filter(|step| !step.is_cached && filter.has_step(&step.unit)) {
        let portion = |subject, figure| Portion { subject, unit: step.unit.clone(), figure };
        let portions = match metric {
            Metric::Time => vec![portion(Subject::Itself, step.time.cpu)],
            Metric::Memory => {
                Vec::from_iter(step.peak_memory_bytes.map(|peak| portion(Subject::Itself, peak.into())))
            }
            _ => Vec::from_iter(readings(build, step).into_iter().map(|reading| match reading.included_at {
                Some(_) => portion(Subject::Include(Box::new(reading.clone())), reading.bytes),
                None => portion(Subject::Itself, reading.bytes),
            })),
        };
        if step.unit.is_some() || !portions.is_empty() {
            let first = Artifact { path: step.identity(), source: step.unit.clone(), ..Artifact::default() };
            let artifact = artifacts.entry(step.identity()).or_insert(first);
            artifact.work = if artifact.portions.is_empty() { step.work } else { None };
            artifact.portions.extend(portions);
        }
    }
    artifacts.into_values().collect()
}

fn of_product(product: &Product, sizes: &Sizes) -> Artifact {
    let (names, texts) = (&sizes.products().symbols, &sizes.products().texts);
    let loaded = product.sections.iter().filter(|(_, (_, is_loaded))| *is_loaded);
    let mut rests = BTreeMap::from_iter(loaded.map(|(name, (bytes, _))| (&**name, *bytes)));
    let mut portions = Vec::new();
    for symbol in sizes.chosen(product) {
        let Some(rest) = rests.get_mut(&*texts.text(symbol.section)) else { continue };
        *rest -= Sum::from(symbol.bytes);
        let subject = Subject::Symbol(symbols::demangled(&names.text(symbol.symbol)).into());
        portions.push(Portion { subject, unit: sizes.unit_of(symbol), figure: symbol.bytes.into() });
    }
    let mut units = portions.iter().filter_map(|portion| portion.unit.clone());
    let source = if product.path.ends_with(".o") { units.next() } else { None };
    let linked_units = if product.is_linked { units.collect() } else { BTreeSet::new() };
    if !sizes.is_narrowed() {
        rests.entry(".text").and_modify(|rest| *rest -= product.repeated_bytes());
        for (name, figure) in rests {
            portions.push(Portion { subject: Subject::Section(name.into()), unit: source.clone(), figure });
        }
        let uncounted = product.bytes() - portions.iter().map(|portion| portion.figure).sum::<Sum>();
        portions.push(Portion { subject: Subject::Itself, unit: source.clone(), figure: uncounted });
    }
    portions.shrink_to_fit();
    Artifact {
        path: product.path.clone(),
        source,
        is_linked: product.is_linked,
        linked_units,
        portions,
        work: None,
    }
}

/// An incremental build can't tell the source of a symbol that it didn't compile, but the old one can.
pub fn inherit_sources(products: &mut OldNew<Vec<Artifact>>) {
    let units = products.each().map(|products| {
        BTreeSet::from_iter(
            products.iter().flat_map(|product| &product.portions).filter_map(|it| it.unit.clone()),
        )
    });
    let mut known: Vec<(&str, Sum, &Unit)> = Vec::new();
    for portion in products.old.iter().flat_map(|product| &product.portions) {
        if let (Subject::Symbol(name), Some(unit)) = (&portion.subject, &portion.unit) {
            known.push((name, portion.figure, unit));
        }
    }
    known.sort_unstable();
    for Portion { subject, unit, figure } in products.new.iter_mut().flat_map(|product| &mut product.portions)
    {
        let Subject::Symbol(name) = subject else { continue };
        // Local symbols can share a name.
        let above = known.partition_point(|old| (old.0, old.1) < (name, *figure));
        let neighbours = known[above.saturating_sub(1)..].iter().take(2).filter(|old| old.0 == &**name);
        let Some(&(.., nearest)) = neighbours.min_by_key(|old| (old.1 - *figure).abs()) else { continue };
        // An inline function is in several sources, and stays with the one that had it.
        if unit.as_ref().is_none_or(|unit| units.old.contains(unit) && !units.new.contains(nearest)) {
            *unit = Some(nearest.clone());
        }
    }
}
