//! The table of passes and analyses, and what is known of them by name.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::history::Cell;
use crate::format::names;
use crate::format::pass_names::is_a_manager;
use crate::plugin::collectors::{FunctionId, PassId};
use crate::plugin::llvm::OPCODE_SLOTS;
use crate::plugin::sys::libraries;

/// The row that takes what pass managers do, and whatever happens between passes.
pub const MANAGER: PassId = 0;
/// The row that takes changes whose author is not known.
pub const UNATTRIBUTED: PassId = 1;

const RECENT_BITS: u32 = 11;

/// How many instructions may be recounted to check one pass's word that it changed nothing.
const CHECK_ALLOWANCE: u32 = 350;
/// A recount has a fixed cost, however small the function.
const LEAST_CHECK: u32 = 50;
const UNLIMITED: u32 = u32::MAX;

/// CGSCC passes whose changes stay near their SCC: see `Ledger::recount_around`. Any other may
/// have changed the whole module.
const KNOWN_LOCAL: [&str; 4] =
    ["InlinerPass", "PostOrderFunctionAttrsPass", "ArgumentPromotionPass", "CoroSplitPass"];

/// Passes whose changes call for no recount: they are to attributes or globals, or delete whole
/// functions, of which we hear anyway.
const KNOWN_TO_KEEP_INSTRUCTIONS: [&str; 5] = [
    "ConstantMergePass",
    "GlobalDCEPass",
    "InferFunctionAttrsPass",
    "PostOrderFunctionAttrsPass",
    "ReversePostOrderFunctionAttrsPass",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Pass,
    Analysis,
    /// A pass manager, adaptor or wrapper.
    Manager,
    /// `passtat-snapshot`, whose time is our overhead.
    Ours,
}

pub struct PassEntry {
    pub name: Box<str>,
    pub kind: Kind,
    pub runs: u64,
    pub changed: u64,
    pub unreported: u64,
    /// The plugin that it is in.
    pub library: Option<Box<[u8]>>,
    /// Processor time, and the waiting beside it.
    pub ticks: u64,
    pub wait: u64,
    /// The part of `ticks` in the runs that changed something, which are the fewer.
    pub changing_ticks: u64,
    pub opcodes: Option<Box<[i64; OPCODE_SLOTS]>>,
    pub stays_near_scc: bool,
    pub keeps_instructions: bool,
    /// Whether it puts new functions anywhere in the module.
    pub splits: bool,
    /// By function. It is empty until the pass has run on one, or changed one.
    pub cells: Vec<Cell>,
    check_allowance: u32,
}

impl PassEntry {
    fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            runs: 0,
            changed: 0,
            unreported: 0,
            library: None,
            ticks: 0,
            wait: 0,
            changing_ticks: 0,
            opcodes: None,
            stays_near_scc: KNOWN_LOCAL.contains(&name),
            keeps_instructions: KNOWN_TO_KEEP_INSTRUCTIONS.contains(&name),
            splits: name == "CoroSplitPass",
            cells: Vec::new(),
            check_allowance: if kind == Kind::Pass { CHECK_ALLOWANCE } else { 0 },
        }
    }

    #[inline(always)]
    pub fn add_run(&mut self, ticks: u64) {
        self.runs += 1;
        self.ticks += ticks;
    }

    /// `room` is for how many functions to make room, if there is none for this one.
    #[inline]
    pub fn cell(&mut self, function: FunctionId, room: usize) -> &mut Cell {
        if function as usize >= self.cells.len() {
            self.cells.reserve_exact(room - self.cells.len());
            self.cells.resize(room, Cell::EMPTY);
        }
        &mut self.cells[function as usize]
    }

    /// Whether to recount `size` instructions although the pass reports no change. A pass under
    /// development often gets that wrong, so each is checked at first, and for good once it is distrusted.
    /// The allowance is in instructions, not time, so that counts never depend on the machine.
    #[inline]
    pub fn must_verify(&self, size: u32) -> bool {
        size < self.check_allowance
    }

    /// As `must_verify`, and pays for the recount.
    pub fn verify_unchanged(&mut self, size: u32) -> bool {
        let must_verify = self.must_verify(size);
        if must_verify && !self.is_distrusted() {
            self.check_allowance = self.check_allowance.saturating_sub(size + LEAST_CHECK);
        }
        must_verify
    }

    /// Whether there is a count on both sides of each of its runs.
    pub fn is_distrusted(&self) -> bool {
        self.check_allowance == UNLIMITED
    }
}

#[derive(Clone, Copy)]
struct Recent {
    address: usize,
    length: u32,
    id: PassId,
    kind: Kind,
}

pub struct Passes {
    pub rows: Vec<PassEntry>,
    /// Names are static strings, so their addresses spare us hashing them.
    recent: Box<[Recent; 1 << RECENT_BITS]>,
    by_name: FxHashMap<&'static [u8], PassId>,
    distrusts_all: bool,
}

impl Passes {
    pub fn new(distrusts_all: bool) -> Self {
        let mut rows = Vec::with_capacity(192);
        rows.extend(
            [names::PASS_MANAGER, names::UNATTRIBUTED].map(|name| PassEntry::new(name, Kind::Manager)),
        );
        Self {
            rows,
            distrusts_all,
            recent: Box::new(
                [Recent { address: 0, length: 0, id: MANAGER, kind: Kind::Manager }; 1 << RECENT_BITS],
            ),
            by_name: FxHashMap::with_capacity_and_hasher(192, FxBuildHasher),
        }
    }

    #[inline]
    pub fn id(&mut self, name: &'static [u8], is_analysis: bool) -> (PassId, Kind) {
        self.recent(name).unwrap_or_else(|| self.find(name, is_analysis))
    }

    #[inline(always)]
    pub fn recent(&self, name: &[u8]) -> Option<(PassId, Kind)> {
        let recent = &self.recent[slot_of(name)];
        (recent.address == name.as_ptr().addr() && recent.length == name.len() as u32)
            .then_some((recent.id, recent.kind))
    }

    #[cold]
    fn find(&mut self, name: &'static [u8], is_analysis: bool) -> (PassId, Kind) {
        let id = *self.by_name.entry(name).or_insert_with(|| {
            let text = String::from_utf8_lossy(name);
            let mut row =
                PassEntry::new(&text, if is_analysis { Kind::Analysis } else { kind_of_pass(&text) });
            if row.kind == Kind::Pass {
                row.library = libraries::plugin_holding(name);
                if self.distrusts_all || row.library.is_some() {
                    (row.check_allowance, row.keeps_instructions) = (UNLIMITED, false);
                }
            }
            self.rows.push(row);
            PassId::try_from(self.rows.len() - 1).expect("fewer than 65,536 passes")
        });
        let kind = self.row(id).kind;
        // The fast path takes only what is in this table.
        if !self.row(id).is_distrusted() {
            self.recent[slot_of(name)] =
                Recent { address: name.as_ptr().addr(), length: name.len() as u32, id, kind };
        }
        (id, kind)
    }

    #[cold]
    pub fn distrust(&mut self, id: PassId) {
        self.row(id).check_allowance = UNLIMITED;
        self.recent.iter_mut().filter(|recent| recent.id == id).for_each(|recent| recent.address = 0);
    }

    #[inline]
    pub fn row(&mut self, id: PassId) -> &mut PassEntry {
        &mut self.rows[usize::from(id)]
    }
}

#[inline(always)]
fn slot_of(name: &[u8]) -> usize {
    ((name.as_ptr().addr() as u32).wrapping_mul(0x9E37_79B9) >> (u32::BITS - RECENT_BITS)) as usize
}

fn kind_of_pass(name: &str) -> Kind {
    if is_a_manager(name) {
        Kind::Manager
    } else if name == "passtat-snapshot" {
        Kind::Ours
    } else {
        Kind::Pass
    }
}
