//! Receives the shim's callbacks from one `PassBuilder`.
//!
//! Each takes the context that `register` made, which lives until `finish`, the last. The unit of a
//! callback is alive, and the name of a pass or analysis is a static string.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use once_cell::sync::Lazy;

use super::guarded::{Guarded, Interruptible, Owned};
use super::{backend, crash, frontend};
use crate::format::{Stage, Statistic, Text};
use crate::plugin::llvm::abi::{Bytes, Hooks, RawUnit, UnitKind};
use crate::plugin::llvm::{self, Address, Hint, Inspector, Module, WatchedModule, shim};
use crate::plugin::optimizer::{Recorder, Spelling};
use crate::plugin::process::{CodeGeneration, Compilation, Hints, PROCESS};
use crate::plugin::sys::fault;
use crate::plugin::sys::signals::{Doing, Signal};

static HOOKS: Hooks = Hooks {
    begin_pass,
    end_pass,
    begin_analysis,
    end_analysis,
    invalidated,
    parsed,
    wrapped_analyses,
    hinted,
    snapshot,
    finish,
    new_context,
};
pub static IS_FIRST_COPY: Lazy<bool> = Lazy::new(|| shim::passtat_claim_process());

thread_local! {
    /// A plugin that is named twice is registered twice in a row.
    static RECORDED_BUILDER: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
struct Context {
    /// It comes first, so that it goes before the inspector.
    current: Option<(Compilation, WatchedModule)>,
    hints: Hints,
    spellings: Vec<Spelling>,
    inspector: Option<Inspector>,
    /// The host's callbacks, while analyses are wanted and nothing tells us of them.
    lacks_analyses: Option<NonNull<c_void>>,
}

impl Interruptible for Context {
    fn on_signal(&mut self, signal: Signal) {
        if let Some((compilation, module)) = &mut self.current {
            // SAFETY: the host stands still on this thread, and the module is looked at only in a copy of the process.
            compilation.on_signal(signal, unsafe { module.get() }, self.hints);
        }
    }

    fn tell_doing(&mut self, tell: &mut dyn FnMut(Doing)) {
        let Some((compilation, _)) = &self.current else { return };
        let position = compilation.optimizer.recorder.position();
        let [name, function] =
            [&position.name, &position.function].map(|text| text.as_ref().map(Text::as_bytes));
        tell(Doing { name, function, stage: Some(Stage::Optimizer) });
    }
}

/// # Safety
/// `builder` is a `PassBuilder` of the LLVM that the shim was compiled for.
pub unsafe extern "C" fn register(builder: *mut c_void) {
    fault::contain(|| {
        let settings = &PROCESS.settings;
        frontend::finish();
        if !*IS_FIRST_COPY || RECORDED_BUILDER.get() == builder.addr() {
            return;
        }
        // SAFETY: by this function's contract.
        let callbacks = unsafe { shim::passtat_callbacks_of(builder) };
        if callbacks.is_none() {
            fault::report("this compiler doesn't instrument its passes, so nothing is recorded");
        }
        let records = callbacks.is_some() && settings.collect.iter().next().is_some();
        RECORDED_BUILDER.set(if records { builder.addr() } else { 0 });
        if let Some((times, pipeline)) = &settings.repeat {
            // SAFETY: by this function's contract, and the shim copies the text.
            unsafe { shim::passtat_offer_repeat(builder, &HOOKS, *times, Bytes::of(pipeline)) };
        }
        if let Some((wanted, callbacks)) =
            settings.capture.as_ref().filter(|wanted| wanted.skips).zip(callbacks)
        {
            // SAFETY: the callbacks are the builder's, and the names are static.
            unsafe { shim::passtat_skip(callbacks, Bytes::of(&wanted.pass), Bytes::of(&wanted.symbol)) };
        }
        let analyses = [Statistic::Passes, Statistic::Functions, Statistic::Progress, Statistic::Pipeline];
        let wants_analyses = analyses.into_iter().any(|statistic| PROCESS.collects(statistic));
        let context = || {
            // SAFETY: the builder is alive, and the context goes with its callbacks.
            let inspector = settings
                .inspects()
                .then(|| unsafe { Inspector::new(builder, PROCESS.collects(Statistic::Sizes)) });
            let lacks_analyses = callbacks.filter(|_| wants_analyses);
            Owned::new(Context { inspector, lacks_analyses, ..Context::default() }).into_raw()
        };
        let context = if records { context() } else { ptr::null_mut() };
        // SAFETY: the shim owns the context from here, and hands it back to `finish`.
        unsafe {
            shim::passtat_register(builder, &HOOKS, context, wants_analyses);
            if let Some(callbacks) = callbacks.filter(|_| PROCESS.collects(Statistic::Pipeline)) {
                shim::passtat_call_back_on_invalidation(callbacks, &HOOKS, context);
            }
        }
    });
}

/// As `register`, but a builder with no callbacks is no fault: back ends make their own.
///
/// # Safety
/// As `register`.
pub unsafe extern "C" fn attach(builder: *mut c_void) {
    // SAFETY: by this function's contract.
    unsafe {
        if shim::passtat_callbacks_of(builder).is_some() {
            register(builder);
        }
    }
}

extern "C" fn new_context() -> *mut c_void {
    Owned::new(Context::default()).into_raw()
}

/// # Safety
/// See the top of this file.
#[inline(always)]
unsafe fn at<'a>(context: *mut c_void) -> &'a Guarded<Context> {
    // SAFETY: by this function's contract.
    unsafe { &*context.cast() }
}

/// Says whether the fast path took the callback.
#[inline(always)]
fn is_fast(context: &Guarded<Context>, work: impl FnOnce(&mut Recorder) -> Option<()>) -> bool {
    let mut is_done = false;
    context.with(|context| {
        is_done =
            context.current.as_mut().and_then(|current| work(&mut current.0.optimizer.recorder)).is_some();
    });
    is_done
}

#[inline(always)]
fn function_in(unit: RawUnit) -> Option<Address> {
    Address::of(unit.pointer).filter(|_| unit.kind == UnitKind::Function)
}

/// # Safety
/// See the top of this file.
#[inline(always)]
unsafe fn is_of_a_back_end(context: *mut c_void) -> bool {
    let mut hints = Hints::default();
    // SAFETY: by this function's contract.
    unsafe { at(context) }.with(|context| hints = context.hints);
    hints.is_of_a_back_end()
}

/// Does the work of a callback in the slow path. `begins` is the unit of a run that begins.
///
/// Signals are heard only during an outermost run. It stays on one thread in any host, and a
/// pipeline may not.
///
/// # Safety
/// See the top of this file.
#[inline(always)]
unsafe fn slow(pointer: *mut c_void, begins: Option<RawUnit>, work: impl FnOnce(&mut Compilation, Module)) {
    // SAFETY: by this function's contract. The host waits while we look at its module.
    unsafe {
        let guarded = at(pointer);
        guarded.with(|context| {
            if context.hints.is_of_a_back_end() {
                return;
            }
            let is_between_runs = |context: &Context| {
                context.current.as_ref().is_none_or(|current| current.0.optimizer.recorder.depth() == 0)
            };
            if let Some(unit) = begins.filter(|_| is_between_runs(context)) {
                turn_to(context, unit, pointer);
                guarded.listen();
            }
            if let Some((compilation, module)) = &mut context.current
                && let Some(ir) = module.get()
            {
                work(compilation, ir);
            }
            if is_between_runs(context) {
                guarded.stop_listening();
            }
        });
    }
}

/// The first run on a module starts its compilation. A host may send several through one builder.
///
/// # Safety
/// `unit` is alive, and `pointer` is the context's.
#[cold]
unsafe fn turn_to(context: &mut Context, unit: RawUnit, pointer: *mut c_void) {
    // SAFETY: the unit is alive.
    let Some(module) = (unsafe { llvm::module_of(unit) }) else { return };
    if context.current.as_ref().is_some_and(|(_, current)| current.is(module)) {
        return;
    }
    if let Some((earlier, module)) = context.current.take() {
        // SAFETY: the host is waiting for us.
        earlier.finish(unsafe { module.get() }, context.hints, || None);
    }
    backend::wait_for(None);
    if let Some(callbacks) = context.lacks_analyses.take() {
        // SAFETY: they own the context, and are calling us about a pass, so these lists are at rest.
        unsafe { shim::passtat_call_back_on_analyses(callbacks, &HOOKS, pointer) };
    }
    crash::listen();
    // SAFETY: the module is alive and the host is waiting. The context and its inspector outlive the watch.
    unsafe {
        let module = WatchedModule::new(
            module,
            context.inspector.as_ref().and_then(Inspector::pointer),
            deleted,
            pointer,
        );
        let compilation = module.get().map(|ir| Compilation::start(&PROCESS, ir, context.spellings.clone()));
        context.current = compilation.zip(Some(module));
    }
}

unsafe extern "C" fn begin_pass(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        if !function_in(unit)
            .is_some_and(|on| is_fast(at(context), |recorder| recorder.try_begin_pass(name.get(), on)))
        {
            begin_pass_slow(context, name, unit);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn begin_pass_slow(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        if is_of_a_back_end(context) {
            return backend::with_awaited(|backend| backend.sampler.reader.begin_pass(name.get(), unit));
        }
        slow(context, Some(unit), |compilation, ir| compilation.begin_pass(ir, name.get(), ir.unit(unit)))
    }
}

/// `any` holds the unit, and is null if the pass deleted that.
unsafe extern "C" fn end_pass(context: *mut c_void, any: *const c_void, reports_change: bool) {
    // SAFETY: see the top of this file.
    unsafe {
        if !is_fast(at(context), |recorder| recorder.try_end_pass(reports_change)) {
            end_pass_slow(context, any, reports_change);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn end_pass_slow(context: *mut c_void, any: *const c_void, reports_change: bool) {
    // SAFETY: see the top of this file.
    unsafe {
        if is_of_a_back_end(context) {
            return backend::with_awaited(|backend| backend.sampler.reader.end_pass());
        }
        slow(context, None, |compilation, ir| compilation.end_pass(ir, || ir.scc_in(any), reports_change))
    }
}

unsafe extern "C" fn begin_analysis(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        if !function_in(unit)
            .is_some_and(|on| is_fast(at(context), |recorder| recorder.try_begin_analysis(name.get(), on)))
        {
            begin_analysis_slow(context, name, unit);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn begin_analysis_slow(context: *mut c_void, name: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file.
    unsafe {
        slow(context, Some(unit), |compilation, ir| {
            compilation.optimizer.begin_analysis(ir, name.get(), ir.unit(unit))
        })
    }
}

unsafe extern "C" fn end_analysis(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe {
        if !is_fast(at(context), |recorder| recorder.try_end_analysis()) {
            end_analysis_slow(context);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn end_analysis_slow(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe { slow(context, None, |compilation, ir| compilation.optimizer.end_analysis(ir)) }
}

unsafe extern "C" fn invalidated(context: *mut c_void, name: Bytes, unit: RawUnit, is_after_pass: bool) {
    // SAFETY: see the top of this file.
    unsafe {
        slow(context, None, |compilation, ir| {
            compilation.optimizer.invalidated(name.get(), ir.unit(unit), is_after_pass)
        })
    }
}

unsafe extern "C" fn parsed(context: *mut c_void, class: Bytes, text: Bytes) {
    // SAFETY: see the top of this file. The text lives for this call.
    let (context, class, text) = unsafe { (at(context), class.get(), text.get()) };
    context.with(|Context { spellings, .. }| {
        let address = text.as_ptr().addr();
        spellings.retain(|earlier| earlier.address != address);
        spellings.push(Spelling { class, text: String::from_utf8_lossy(text).into_owned(), address });
    });
}

unsafe extern "C" fn wrapped_analyses(context: *mut c_void) {
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with(|context| context.lacks_analyses = None);
}

unsafe extern "C" fn hinted(context: *mut c_void, hint: Hint) {
    // SAFETY: see the top of this file.
    unsafe { at(context) }.with(|context| context.hints.add(hint));
}

unsafe extern "C" fn snapshot(context: *mut c_void, instance: *const c_void, label: Bytes, unit: RawUnit) {
    // SAFETY: see the top of this file. The label lives as long as its pass.
    unsafe {
        slow(context, None, |compilation, ir| {
            compilation.snapshot(ir, instance.addr(), label.get(), ir.unit(unit))
        })
    }
}

unsafe extern "C" fn deleted(context: *mut c_void, token: u32) {
    let (index, what) = llvm::meaning_of(token);
    // SAFETY: see the top of this file. We delete no IR, so this comes from a pass or the host.
    unsafe { at(context) }.with(|context| {
        context.current.iter_mut().for_each(|current| current.0.optimizer.recorder.deleted(index, what));
    });
}

unsafe extern "C" fn finish(context: *mut c_void) {
    // SAFETY: see the top of this file. This is the last call, so the context is ours again.
    let Some(context) = (unsafe { Owned::<Context>::from_raw(context) }) else { return };
    RECORDED_BUILDER.set(0);
    context.with(|context| {
        if context.hints.is_of_a_back_end() {
            return backend::end_of_callbacks();
        }
        backend::wait_for(match context.current.take() {
            Some((compilation, module)) => {
                // SAFETY: the host is waiting for us.
                let ir = unsafe { module.get() };
                compilation.finish(ir, context.hints, || Some(backend::reader(ir)))
            }
            None => CodeGeneration::without_optimizer(&PROCESS, || Some(backend::reader(None))),
        });
    });
}
