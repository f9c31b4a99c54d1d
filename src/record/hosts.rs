//! What a program that has LLVM is told, when it asks for its plugin.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use passtat::format::command_line::{CommandLine, Program};
use passtat::format::hosts::{Host, HostKind};

use super::image::Image;
use crate::toolchain::fit::Fit;

/// Before LLVM 19, a compiler knows what `opt` calls its passes only if it is to print one.
const FOR_PASS_NAMES: &str = "-print-before=no-op-module";
/// With these, clang's driver compiles in a process of its own, and prints nothing.
const FOR_A_SEPARATE_JOB: [&str; 2] = ["CC_PRINT_PROC_STAT=1", "CC_PRINT_PROC_STAT_FILE=/dev/null"];

/// A program, with the options that make an lld link for another system.
type Toolchain = (PathBuf, Vec<OsString>);

/// A program that is about to compile or link.
pub struct Request {
    host: &'static Host,
    toolchain: Toolchain,
    line: CommandLine,
    is_linked_in: bool,
}

#[derive(Default)]
pub struct Answer {
    pub plugin: Option<PathBuf>,
    /// Options for this process alone, and variables for it to set.
    additions: Vec<OsString>,
    /// What goes unrecorded, and why.
    pub problems: Vec<String>,
}

impl Request {
    /// `None` if it has no work for the plugin.
    pub fn of(image: &Image, is_linked_in: bool) -> Option<Self> {
        let (host, line) = (image.host?, image.line.as_ref()?);
        let has_work = match line.program {
            Program::Linker => line.links(),
            // Any other driver leaves its sources to processes of their own, which ask for themselves.
            Program::Driver => {
                host.kind == HostKind::Driver && line.compiles() && !line.links() && line.sources().len() == 1
            }
            _ => line.compiles(),
        };
        if !has_work || image.is_simulated {
            return None;
        }
        // clippy has the LLVM of the rustc beside it.
        let path =
            if host.kind == HostKind::Rust { image.path.with_file_name("rustc") } else { image.path.clone() };
        // With one of these emulations, ld.lld becomes MinGW's linker.
        let is_for_windows = |emulation: &&[u8]| emulation.windows(2).any(|letters| letters == b"pe");
        let flavour = match line.value("-m").filter(is_for_windows) {
            Some(emulation) => vec!["-m".into(), OsString::from_vec(emulation.to_vec())],
            None => Vec::new(),
        };
        Some(Self { host, toolchain: (path, flavour), line: line.clone(), is_linked_in })
    }

    pub fn is_of_a_linker(&self) -> bool {
        self.host.kind == HostKind::Linker
    }

    /// What gets the plugin into the host's pipeline, besides loading it. The stub does that alone
    /// only where the pipeline is built outside the library that has LLVM.
    fn additions(&self, plugin: &Path) -> Result<Vec<OsString>, &'static str> {
        let option = vec![OsString::from_iter([self.host.load_option.as_ref(), plugin.as_os_str()])];
        match self.line.program {
            Program::Linker => Ok(option),
            _ if !self.is_linked_in || !self.host.runs_optimizer => Ok(Vec::new()),
            // A driver would record the option in what it writes.
            Program::Driver => Ok(FOR_A_SEPARATE_JOB.map(OsString::from).into()),
            Program::Job if self.line.has_any("-gcodeview -fembed-bitcode") => {
                Err("it has LLVM linked in, and so takes an option that it would write into the object")
            }
            Program::Job => Ok(option),
            // opt refuses a plugin beside legacy passes.
            Program::Tool if self.line.has_any("-passes -p -O0 -O1 -O2 -O3 -Os -Oz") => Ok(option),
            Program::Tool => Ok(Vec::new()),
            _ => Err("it has LLVM linked in, and takes no plugin on a stable release"),
        }
    }
}

impl Answer {
    /// As `stub/host.c` reads it.
    pub fn text(&self, token: &str) -> Vec<u8> {
        let plugin = self.plugin.clone().unwrap_or_default().into_os_string();
        let words = [token.into(), plugin].into_iter().chain(self.additions.iter().cloned());
        words.flat_map(|word| word.into_vec().into_iter().chain([0])).collect()
    }
}

/// Each toolchain is looked into once, however many of its processes ask at a time.
#[derive(Default)]
pub struct Hosts {
    fits: Mutex<BTreeMap<Toolchain, Arc<Mutex<Option<Fit>>>>>,
    pub wants_pass_names: bool,
}

impl Hosts {
    fn slot(&self, request: &Request) -> Arc<Mutex<Option<Fit>>> {
        let mut fits = self.fits.lock().unwrap_or_else(PoisonError::into_inner);
        fits.entry(request.toolchain.clone()).or_default().clone()
    }

    /// Looks into a compiler ahead of its first compile.
    pub fn prepare(&mut self, compiler: &Path) {
        let toolchain = (std::fs::canonicalize(compiler).unwrap_or(compiler.to_owned()), Vec::new());
        let fits = self.fits.get_mut().unwrap_or_else(PoisonError::into_inner);
        fits.insert(toolchain, Arc::new(Some(Fit::of_compiler(compiler)).into()));
    }

    /// `None` if it would take time.
    pub fn answer_at_once(&self, request: &Request) -> Option<Answer> {
        let slot = self.slot(request);
        let fit = slot.try_lock().ok()?;
        fit.as_ref().filter(|fit| is_still_there(fit)).map(|fit| self.answer_with(fit, request))
    }

    /// It may have to build the plugin.
    pub fn answer(&self, request: &Request) -> Answer {
        let (slot, (path, flavour)) = (self.slot(request), &request.toolchain);
        let mut fit = slot.lock().unwrap_or_else(PoisonError::into_inner);
        fit.take_if(|fit| !is_still_there(fit));
        let find =
            || if request.is_of_a_linker() { Fit::of_linker(path, flavour) } else { Fit::of_compiler(path) };
        self.answer_with(fit.get_or_insert_with(find), request)
    }

    fn answer_with(&self, fit: &Fit, request: &Request) -> Answer {
        let unrecorded = |problem: &str| match request.is_of_a_linker() {
            true => problem.to_owned(),
            false => format!("the passes of {} were not recorded: {problem}", request.toolchain.0.display()),
        };
        let mut answer = Answer::default();
        match fit.plugin.as_ref().map(|plugin| (plugin, request.additions(plugin))) {
            Some((plugin, Ok(additions))) => {
                (answer.plugin, answer.additions) = (Some(plugin.clone()), additions)
            }
            Some((_, Err(problem))) => answer.problems.push(unrecorded(problem)),
            None => answer.problems.extend(fit.problem.as_deref().map(unrecorded)),
        }
        if let Some(problem) = &fit.front_end_problem {
            answer.problems.push(format!("headers and templates were not recorded: {problem}"));
        }
        if self.wants_pass_names && fit.major < 19 && answer.plugin.is_some() {
            match request.host.kind {
                HostKind::Tool if request.host.runs_optimizer => answer.additions.push(FOR_PASS_NAMES.into()),
                HostKind::Driver => answer.additions.extend(["-mllvm", FOR_PASS_NAMES].map(OsString::from)),
                _ => {}
            }
        }
        answer
    }
}

/// A build may delete the cache.
fn is_still_there(fit: &Fit) -> bool {
    fit.plugin.as_ref().is_none_or(|plugin| plugin.is_file())
}
