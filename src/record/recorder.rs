//! Listens to the programs of a build while it runs, and answers those that ask for the plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use super::before::Before;
use super::child::{self, Ended};
use super::commands::Commands;
use super::gaps::Omission;
use super::hosts::{Answer, Hosts, Request};
use super::message::{Inbox, Kind, Message, Pid};
use super::tree::Tree;
use super::{now_ns, preload, reuse};
use crate::toolchain::scratch;

const SOCKET: &str = "socket";
/// An answer that takes longer had a plugin to build.
const LONGEST_LOOKUP_NS: u64 = 2_000_000_000;

#[derive(Default)]
pub struct Settings {
    /// Where whole commands go, if anywhere.
    pub commands: Option<Commands>,
    /// What is known of the build's files as it starts.
    pub before: Before,
    /// One whose plugin is to be ready before the first command starts.
    pub compiler: Option<PathBuf>,
    /// Whether logs are to have the names that `opt` has for passes. That takes an option.
    pub wants_pass_names: bool,
}

/// All that a build has told.
pub struct Observed {
    pub(super) tree: Tree,
    pub(super) before: Before,
    pub(super) omissions: BTreeSet<Omission>,
    /// Why a linker got no plugin, which matters only if the build turns out to use LTO.
    pub(super) linker_problems: BTreeSet<String>,
    /// By cargo's output directory, whether it was empty at its first compile.
    pub(super) fresh_directories: BTreeMap<PathBuf, bool>,
    /// The processor time of all that has been waited for.
    pub(super) cpu_ns: u64,
}

/// It must outlive the commands that it is applied to.
pub struct Recorder {
    scratch: TempDir,
    stub: PathBuf,
    us: Pid,
    outbox: UnixDatagram,
    listener: Option<JoinHandle<()>>,
    observed: Arc<Mutex<Observed>>,
}

impl Observed {
    fn new(us: Pid) -> Self {
        let (before, omissions, linker_problems, fresh_directories) = Default::default();
        Self { tree: Tree::new(us), before, omissions, linker_problems, fresh_directories, cpu_ns: 0 }
    }
}

fn lock(observed: &Mutex<Observed>) -> MutexGuard<'_, Observed> {
    observed.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    pub fn start(settings: Settings) -> Result<Self> {
        let (stub, scratch) = (preload::install()?, scratch::directory_beside_the_stub()?);
        let (path, outbox) = (scratch.path().join(SOCKET), UnixDatagram::unbound()?);
        let socket = UnixDatagram::bind(&path).with_context(|| format!("cannot make {}", path.display()))?;
        fs::set_permissions(&path, scratch::private())?;
        outbox.connect(&path)?;
        let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |link| link.ino());
        let us = Pid { namespace, number: std::process::id().into() };
        let observed = Arc::new(Mutex::new(Observed { before: settings.before, ..Observed::new(us) }));
        let mut hosts = Hosts::default();
        hosts.wants_pass_names = settings.wants_pass_names;
        if let Some(compiler) = &settings.compiler {
            hosts.prepare(compiler);
        }
        let listener =
            Listener { observed: observed.clone(), hosts: hosts.into(), commands: settings.commands };
        let listener = Some(thread::Builder::new().spawn(move || listener.listen(Inbox::new(socket)))?);
        Ok(Self { scratch, stub, us, outbox, listener, observed })
    }

    /// It comes after any other change to the command's environment.
    pub fn apply(&self, command: &mut Command) {
        preload::apply(command, &self.stub, &self.scratch.path().join(SOCKET));
    }

    /// It must be in view of the command's programs.
    pub fn directory(&self) -> &std::path::Path {
        self.scratch.path()
    }

    /// Runs the command as if we weren't there.
    pub fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        self.apply(command);
        let mut spawned = Message::new(Kind::Spawned, self.us, now_ns());
        let (directory, none) = (env::current_dir()?, OsStr::new(""));
        let arguments = Vec::from_iter([command.get_program()].into_iter().chain(command.get_args()));
        let head = [none, directory.as_os_str(), none, none, command.get_program()];
        let environment = ["LD_PRELOAD=", "PASSTAT_SOCKET="].map(OsStr::new);
        for word in head.iter().chain(&arguments).chain(&environment) {
            spawned.text.extend([word.as_bytes(), b"\0"].concat());
        }
        spawned.number = arguments.len() as u64;
        spawned.usage.peak_bytes = child::own_peak_bytes();
        let on_start = |pid: u32| {
            spawned.other.number = pid.into();
            let _ = spawned.send(&self.outbox);
        };
        let on_end = |ended: &Ended| {
            let mut reaped = Message::new(Kind::Reaped, self.us, now_ns());
            (reaped.other.number, reaped.number) = (ended.pid.into(), ended.status.into_raw() as u64);
            (reaped.usage.cpu_ns, reaped.usage.peak_bytes) =
                (ended.cpu_time.as_nanos() as u64, ended.peak_bytes);
            lock(&self.observed).cpu_ns += reaped.usage.cpu_ns;
            let _ = reaped.send(&self.outbox);
        };
        child::run_in_foreground(command, on_start, on_end)
    }

    /// What has kept the plugin out of a compiler so far.
    pub fn problems(&self) -> Vec<String> {
        lock(&self.observed).omissions.iter().map(|omission| omission.text.clone()).collect()
    }

    pub fn finish(mut self) -> Result<Observed> {
        self.stop()?;
        let mut observed = std::mem::replace(&mut *lock(&self.observed), Observed::new(self.us));
        observed.cpu_ns += observed.tree.cut_off(now_ns());
        Ok(observed)
    }

    fn stop(&mut self) -> Result<()> {
        let Some(listener) = self.listener.take() else { return Ok(()) };
        Message::new(Kind::Finished, self.us, now_ns()).send(&self.outbox)?;
        listener.join().map_err(|_| anyhow!("the recorder failed"))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

struct Listener {
    observed: Arc<Mutex<Observed>>,
    hosts: Arc<Hosts>,
    commands: Option<Commands>,
}

impl Listener {
    /// If it fails, the socket closes, and the build goes on unheard.
    fn listen(mut self, mut inbox: Inbox) {
        while let Some(message) = inbox.receive().ok().filter(|message| message.kind != Kind::Finished) {
            let shared = self.observed.clone();
            let mut observed = lock(&shared);
            let Some(place) = observed.tree.apply(&message) else { continue };
            match message.kind {
                Kind::Start | Kind::Exec | Kind::Spawned => {
                    let Observed { tree, before, .. } = &mut *observed;
                    if let Some(image) = &tree.processes[place].image {
                        before.add(image, &message.description());
                    }
                    if let Some((commands, image)) =
                        self.commands.as_mut().zip(observed.tree.wanted_again(place))
                    {
                        commands.add(image);
                    }
                }
                Kind::Ask => self.answer(&mut observed, place, message),
                Kind::Refused => {
                    let reason = String::from_utf8_lossy(message.words().next().unwrap_or_default());
                    observed.omissions.insert(Omission::unrecorded(format!(
                        "a compiler could not load its plugin: {reason}"
                    )));
                    observed.tree.processes[place].has_plugin = false;
                }
                _ => {}
            }
        }
    }

    fn answer(&self, observed: &mut Observed, place: usize, message: Message) {
        let token = format!("{:016x}", RandomState::new().hash_one(message.time_ns));
        observed.tree.processes[place].token = Some(token.clone());
        let is_a_probe = observed.tree.is_a_probe(place);
        let image = if is_a_probe { None } else { observed.tree.processes[place].image.as_ref() };
        let request = image.and_then(|image| Request::of(image, message.number == 1));
        if let Some((image, line)) = image.and_then(|image| Some((image, image.line.as_ref()?))) {
            observed.omissions.extend(reuse::thin_lto_cache(image, line));
            if let Some(directory) = reuse::cargos_directory(image, line) {
                let is_empty = |directory: &PathBuf| {
                    fs::read_dir(directory).map_or(true, |mut all| all.next().is_none())
                };
                observed.fresh_directories.entry(directory).or_insert_with_key(is_empty);
            }
        }
        let Some(request) = request else { return reply(message.answer, &Answer::default(), &token) };
        if let Some(answer) = self.hosts.answer_at_once(&request) {
            observed.note(place, &request, &answer);
            return reply(message.answer, &answer, &token);
        }
        // One that waits for its plugin to be built must not hold up the others.
        let (hosts, observed) = (self.hosts.clone(), self.observed.clone());
        let _ = thread::Builder::new().spawn(move || {
            let answer = hosts.answer(&request);
            let mut observed = lock(&observed);
            observed.note(place, &request, &answer);
            if now_ns() > message.time_ns + LONGEST_LOOKUP_NS {
                observed.tree.set_apart(place, message.time_ns, now_ns());
            }
            reply(message.answer, &answer, &token);
        });
    }
}

impl Observed {
    fn note(&mut self, place: usize, request: &Request, answer: &Answer) {
        // The run may have ended meanwhile.
        let Some(process) = self.tree.processes.get_mut(place) else { return };
        process.has_plugin = answer.plugin.is_some();
        match request.is_of_a_linker() {
            true => self.linker_problems.extend(answer.problems.iter().cloned()),
            false => self.omissions.extend(answer.problems.iter().map(Omission::unrecorded)),
        }
    }
}

fn reply(pipe: Option<OwnedFd>, answer: &Answer, token: &str) {
    if let Some(pipe) = pipe {
        // The program may have been killed.
        let _ = File::from(pipe).write_all(&answer.text(token));
    }
}
