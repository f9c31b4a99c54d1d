//! What the back end is running: as LLVM's crash-report stack tells, or on the new pass manager its callbacks.

use std::ptr;

use llvm_sys::core as c_api;
use llvm_sys::prelude::LLVMModuleRef;

use super::abi::{Bytes, RawUnit, StackReader, UnitKind, Yielded};
use super::handles::{Address, Function};
use super::module::{Module, module_of};
use super::shim;
use crate::format::pass_names;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity<'a> {
    /// This LLVM keeps no such stack.
    Unknown,
    /// Outside the pass manager's run.
    Emission,
    Manager,
    Pass(&'a [u8]),
}

/// It reads the stack of the thread that made it, and can't be sent to another.
pub struct BackendReader {
    reader: StackReader,
    /// The module that the optimizer left, which is only compared.
    optimized: Option<Address>,
    /// The runs that callbacks have told of, the innermost last, each with its function.
    told: Vec<(Activity<'static>, Option<Address>)>,
    pub has_been_told: bool,
    /// As their first run found it, if the optimizer never saw it.
    pub told_module: Option<CompiledModule>,
}

/// What can still be known of a module that we never saw in the optimizer.
pub struct CompiledModule {
    pub source: Vec<u8>,
    pub functions: Vec<(Address, Vec<u8>)>,
}

impl BackendReader {
    /// Has `tell` called whenever a pass manager ends a run.
    ///
    /// # Safety
    /// `tell` has `end_run` called before the host goes on, if this reader is still in use.
    pub unsafe fn new(module: Option<Module>, tell: Yielded) -> Self {
        let module = module.map_or(ptr::null_mut(), Module::pointer);
        // SAFETY: the module is alive, or null.
        let reader = unsafe { shim::passtat_stack_reader(module, tell) };
        Self {
            reader,
            optimized: Address::of(module),
            told: Vec::new(),
            has_been_told: false,
            told_module: None,
        }
    }

    /// # Safety
    /// `unit` is alive.
    pub unsafe fn begin_pass(&mut self, name: &'static [u8], unit: RawUnit) {
        if !std::mem::replace(&mut self.has_been_told, true) && self.optimized.is_none() {
            // SAFETY: by this function's contract.
            self.told_module = unsafe { module_of(unit).map(|module| CompiledModule::of(module)) };
        }
        // A loop or a machine function is run on inside a run on its function.
        let own = Address::of(unit.pointer).filter(|_| unit.kind == UnitKind::Function);
        let function = own.or(self.told.last().and_then(|outer| outer.1));
        let is_a_manager = str::from_utf8(name).is_ok_and(pass_names::is_a_manager);
        self.told.push((if is_a_manager { Activity::Manager } else { Activity::Pass(name) }, function));
    }

    pub fn end_pass(&mut self) {
        self.told.pop();
    }

    /// Makes it take whichever module it sees compiled.
    pub fn without_module(mut self) -> Self {
        (self.reader.module, self.optimized) = (ptr::null_mut(), None);
        self
    }

    /// Calls `look` with what is running, and the function that it runs on. It is safe in a signal handler.
    pub fn read<T>(&mut self, look: impl FnOnce(Activity, Option<Address>) -> T) -> T {
        if let Some(&(activity, function)) = self.told.last() {
            return look(activity, function);
        } else if self.reader.head.is_null() {
            return look(Activity::Unknown, None);
        }
        // SAFETY: the shim follows `manager` only until `end_run`, and a running pass keeps its name.
        let (top, pass) = unsafe {
            let top = shim::passtat_read_stack(&mut self.reader);
            let pass = top.pass.get();
            (top, pass)
        };
        let activity = match (top.in_manager, pass) {
            (false, _) => Activity::Emission,
            (true, b"") => Activity::Manager,
            (true, name) => Activity::Pass(name),
        };
        look(activity, Address::of(top.function))
    }

    /// Whether the back end is over. It isn't after a run inside a pass, or after one on a copy of
    /// the module, which rustc makes to write both assembly and an object.
    pub fn end_run(&mut self) -> bool {
        if self.read(|activity, _| matches!(activity, Activity::Manager | Activity::Pass(_))) {
            return false;
        }
        self.reader.manager = ptr::null_mut();
        let Some(optimized) = self.optimized else { return true };
        let ran_on =
            std::mem::replace(&mut self.reader.module, ptr::without_provenance_mut(optimized.0.get()));
        Address::of(ran_on) == Some(optimized)
    }

    /// For a reader that was given no module, the one that it has seen.
    ///
    /// # Safety
    /// It is called from `tell`, the first time that `end_run` is true.
    pub unsafe fn compiled_module(&self) -> Option<CompiledModule> {
        let module =
            Some(self.reader.module).filter(|module| self.optimized.is_none() && !module.is_null())?.cast();
        // SAFETY: by this function's contract, its pass manager is just ending its run on the module.
        Some(unsafe { CompiledModule::of(module) })
    }
}

impl CompiledModule {
    /// # Safety
    /// `module` is alive.
    unsafe fn of(module: LLVMModuleRef) -> Self {
        // SAFETY: by this function's contract.
        unsafe {
            let mut size = 0;
            let data = c_api::LLVMGetSourceFileName(module, &mut size).cast();
            let functions =
                std::iter::successors(Function::new(c_api::LLVMGetFirstFunction(module)), |function| {
                    Function::new(c_api::LLVMGetNextFunction(function.pointer()))
                });
            let functions =
                functions.map(|function| (function.address(), function.name().to_vec())).collect();
            Self { source: Bytes { data, size }.get().to_vec(), functions }
        }
    }
}
