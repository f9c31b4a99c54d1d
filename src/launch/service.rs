//! Answers a build's compilers and wrappers while it runs, and keeps what they tell.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread;

use super::compiler::Compiler;
use super::gaps::Omission;
use super::llvm::NEWEST_TESTED;
use super::request::{self, SOCKET};
use super::toolchains::Fit;
use super::{cache, cargo, loading, probe};

#[derive(Default)]
pub struct Knowledge {
    pub omissions: BTreeSet<Omission>,
    /// Why a linker got no plugin, which matters only if the build turns out to use LTO.
    pub linker_problems: BTreeSet<String>,
    /// By cargo's output directory, whether it was empty at its first compile.
    pub fresh_directories: BTreeMap<PathBuf, bool>,
    /// By the question, each of which is looked into once, however many ask at a time.
    answers: BTreeMap<Vec<OsString>, Arc<OnceLock<Vec<OsString>>>>,
}

#[derive(Clone)]
pub struct Service {
    knowledge: Arc<Mutex<Knowledge>>,
    scratch: Arc<Path>,
}

impl Service {
    /// It answers until the process ends, or `scratch` is removed.
    pub fn start(scratch: &Path) -> io::Result<Self> {
        let service = Self { knowledge: Arc::default(), scratch: scratch.into() };
        let (listener, shared) = (UnixListener::bind(scratch.join(SOCKET))?, service.clone());
        thread::Builder::new().spawn(move || {
            for stream in listener.incoming().flatten() {
                // One that waits for its plugin to be built must not hold up the others.
                let service = shared.clone();
                let _ = thread::Builder::new().spawn(move || service.serve(&stream));
            }
        })?;
        Ok(service)
    }

    pub fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.knowledge.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        request::send(stream, &self.answer(request::receive(stream)?))
    }

    pub fn answer(&self, question: Vec<OsString>) -> Vec<OsString> {
        let answer = self.knowledge().answers.entry(question.clone()).or_default().clone();
        answer.get_or_init(|| self.look_into(&question).unwrap_or_default()).clone()
    }

    fn look_into(&self, question: &[OsString]) -> Option<Vec<OsString>> {
        let [kind, subject, rest @ ..] = question else { return None };
        let path = Path::new(subject);
        match kind.to_str()? {
            "plugin" => {
                let fit = self.fit(path);
                Some([fit.major.to_string().into()].into_iter().chain(fit.plugin.map(Into::into)).collect())
            }
            "rustc" => {
                let loader =
                    loading::loader().and_then(|loader| cache::without_spaces(loader, &self.scratch));
                Some(vec![loader.ok()?.into(), self.fit(path).plugin?.into()])
            }
            "linker" => {
                let fit = fit_of_linker(path, rest);
                self.knowledge().linker_problems.extend(fit.problem);
                Some(vec![fit.plugin?.into()])
            }
            "cargo" => Some(vec![cargo::configured_wrapper(subject.to_str()?.parse().ok()?)?]),
            "out-dir" => {
                let is_empty = std::fs::read_dir(path).map_or(true, |mut entries| entries.next().is_none());
                self.knowledge().fresh_directories.insert(path.to_owned(), is_empty);
                None
            }
            "gap" => {
                self.knowledge()
                    .omissions
                    .extend(serde_json::from_slice::<Omission>(subject.as_encoded_bytes()));
                None
            }
            _ => None,
        }
    }

    fn fit(&self, compiler: &Path) -> Fit {
        let fit = Fit::of_compiler(compiler);
        let omission = |problem| {
            Omission::unrecorded(format!("the passes of {} were not recorded: {problem}", compiler.display()))
        };
        self.knowledge().omissions.extend(fit.problem.as_ref().map(omission));
        let no_front_end =
            |problem| Omission::unrecorded(format!("headers and templates were not recorded: {problem}"));
        self.knowledge().omissions.extend(fit.front_end_problem.as_ref().map(no_front_end));
        fit
    }
}

/// A linker that can't load its plugin fails the link, so one of an untested LLVM is tried first.
pub fn fit_of_linker(linker: &Path, flavour: &[OsString]) -> Fit {
    let fit = Fit::of_linker(linker, flavour);
    let Some(plugin) = fit.plugin.as_ref().filter(|_| fit.major > NEWEST_TESTED) else { return fit };
    match Compiler::identify(linker).and_then(|linker| probe::if_untested(&linker, plugin)) {
        Ok(()) => fit,
        Err(error) => Fit { plugin: None, problem: Some(format!("{error:#}")), ..fit },
    }
}
