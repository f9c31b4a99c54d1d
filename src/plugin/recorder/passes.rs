//! The table of passes and analyses, and what is known of them by name.

use rustc_hash::FxHashMap;

use super::counts::OPCODE_SLOTS;
use crate::format::names::PASS_MANAGER;

pub type PassId = u16;

/// The row that takes what pass managers do, and whatever happens between passes.
pub const MANAGER: PassId = 0;

const RECENT_BITS: u32 = 11;

/// How many instructions may be recounted to check one pass's word that it changed nothing.
const CHECK_ALLOWANCE: u32 = 400;

/// CGSCC passes whose changes stay near their SCC: see `Ledger::recount_around`. Any other may
/// have changed the whole module.
const KNOWN_LOCAL: [&str; 4] =
    ["InlinerPass", "PostOrderFunctionAttrsPass", "ArgumentPromotionPass", "CoroSplitPass"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Pass,
    Analysis,
    /// A pass manager, adaptor or wrapper.
    Manager,
    /// `passtat-snapshot`, whose time is our overhead.
    Ours,
}

pub struct PassRow {
    pub name: Box<str>,
    pub kind: Kind,
    pub runs: u64,
    pub changed: u64,
    pub ticks: u64,
    pub opcodes: Option<Box<[i64; OPCODE_SLOTS]>>,
    pub stays_near_scc: bool,
    /// Whether it puts new functions anywhere in the module.
    pub splits: bool,
    /// Its place in each function's table, given on first use so that those tables stay short.
    pub column: Option<u16>,
    understates: bool,
    check_allowance: u32,
}

impl PassRow {
    fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            runs: 0,
            changed: 0,
            ticks: 0,
            opcodes: None,
            stays_near_scc: KNOWN_LOCAL.contains(&name),
            splits: name == "CoroSplitPass",
            column: None,
            understates: false,
            check_allowance: CHECK_ALLOWANCE,
        }
    }

    /// Whether to recount `size` instructions although the pass reports no change. A pass under
    /// development often gets that wrong, so each is checked at first, and for good once caught.
    /// The allowance is in instructions, not time, so that counts never depend on the machine.
    #[inline]
    pub fn doubt(&mut self, size: u32) -> bool {
        // A recount has a fixed cost, however small the function.
        let left = self.check_allowance.checked_sub(size.saturating_add(50));
        self.check_allowance = left.unwrap_or(self.check_allowance);
        self.understates || left.is_some()
    }

    pub fn caught_understating(&mut self) {
        self.understates = true;
    }
}

pub struct Passes {
    pub rows: Vec<PassRow>,
    /// The pass in each column.
    pub columns: Vec<PassId>,
    /// Names are static strings, so their addresses spare us hashing them.
    recent: Box<[(usize, u32, PassId); 1 << RECENT_BITS]>,
    by_name: FxHashMap<&'static [u8], PassId>,
}

impl Passes {
    pub fn new() -> Self {
        let mut rows = Vec::with_capacity(192);
        rows.push(PassRow::new(PASS_MANAGER, Kind::Manager));
        Self {
            rows,
            columns: Vec::new(),
            recent: Box::new([(0, 0, 0); 1 << RECENT_BITS]),
            by_name: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn id(&mut self, name: &'static [u8], is_analysis: bool) -> PassId {
        let address = name.as_ptr().addr();
        let slot = address.wrapping_mul(0x9E37_79B9_7F4A_7C15_u64 as usize) >> (usize::BITS - RECENT_BITS);
        match self.recent[slot] {
            (recent, length, id) if recent == address && length as usize == name.len() => id,
            _ => self.find(name, is_analysis, slot),
        }
    }

    #[cold]
    fn find(&mut self, name: &'static [u8], is_analysis: bool, slot: usize) -> PassId {
        let id = *self.by_name.entry(name).or_insert_with(|| {
            let name = String::from_utf8_lossy(name);
            self.rows
                .push(PassRow::new(&name, if is_analysis { Kind::Analysis } else { kind_of_pass(&name) }));
            PassId::try_from(self.rows.len() - 1).expect("fewer than 65,536 passes")
        });
        self.recent[slot] = (name.as_ptr().addr(), name.len() as u32, id);
        id
    }

    #[inline]
    pub fn row(&mut self, id: PassId) -> &mut PassRow {
        &mut self.rows[usize::from(id)]
    }

    #[inline]
    pub fn column(&mut self, id: PassId) -> usize {
        let column = self.rows[usize::from(id)].column.get_or_insert_with(|| {
            self.columns.push(id);
            self.columns.len() as u16 - 1
        });
        usize::from(*column)
    }
}

fn kind_of_pass(name: &str) -> Kind {
    const MANAGER_ENDINGS: [&str; 5] =
        ["PassManager", "PassAdaptor", "RepeatedPass", "ModuleInlinerWrapperPass", "CoroConditionalWrapper"];
    let class = name.split('<').next().unwrap_or(name);
    if MANAGER_ENDINGS.iter().any(|ending| class.ends_with(ending)) {
        Kind::Manager
    } else if name == "passtat-snapshot" {
        Kind::Ours
    } else {
        Kind::Pass
    }
}
