//! Receives the shim's callbacks. No panic gets past them.
//!
//! Each takes the context that `register` made. The host calls them on one thread, never one
//! inside another, and `finish` last: so each may borrow the context as its own.

use std::ffi::c_void;
use std::ptr;

use super::ir::{self, HostIr};
use super::shim::{self, Bytes, Claim, Hooks, RawUnit};
use crate::format::Statistic;
use crate::plugin::fault;
use crate::plugin::phase::{Hint, Hints};
use crate::plugin::pipeline::Pipeline;
use crate::plugin::recorder::Unit;
use crate::plugin::settings::SETTINGS;

/// What we keep for one `PassBuilder`.
#[derive(Default)]
struct Context {
    pipeline: Option<Pipeline>,
    hints: Hints,
    /// After a panic the books can't be trusted, and no log is written.
    broken: bool,
}

static HOOKS: Hooks = Hooks { begin_pass, end_pass, begin_analysis, end_analysis, hinted, snapshot, finish };

/// # Safety
/// `builder` is a `PassBuilder` of the LLVM that the shim was compiled for.
pub unsafe extern "C" fn register(builder: *mut c_void) {
    fault::contain(|| {
        let collect = SETTINGS.collect;
        // SAFETY: by this function's contract.
        let records = match unsafe { shim::passtat_claim(builder) } {
            Claim::Taken => return,
            Claim::Ours => collect.iter().next().is_some(),
            Claim::NoInstrumentation => {
                fault::report("this compiler doesn't instrument its passes, so nothing is recorded");
                false
            }
        };
        let context = if records { Box::into_raw(Box::<Context>::default()).cast() } else { ptr::null_mut() };
        let analyses =
            collect.iter().any(|statistic| !matches!(statistic, Statistic::Opcodes | Statistic::Backend));
        // SAFETY: the shim owns the context from here, and hands it back to `finish`.
        unsafe { shim::passtat_register(builder, &HOOKS, context, analyses) };
    });
}

/// # Safety
/// See the top of this file.
#[inline(always)]
unsafe fn with_context(context: *mut c_void, work: impl FnOnce(&mut Context)) {
    // SAFETY: by this function's contract.
    let context = unsafe { &mut *context.cast::<Context>() };
    if !context.broken && fault::contain(|| work(context)).is_none() {
        context.broken = true;
    }
}

/// # Safety
/// As `with_context`.
#[inline(always)]
unsafe fn with_pipeline(context: *mut c_void, work: impl FnOnce(&mut Pipeline)) {
    // SAFETY: by this function's contract.
    unsafe { with_context(context, |context| context.pipeline.iter_mut().next().map_or((), work)) }
}

impl Context {
    /// The first run on a module starts its pipeline. A JIT may send several through one builder.
    ///
    /// # Safety
    /// `unit` is alive, and `address` is this context as the shim knows it.
    #[inline]
    unsafe fn pipeline_for(&mut self, unit: RawUnit, address: *mut c_void) -> Option<&mut Pipeline> {
        if self.pipeline.as_ref().is_none_or(|pipeline| pipeline.recorder.is_between_runs()) {
            // SAFETY: by this function's contract.
            unsafe { self.turn_to(unit, address) };
        }
        self.pipeline.as_mut()
    }

    /// # Safety
    /// As `pipeline_for`.
    #[cold]
    unsafe fn turn_to(&mut self, unit: RawUnit, address: *mut c_void) {
        // SAFETY: the unit is alive.
        let Some(module) = (unsafe { ir::module_of(unit) }) else { return };
        if self.pipeline.as_ref().is_none_or(|pipeline| !pipeline.recorder.ir().is(module)) {
            self.end_pipeline();
            // SAFETY: the module is alive, and the context outlives its pipeline.
            self.pipeline = Some(Pipeline::start(unsafe { HostIr::new(module, deleted, address) }));
        }
    }

    fn end_pipeline(&mut self) {
        if let Some(pipeline) = self.pipeline.take() {
            pipeline.finish(self.hints);
        }
    }
}

unsafe extern "C" fn begin_pass(address: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. A pass's name is a static string.
    unsafe {
        with_context(address, |context| {
            if let Some(pipeline) = context.pipeline_for(unit, address) {
                pipeline.recorder.begin_pass(name.get(), unit.into());
            }
        });
    }
}

unsafe extern "C" fn end_pass(context: *mut c_void, unit: RawUnit, reports_change: bool) {
    let scc = if let Unit::Scc(scc) = unit.into() { Some(scc) } else { None };
    // SAFETY: see the top of this file.
    unsafe { with_pipeline(context, |pipeline| pipeline.recorder.end_pass(scc, reports_change)) }
}

unsafe extern "C" fn begin_analysis(address: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. An analysis's name is a static string.
    unsafe {
        with_context(address, |context| {
            if let Some(pipeline) = context.pipeline_for(unit, address) {
                pipeline.recorder.begin_analysis(name.get(), unit.into());
            }
        });
    }
}

unsafe extern "C" fn end_analysis(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe { with_pipeline(context, |pipeline| pipeline.recorder.end_analysis()) }
}

unsafe extern "C" fn hinted(context: *mut c_void, hint: Hint) {
    // SAFETY: see the top of this file.
    unsafe { with_context(context, |context| context.hints.add(hint)) }
}

unsafe extern "C" fn snapshot(context: *mut c_void, instance: *const c_void, label: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. The label lives as long as its pass.
    unsafe { with_pipeline(context, |pipeline| pipeline.snapshot(instance.addr(), label.get(), unit.into())) }
}

unsafe extern "C" fn deleted(context: *mut c_void, token: u32) {
    let (index, what) = ir::meaning_of(token);
    // SAFETY: see the top of this file. We delete no IR, so this comes from a pass or the host.
    unsafe { with_pipeline(context, |pipeline| pipeline.recorder.deleted(index, what)) }
}

unsafe extern "C" fn finish(context: *mut c_void) {
    // SAFETY: see the top of this file. This is the last call, so the box is ours again.
    unsafe {
        with_context(context, Context::end_pipeline);
        fault::contain(|| drop(Box::from_raw(context.cast::<Context>())));
    }
}
