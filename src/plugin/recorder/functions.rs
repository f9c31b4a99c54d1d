//! Follows functions through renaming, replacement and deletion.
//!
//! A function is known by its address for as long as it lives. A new function that takes the name
//! of a dead or emptied one, as after argument promotion, is the same function.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::counts::Counts;
use super::history::History;
use super::host::{Handle, Ir};

pub type FunctionId = u32;

pub struct FunctionRow {
    pub name: Rc<[u8]>,
    pub first_name: Rc<[u8]>,
    /// `None` once deleted.
    pub handle: Option<Handle>,
    pub available_externally: bool,
    /// `None` if a pass made the function.
    pub initial: Option<Box<Counts>>,
    pub initial_size: u32,
    pub counts: Counts,
    pub size: u32,
    pub ticks: u64,
    pub history: History,
}

#[derive(Default)]
pub struct Functions {
    pub rows: Vec<FunctionRow>,
    by_handle: FxHashMap<Handle, FunctionId>,
    by_name: FxHashMap<Rc<[u8]>, FunctionId>,
    /// Dozens of passes in a row run on one function.
    last: Option<(Handle, FunctionId)>,
    unnamed: u32,
}

impl Functions {
    #[inline]
    pub fn row(&mut self, id: FunctionId) -> &mut FunctionRow {
        &mut self.rows[id as usize]
    }

    pub fn any_alive(&self) -> bool {
        !self.by_handle.is_empty()
    }

    #[inline]
    pub fn find(&mut self, handle: Handle) -> Option<FunctionId> {
        match self.last {
            Some((last, id)) if last == handle => Some(id),
            _ => {
                let id = *self.by_handle.get(&handle)?;
                self.last = Some((handle, id));
                Some(id)
            }
        }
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
            self.rows.push(FunctionRow {
                name: name.clone(),
                first_name: name.clone(),
                handle: None,
                available_externally: ir.is_available_externally(handle),
                initial: None,
                initial_size: 0,
                counts: Counts::ZERO,
                size: 0,
                ticks: 0,
                history: History::default(),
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
