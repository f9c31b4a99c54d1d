//! Follows functions through renaming, replacement and deletion.
//!
//! A function is known by its address for as long as it lives. A new function that takes the name
//! of a dead or emptied one, as after argument promotion, is the same function.

use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::history::Summary;
use crate::plugin::collectors::{FunctionId, PassId};
use crate::plugin::llvm::{Address, Counts, Definition, Ir};

pub struct FunctionEntry {
    pub name: Rc<[u8]>,
    pub first_name: Rc<[u8]>,
    pub definition: Option<Box<Definition>>,
    /// `None` once deleted.
    pub address: Option<Address>,
    pub available_externally: bool,
    /// 0 if a pass made the function.
    pub initial_size: u32,
    pub size: u32,
    /// How many pass runs had begun when it was last counted.
    pub counted_at: u32,
    /// The last pass that ran on it alone and reported a change, or that changed its counts.
    pub changer: Option<PassId>,
    /// Processor time, and the waiting beside it.
    pub ticks: u64,
    pub wait: u64,
    /// Of the history that has been released.
    pub summary: Summary,
}

pub struct Functions {
    pub rows: Vec<FunctionEntry>,
    /// By id, as `rows`, but large and so released before the back end.
    pub counts: Vec<Counts>,
    /// Those of the functions that the pipeline began with, which come first.
    pub initial: Vec<Counts>,
    by_address: FxHashMap<Address, FunctionId>,
    by_name: FxHashMap<Rc<[u8]>, FunctionId>,
    /// Dozens of passes in a row run on one function.
    last: Option<(Address, FunctionId)>,
    unnamed: u32,
}

impl Functions {
    /// With room for some that passes make: a table that grows is copied whole.
    pub fn expecting(count: usize) -> Self {
        let room = count + count / 64;
        Self {
            rows: Vec::with_capacity(room),
            counts: Vec::with_capacity(room),
            initial: Vec::with_capacity(count),
            by_address: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
            by_name: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
            last: None,
            unnamed: 0,
        }
    }

    #[inline]
    pub fn row(&mut self, id: FunctionId) -> &mut FunctionEntry {
        &mut self.rows[id as usize]
    }

    /// What a table by function should have room for.
    pub fn room(&self) -> usize {
        self.rows.capacity()
    }

    /// Keeps what it takes to name a function and give its size.
    pub fn release(&mut self) {
        (self.counts, self.initial, self.by_name) = Default::default();
    }

    /// The function that was last found.
    #[inline]
    pub fn last(&self) -> Option<(Address, FunctionId)> {
        self.last
    }

    #[inline]
    pub fn find(&mut self, address: Address) -> Option<FunctionId> {
        match self.last {
            Some((last, id)) if last == address => Some(id),
            _ => self.find_another(address),
        }
    }

    #[inline(never)]
    fn find_another(&mut self, address: Address) -> Option<FunctionId> {
        let id = self.id_of(address)?;
        self.last = Some((address, id));
        Some(id)
    }

    pub fn id_of(&self, address: Address) -> Option<FunctionId> {
        self.by_address.get(&address).copied()
    }

    pub fn forget(&mut self, id: FunctionId) {
        if let Some(address) = self.row(id).address.take() {
            self.by_address.remove(&address);
            self.last = None;
        }
    }

    /// Starts to follow a function that `find` doesn't know. Its counts are still to be taken.
    pub fn adopt<I: Ir>(&mut self, ir: I, function: I::Function) -> FunctionId {
        let address = ir.address(function);
        let name: Rc<[u8]> = match ir.name(function) {
            b"" => {
                self.unnamed += 1;
                format!("(unnamed-{})", self.unnamed - 1).into_bytes().into()
            }
            name => name.into(),
        };
        if let Some(&holder) = self.by_name.get(&name) {
            self.notice_renaming(ir, holder);
        }
        let predecessor =
            self.by_name.get(&name).copied().filter(|&id| self.rows[id as usize].address.is_none());
        let id = predecessor.unwrap_or_else(|| {
            if self.rows.len() == self.rows.capacity() {
                // Every pass's table follows this one, so doubling would be dear.
                self.rows.reserve_exact(self.rows.len() / 4 + 4);
            }
            self.counts.push(Counts::ZERO);
            self.rows.push(FunctionEntry {
                name: name.clone(),
                first_name: name.clone(),
                definition: ir.definition(function),
                address: None,
                available_externally: ir.is_available_externally(function),
                initial_size: 0,
                size: 0,
                counted_at: 0,
                changer: None,
                ticks: 0,
                wait: 0,
                summary: Summary::default(),
            });
            self.rows.len() as FunctionId - 1
        });
        self.row(id).address = Some(address);
        ir.watch(id, Some(function));
        self.by_address.insert(address, id);
        self.by_name.insert(name, id);
        id
    }

    pub fn notice_renaming(&mut self, ir: impl Ir, id: FunctionId) {
        let row = &mut self.rows[id as usize];
        let Some(function) = ir.watched(id) else { return };
        let name = ir.name(function);
        if name.is_empty() && !ir.has_body(function) {
            // Its name and body went to another function, and it waits to be deleted.
            self.forget(id);
            ir.watch(id, None);
        } else if !name.is_empty() && *name != *row.name {
            if self.by_name.get(&row.name) == Some(&id) {
                self.by_name.remove(&row.name);
            }
            row.name = name.into();
            self.by_name.insert(row.name.clone(), id);
        }
    }
}
