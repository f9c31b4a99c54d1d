//! Receives the shim's callbacks. No panic gets past them.
//!
//! Each takes the context that `register` made, which lives until `finish`, the last.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::Once;

use once_cell::sync::Lazy;

use super::context::{Context, Owned, Slot, State};
use super::inspect::Inspector;
use super::ir::{self, HostIr, Listeners};
use super::shim::{self, Bytes, Hooks, RawUnit};
use crate::format::Statistic;
use crate::plugin::phase::Hint;
use crate::plugin::pipeline::Pipeline;
use crate::plugin::settings::SETTINGS;
use crate::plugin::{fault, process};

static HOOKS: Hooks = Hooks {
    begin_pass,
    end_pass,
    begin_analysis,
    end_analysis,
    wrapped_analyses,
    hinted,
    snapshot,
    finish,
    new_context,
};
static IS_FIRST_COPY: Lazy<bool> = Lazy::new(|| shim::passtat_claim_process());

thread_local! {
    /// A plugin that is named twice is registered twice in a row.
    static RECORDED_BUILDER: Cell<usize> = const { Cell::new(0) };
    /// The pipeline whose back end is to run on this thread. If none does, the next one replaces it.
    static AWAITING_BACKEND: Cell<Option<Owned>> = const { Cell::new(None) };
}

/// # Safety
/// `builder` is a `PassBuilder` of the LLVM that the shim was compiled for.
pub unsafe extern "C" fn register(builder: *mut c_void) {
    fault::contain(|| {
        let collect = SETTINGS.collect;
        if !*IS_FIRST_COPY || RECORDED_BUILDER.get() == builder.addr() {
            return;
        }
        // SAFETY: by this function's contract.
        let callbacks = unsafe { shim::passtat_callbacks_of(builder) };
        if callbacks.is_none() {
            fault::report("this compiler doesn't instrument its passes, so nothing is recorded");
        }
        let records = callbacks.is_some() && collect.iter().next().is_some();
        let context = if records { new_context() } else { ptr::null_mut() };
        RECORDED_BUILDER.set(if records { builder.addr() } else { 0 });
        if let Some((times, pipeline)) = &SETTINGS.repeat {
            let pipeline = Bytes { data: pipeline.as_ptr(), size: pipeline.len() };
            // SAFETY: by this function's contract, and the shim copies the text.
            unsafe { shim::passtat_offer_repeat(builder, &HOOKS, *times, pipeline) };
        }
        if records && SETTINGS.inspects() {
            // SAFETY: the context is new, and the builder is alive.
            unsafe {
                at(context).with(|state| {
                    state.inspector = Some(Inspector::new(builder, collect.has(Statistic::Sizes)))
                })
            };
        }
        let analyses = [Statistic::Passes, Statistic::Functions, Statistic::Progress, Statistic::Timeline];
        let wants_analyses = analyses.into_iter().any(|statistic| collect.has(statistic));
        if records && wants_analyses {
            // SAFETY: the context is new.
            unsafe { at(context) }.with(|state| state.lacks_analyses = callbacks);
        }
        // SAFETY: the shim owns the context from here, and hands it back to `finish`.
        unsafe { shim::passtat_register(builder, &HOOKS, context, wants_analyses) };
    });
}

extern "C" fn new_context() -> *mut c_void {
    Box::into_raw(Box::<Context>::default()).cast()
}

/// # Safety
/// See the top of this file.
#[inline(always)]
unsafe fn at<'a>(context: *mut c_void) -> &'a Context {
    // SAFETY: by this function's contract.
    unsafe { &*context.cast() }
}

/// The first run on a module starts its pipeline. A JIT may send several through one builder.
///
/// # Safety
/// `unit` is alive, and `state` is that of `context`.
#[inline]
unsafe fn pipeline_for(state: &mut State, unit: RawUnit, context: *mut c_void) -> Option<&mut Pipeline> {
    if state.pipeline.as_ref().is_none_or(|pipeline| pipeline.recorder.is_between_runs()) {
        // SAFETY: by this function's contract.
        unsafe { turn_to(state, unit, context) };
    }
    state.pipeline.as_mut()
}

/// # Safety
/// As `pipeline_for`.
#[cold]
unsafe fn turn_to(state: &mut State, unit: RawUnit, context: *mut c_void) {
    // SAFETY: the unit is alive.
    let Some(module) = (unsafe { ir::module_of(unit) }) else { return };
    if state.pipeline.as_ref().is_some_and(|pipeline| pipeline.recorder.ir().is(module)) {
        return;
    }
    if let Some(mut earlier) = state.pipeline.take() {
        earlier.end_optimizer(state.hints);
    }
    drop(AWAITING_BACKEND.take());
    if let Some(callbacks) = state.lacks_analyses.take() {
        // SAFETY: they own the context, and are calling us about a pass, so these lists are at rest.
        unsafe { shim::passtat_call_back_on_analyses(callbacks, &HOOKS, context) };
    }
    // In rustc this would put LLVM's signal handlers in the place of rustc's own.
    if SETTINGS.collect.has(Statistic::Progress) && process::is_known_host() && *process::HOST != "rustc" {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| shim::passtat_on_crash(crashed));
    }
    // SAFETY: the module is alive, and the context and its inspector outlive the optimizer.
    unsafe {
        at(context).take_slot();
        state.pipeline = Some(Pipeline::start(HostIr::new(
            module,
            state.inspector.as_ref(),
            Listeners { of_functions: deleted, of_values: value_deleted, context },
        )));
    }
}

unsafe extern "C" fn begin_pass(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        if !unit
            .function()
            .is_some_and(|on| at(context).try_with(|recorder| recorder.try_begin_pass(name.get(), on)))
        {
            begin_pass_at_length(context, name, unit);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn begin_pass_at_length(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. A pass's name is a static string.
    unsafe {
        at(context).with(|state| {
            if let Some(pipeline) = pipeline_for(state, unit, context) {
                pipeline.begin_pass(name.get(), unit.into());
            }
        });
    }
}

/// `any` holds the unit, and is null if the pass deleted that.
unsafe extern "C" fn end_pass(context: *mut c_void, any: *const c_void, reports_change: bool) {
    // SAFETY: see the top of this file.
    unsafe {
        if !at(context).try_with(|recorder| recorder.try_end_pass(reports_change)) {
            end_pass_at_length(context, any, reports_change);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn end_pass_at_length(context: *mut c_void, any: *const c_void, reports_change: bool) {
    // SAFETY: it lives as long as this call.
    let scc = move || ir::handle(unsafe { shim::passtat_scc_in(any) });
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with_pipeline(|pipeline| pipeline.end_pass(scc, reports_change));
}

unsafe extern "C" fn begin_analysis(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        if !unit
            .function()
            .is_some_and(|on| at(context).try_with(|recorder| recorder.try_begin_analysis(name.get(), on)))
        {
            begin_analysis_at_length(context, name, unit);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn begin_analysis_at_length(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. An analysis's name is a static string.
    unsafe {
        at(context).with(|state| {
            if let Some(pipeline) = pipeline_for(state, unit, context) {
                pipeline.recorder.begin_analysis(name.get(), unit.into());
            }
        });
    }
}

unsafe extern "C" fn end_analysis(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe {
        if !at(context).try_with(|recorder| recorder.try_end_analysis()) {
            end_analysis_at_length(context);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn end_analysis_at_length(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with_pipeline(|pipeline| pipeline.recorder.end_analysis());
}

unsafe extern "C" fn wrapped_analyses(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with(|state| state.lacks_analyses = None);
}

unsafe extern "C" fn hinted(context: *mut c_void, hint: Hint) {
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with(|state| state.hints.add(hint));
}

unsafe extern "C" fn snapshot(context: *mut c_void, instance: *const c_void, label: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. The label lives as long as its pass.
    unsafe {
        at(context).with_pipeline(|pipeline| pipeline.snapshot(instance.addr(), label.get(), unit.into()))
    }
}

unsafe extern "C" fn deleted(context: *mut c_void, token: u32) {
    let (index, what) = ir::meaning_of(token);
    // SAFETY: see the top of this file. We delete no IR, so this comes from a pass or the host.
    unsafe { at(context) }.with_pipeline(|pipeline| pipeline.recorder.deleted(index, what));
}

unsafe extern "C" fn value_deleted(context: *mut c_void, token: u32) {
    // SAFETY: as in `deleted`.
    unsafe { at(context) }.with_pipeline(|pipeline| pipeline.recorder.value_deleted(token));
}

unsafe extern "C" fn finish(context: *mut c_void) {
    // SAFETY: see the top of this file. This is the last call, so the context is ours again.
    let Some(context) = (unsafe { Owned::new(context) }) else { return };
    RECORDED_BUILDER.set(0);
    let mut awaits_backend = false;
    context.get().with(|state| {
        let Some(pipeline) = &mut state.pipeline else { return };
        awaits_backend = pipeline.end_optimizer(state.hints);
        state.inspector = None;
        if awaits_backend {
            // SAFETY: a host that runs a back end still has the module.
            let lookout = unsafe { pipeline.recorder.ir_mut().leave_to_backend(yielded) };
            pipeline.await_backend(lookout);
        }
    });
    if awaits_backend {
        fault::contain(|| AWAITING_BACKEND.set(Some(context)));
    }
}

extern "C" fn yielded(_: *mut c_void, module: *mut c_void) {
    fault::contain(|| {
        let Some(context) = AWAITING_BACKEND.take() else { return };
        let mut has_ended = false;
        context.get().with_pipeline(|pipeline| {
            has_ended = pipeline.backend_yielded(|lookout| lookout.watches(module))
        });
        if !has_ended {
            AWAITING_BACKEND.set(Some(context));
        }
    });
}

extern "C" fn crashed(_: *mut c_void) {
    if let Some(slot) = Slot::if_this_thread_has_one() {
        // SAFETY: it is this thread's slot.
        unsafe { slot.interrupt(Pipeline::crashed) };
    }
}
