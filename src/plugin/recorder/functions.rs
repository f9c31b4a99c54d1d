//! Follows functions through renaming, replacement and deletion.
//!
//! A function is known by its address for as long as it lives. A new function that takes the name
//! of a dead or emptied one, as after argument promotion, is the same function.

use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::counts::Counts;
use super::history::Summary;
use super::host::{Handle, Ir};

pub type FunctionId = u32;

pub struct FunctionRow {
    pub name: Rc<[u8]>,
    pub first_name: Rc<[u8]>,
    /// `None` once deleted.
    pub handle: Option<Handle>,
    pub available_externally: bool,
    /// 0 if a pass made the function.
    pub initial_size: u32,
    pub size: u32,
    pub ticks: u64,
    /// Of the history that has been released.
    pub summary: Summary,
}

pub struct Functions {
    pub rows: Vec<FunctionRow>,
    /// By id, as `rows`, but large and so released before the back end.
    pub counts: Vec<Counts>,
    /// Those of the functions that the pipeline began with, which come first.
    pub initial: Vec<Counts>,
    by_handle: FxHashMap<Handle, FunctionId>,
    by_name: FxHashMap<Rc<[u8]>, FunctionId>,
    /// Dozens of passes in a row run on one function.
    last: Option<(Handle, FunctionId)>,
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
            by_handle: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
            by_name: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
            last: None,
            unnamed: 0,
        }
    }

    #[inline]
    pub fn row(&mut self, id: FunctionId) -> &mut FunctionRow {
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

    pub fn any_alive(&self) -> bool {
        !self.by_handle.is_empty()
    }

    /// The function that was last found.
    #[inline]
    pub fn last(&self) -> Option<(Handle, FunctionId)> {
        self.last
    }

    #[inline]
    pub fn find(&mut self, handle: Handle) -> Option<FunctionId> {
        match self.last {
            Some((last, id)) if last == handle => Some(id),
            _ => self.find_another(handle),
        }
    }

    #[inline(never)]
    fn find_another(&mut self, handle: Handle) -> Option<FunctionId> {
        let id = self.id_of(handle)?;
        self.last = Some((handle, id));
        Some(id)
    }

    pub fn id_of(&self, handle: Handle) -> Option<FunctionId> {
        self.by_handle.get(&handle).copied()
    }

    pub fn forget(&mut self, id: FunctionId) {
        if let Some(handle) = self.row(id).handle.take() {
            self.by_handle.remove(&handle);
            self.last = None;
        }
    }

    /// Starts to follow a function that `find` doesn't know. Its counts are still to be taken.
    pub fn adopt(&mut self, handle: Handle, ir: &mut impl Ir) -> FunctionId {
        let name: Rc<[u8]> = match ir.name(handle) {
            b"" => {
                self.unnamed += 1;
                format!("(unnamed-{})", self.unnamed - 1).into_bytes().into()
            }
            name => name.into(),
        };
        if let Some(&holder) = self.by_name.get(&name) {
            self.notice_renaming(holder, ir);
        }
        let predecessor =
            self.by_name.get(&name).copied().filter(|&id| self.rows[id as usize].handle.is_none());
        let id = predecessor.unwrap_or_else(|| {
            if self.rows.len() == self.rows.capacity() {
                // Every pass's table follows this one, so doubling would be dear.
                self.rows.reserve_exact(self.rows.len() / 4 + 4);
            }
            self.counts.push(Counts::ZERO);
            self.rows.push(FunctionRow {
                name: name.clone(),
                first_name: name.clone(),
                handle: None,
                available_externally: ir.is_available_externally(handle),
                initial_size: 0,
                size: 0,
                ticks: 0,
                summary: Summary::default(),
            });
            self.rows.len() as FunctionId - 1
        });
        self.row(id).handle = Some(handle);
        ir.watch(id, Some(handle));
        self.by_handle.insert(handle, id);
        self.by_name.insert(name, id);
        id
    }

    pub fn notice_renaming(&mut self, id: FunctionId, ir: &mut impl Ir) {
        let row = &mut self.rows[id as usize];
        let Some(handle) = row.handle else { return };
        let name = ir.name(handle);
        if name.is_empty() && !ir.has_body(handle) {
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
