//! Adds up what a build's IR is made of: opcodes, their sizes and origins, and who moved them.

use std::num::NonZeroU32;

use passtat::format::{At, Histogram, Origin, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::by_opcode::ByOpcode;
use super::sites::Sites;
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::names::{Id, Names, row};
use crate::model::recording::ModuleLog;
use crate::model::{paths, symbols};
use crate::query::Sum;
use crate::query::packed::{Packed, Packer};

/// What lives at the top of a scope, in the order of `OpcodeCounts::scopes`.
pub const SCOPES: [&str; 5] = [
    "global variables",
    "entry-block allocas",
    "external functions",
    "internal functions",
    "declared functions",
];

/// Some instructions, by opcode.
#[derive(Clone, Default)]
pub struct OpcodeCounts {
    pub counts: ByOpcode,
    pub sizes: ByOpcode,
    pub saved: ByOpcode,
    pub uncosted: ByOpcode,
    pub scopes: [i64; SCOPES.len()],
}

impl OpcodeCounts {
    pub fn add_record(&mut self, histogram: &Histogram, sign: Sum, opcodes: &mut Names) {
        self.counts.add_record(&histogram.opcodes, sign, opcodes);
        self.sizes.add_record(&histogram.sizes, sign, opcodes);
        self.saved.add_record(&histogram.saved, sign, opcodes);
        self.uncosted.add_record(&histogram.uncosted, sign, opcodes);
        let Histogram {
            globals,
            entry_allocas,
            external_functions,
            internal_functions,
            declared_functions,
            ..
        } = *histogram;
        let scopes = [globals, entry_allocas, external_functions, internal_functions, declared_functions];
        for (sum, count) in self.scopes.iter_mut().zip(scopes) {
            *sum = sum.saturating_add(sign as i64 * i64::try_from(count.unwrap_or(0)).unwrap_or(i64::MAX));
        }
    }
}

#[derive(Clone, Default)]
pub struct BeforeAfter {
    pub before: OpcodeCounts,
    pub after: OpcodeCounts,
}

impl BeforeAfter {
    pub fn at(&self, at: At) -> &OpcodeCounts {
        if at == At::Before { &self.before } else { &self.after }
    }

    fn at_mut(&mut self, at: At) -> &mut OpcodeCounts {
        if at == At::Before { &mut self.before } else { &mut self.after }
    }

    /// Without the scopes, which no view of a function or file has.
    pub fn packed(&self) -> PackedEnds {
        let mut packer = Packer::default();
        for end in [&self.before, &self.after] {
            [&end.counts, &end.sizes, &end.saved, &end.uncosted].iter().for_each(|it| it.pack(&mut packer));
        }
        PackedEnds(packer.done())
    }
}

/// `BeforeAfter` in about a tenth of the room.
#[derive(Clone, Default)]
pub struct PackedEnds(Packed);

impl PackedEnds {
    pub fn unpacked(&self) -> BeforeAfter {
        let mut packed = self.0.read();
        let mut end = || {
            let [counts, sizes, saved, uncosted] = [(); 4].map(|()| ByOpcode::unpack(&mut packed));
            OpcodeCounts { counts, sizes, saved, uncosted, scopes: Default::default() }
        };
        BeforeAfter { before: end(), after: end() }
    }
}

/// A source function's name, file and line. As a key it has the family for the name. `None` is "no location".
pub type Source = Option<(String, String, u64)>;

#[derive(Default)]
pub struct OriginTotal {
    pub opcodes: ByOpcode,
    pub inlined: Sum,
    pub sites: Sum,
    /// Distinct symbols: the instances of a template.
    pub instances: FxHashSet<Id>,
    /// The functions that are defined on its line. Line tables name no class, and their symbols do.
    on_its_line: FxHashSet<Id>,
}

/// The symbols of one log, by file and line.
type Defined<'a> = FxHashMap<(&'a Text<'a>, u64), Vec<&'a Text<'a>>>;

/// Which of the large tables to keep.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub functions: bool,
    pub origins: Option<At>,
}

pub struct Code {
    pub chosen: ActiveFilter,
    pub opcodes: Names,
    pub total: BeforeAfter,
    pub files: FxHashMap<Id, BeforeAfter>,
    /// By file and symbol.
    pub functions: FxHashMap<(Id, Id), PackedEnds>,
    /// By symbol, the line that defines it.
    pub lines: Vec<Option<NonZeroU32>>,
    /// Each pass's changes.
    pub passes: FxHashMap<Id, ByOpcode>,
    pub origins: FxHashMap<Source, OriginTotal>,
    /// Kept with the origins after optimization.
    pub sites: Sites,
    /// By pass, and by symbol where functions were recorded.
    pub hoists: FxHashMap<(Id, Option<Id>), ByOpcode>,
    detail: Detail,
    origin_symbols: Names,
    families: Names,
    /// By the id in `origin_symbols`.
    family_of: Vec<Option<Id>>,
}

impl Code {
    pub fn new(filter: &Filter, detail: Detail) -> Self {
        Self {
            chosen: ActiveFilter::new(filter),
            opcodes: Names::default(),
            total: BeforeAfter::default(),
            files: FxHashMap::default(),
            functions: FxHashMap::default(),
            lines: Vec::new(),
            passes: FxHashMap::default(),
            origins: FxHashMap::default(),
            sites: Sites::default(),
            hoists: FxHashMap::default(),
            detail,
            origin_symbols: Names::default(),
            families: Names::default(),
            family_of: Vec::new(),
        }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        let Some(file) = self.chosen.files.choose(entry.file.as_bytes()) else { return };
        let log = entry.log;
        let (is_narrowed, keeps_functions) = (self.chosen.symbols.is_narrowed(), self.detail.functions);
        let imported = log.functions.iter().filter(|function| function.body.is_some());
        let imported: FxHashSet<&Text> =
            imported.flat_map(|body| body.was.iter().chain([&body.function])).collect();
        let renamed: FxHashMap<&Text, &Text> = log
            .functions
            .iter()
            .filter_map(|function| Some((function.was.as_ref()?, &function.function)))
            .collect();
        let counts = |at| if at == At::Before { entry.counts_before } else { entry.counts_after };
        // The sign with which a line goes into the totals, and its symbol if it is a chosen one.
        let weigh = |chosen: &mut ActiveFilter, at, function: &Option<Text>| match function {
            None => (Sum::from(!is_narrowed), None),
            Some(name) if imported.contains(name) => (-Sum::from(!is_narrowed), None),
            Some(_) if !is_narrowed && !keeps_functions => (0, None),
            Some(name) => {
                let last_name = renamed.get(name).copied().filter(|_| at == At::Before).unwrap_or(name);
                let symbol = chosen.symbol(last_name);
                (Sum::from(is_narrowed && symbol.is_some()), symbol)
            }
        };

        for histogram in log.histograms.iter().filter(|histogram| counts(histogram.at)) {
            let (sign, symbol) = weigh(&mut self.chosen, histogram.at, &histogram.function);
            if sign != 0 {
                for ends in [&mut self.total, self.files.entry(file).or_default()] {
                    ends.at_mut(histogram.at).add_record(histogram, sign, &mut self.opcodes);
                }
            }
            if let Some(symbol) = symbol.filter(|_| keeps_functions) {
                let packed = self.functions.entry((file, symbol)).or_default();
                let mut ends = packed.unpacked();
                ends.at_mut(histogram.at).add_record(histogram, 1, &mut self.opcodes);
                *packed = ends.packed();
            }
        }
        for function in log.functions.iter().filter(|_| keeps_functions) {
            if let Some(symbol) = function.line.and_then(|_| self.chosen.symbol(&function.function)) {
                *row(&mut self.lines, symbol) =
                    function.line.and_then(|line| NonZeroU32::new(line.try_into().ok()?));
            }
        }
        let at = self.detail.origins;
        let mut defined = Defined::default();
        for function in log.functions.iter().filter(|_| at.is_some() && !log.origins.is_empty()) {
            if let Some(place) = function.file.as_ref().zip(function.line) {
                defined.entry(place).or_default().push(&function.function);
            }
        }
        for origin in log.origins.iter().filter(|origin| Some(origin.at) == at && counts(origin.at)) {
            let (sign, _) = weigh(&mut self.chosen, origin.at, &origin.function);
            if sign != 0 {
                self.add_origin(origin, sign, &log.module.directory, &defined);
            }
        }
        for site in log.sites.iter().filter(|_| at == Some(At::After) && entry.counts_after) {
            if !imported.contains(&site.function) && self.chosen.symbol(&site.function).is_some() {
                self.sites.add(site, &log.module.directory);
            }
        }
        self.add_changes(entry);
        self.add_hoists(entry);
    }

    fn add_origin<'a>(&mut self, origin: &'a Origin, sign: Sum, directory: &Text, defined: &Defined<'a>) {
        let instance = origin.origin.as_ref().map(|symbol| self.origin_symbols.id(symbol.as_bytes()));
        let source = instance.map(|id| {
            let family = *row(&mut self.family_of, id).get_or_insert_with(|| {
                self.families.id(symbols::family(&self.origin_symbols.text(id)).as_bytes())
            });
            let file = origin.file.as_ref().map(|file| paths::absolute(directory, file));
            (self.families.get(family), file.unwrap_or_default(), origin.line.unwrap_or(0))
        });
        let total = self.origins.entry(source).or_default();
        total.opcodes.add_record(&origin.opcodes, sign, &mut self.opcodes);
        total.inlined += sign * Sum::from(origin.inlined);
        total.sites += sign * Sum::from(origin.sites);
        total.instances.extend(instance);
        let is_mangled =
            origin.origin.as_ref().is_some_and(|name| matches!(name.as_bytes(), [b'_', b'Z' | b'R', ..]));
        let place = origin.file.as_ref().zip(origin.line).filter(|_| !is_mangled);
        let neighbours = place.and_then(|place| defined.get(&place)).into_iter().flatten();
        total.on_its_line.extend(neighbours.map(|symbol| self.origin_symbols.id(symbol.as_bytes())));
    }

    /// The source function with this key in `origins`, under the name that it has in other tables.
    pub fn named(&self, key: &Source) -> Source {
        let ((_, path, line), total) = (key.as_ref()?, &self.origins[key]);
        let texts = |ids: &FxHashSet<Id>| {
            let mut texts: Vec<String> = ids.iter().map(|&id| self.origin_symbols.get(id)).collect();
            texts.sort_unstable();
            texts
        };
        let (instances, mut mangled) = (texts(&total.instances), texts(&total.on_its_line));
        let name = symbols::plain(instances.first()?);
        mangled.retain(|symbol| symbols::is_called(symbol, &name));
        // A macro can define the methods of several classes on one line.
        let is_known = !mangled.is_empty()
            && mangled.windows(2).all(|it| symbols::family(&it[0]) == symbols::family(&it[1]));
        Some((symbols::shared_name(if is_known { &mangled } else { &instances }), path.clone(), *line))
    }

    fn add_changes(&mut self, entry: &ModuleLog) {
        let is_narrowed = self.chosen.symbols.is_narrowed();
        for pass in &entry.log.passes {
            if let Some(name) = self.chosen.passes.choose(pass.name.as_bytes()).filter(|_| !is_narrowed) {
                self.passes.entry(name).or_default().add_record(&pass.opcodes, 1, &mut self.opcodes);
            }
        }
        for hotspot in entry.log.hotspots.iter().filter(|_| is_narrowed) {
            let name = self.chosen.passes.choose(hotspot.name.as_bytes());
            if let Some((name, _)) = name.zip(self.chosen.symbol(&hotspot.function)) {
                self.passes.entry(name).or_default().add_record(&hotspot.opcodes, 1, &mut self.opcodes);
            }
        }
    }

    fn add_hoists(&mut self, entry: &ModuleLog) {
        let by_function = entry.log.hoists.iter().any(|hoist| hoist.function.is_some());
        for hoist in entry.log.hoists.iter().filter(|hoist| hoist.function.is_some() == by_function) {
            let Some(name) = self.chosen.passes.choose(hoist.name.as_bytes()) else { continue };
            let symbol = hoist.function.as_ref().and_then(|symbol| self.chosen.symbol(symbol));
            if symbol.is_some() || !self.chosen.symbols.is_narrowed() {
                self.hoists.entry((name, symbol)).or_default().add_record(
                    &hoist.opcodes,
                    1,
                    &mut self.opcodes,
                );
            }
        }
    }
}

/// Every opcode of LLVM 14 to 23, so that one that a build happens to lack is not taken for a typo.
const OPCODES: &str = "add addrspacecast alloca and ashr atomicrmw bitcast br call callbr catchpad catchret \
    catchswitch cleanuppad cleanupret cmpxchg extractelement extractvalue fadd fcmp fdiv fence fmul fneg fpext \
    fptosi fptoui fptrunc freeze frem fsub getelementptr icmp indirectbr insertelement insertvalue inttoptr \
    invoke landingpad load lshr mul or phi ptrtoaddr ptrtoint resume ret sdiv select sext shl shufflevector \
    sitofp srem store sub switch trunc udiv uitofp unreachable urem va_arg xor zext";

pub fn check_opcode(opcode: &str) -> anyhow::Result<()> {
    if OPCODES.split_whitespace().any(|known| known == opcode) {
        return Ok(());
    }
    Err(crate::model::names::miss("opcode", opcode, OPCODES.split_whitespace().map(str::to_owned)))
}
