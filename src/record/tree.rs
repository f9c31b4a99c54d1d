//! The programs of a build, with who started whom, what each used, and the files that it touched.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use passtat::format::Role;
use passtat::format::command_line::Program;
use rustc_hash::FxHashMap;

use super::files::{FileId, Files};
use super::image::{Image, path_of};
use super::message::{Description, Kind, Message, Pid, Usage};
use super::{child, processes};
use crate::toolchain::depfile;

/// A stretch of one process. `exec` ends it, and begins another with the same id.
#[derive(Default)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<usize>,
    /// Whether it took its parent's place, by `exec`.
    pub succeeds_parent: bool,
    /// `None` for one that was forked, and so runs its parent's program.
    pub image: Option<Image>,
    /// Whether it told of itself. A program that is statically linked is known only from its parent.
    pub has_stub: bool,
    /// Whether a depfile told of what it read.
    pub has_depfile: bool,
    /// Set if it has LLVM: what its logs call it.
    pub token: Option<String>,
    pub has_plugin: bool,
    pub start_ns: u64,
    pub end_ns: Option<u64>,
    pub status: Option<u8>,
    /// Its own, without its children's.
    pub cpu_ns: u64,
    pub peak_bytes: Option<u64>,
    pub reads: Vec<FileId>,
    pub writes: Vec<FileId>,
    /// What the kernel had counted for its id when it began.
    inherited: Usage,
    /// What the kernel adds to its own time when it is waited for.
    children_cpu_ns: u64,
    /// The same, by what those children said themselves. A parent may not tell us when it waits.
    exited_children_cpu_ns: u64,
    /// The most that one of those children held, which the kernel would give as its peak.
    children_peak_bytes: u64,
    has_exited: bool,
    reaped_at_ns: Option<u64>,
}

pub struct Tree {
    pub processes: Vec<Process>,
    pub files: Files,
    /// `passtat run` itself, which is no part of the build.
    outside: Pid,
    /// Its standard input and output, which every program inherits.
    streams: [Option<PathBuf>; 2],
    /// The latest with each id.
    latest: FxHashMap<Pid, usize>,
}

impl Tree {
    pub fn new(outside: Pid) -> Self {
        let streams = ["/proc/self/fd/0", "/proc/self/fd/1"].map(|link| std::fs::read_link(link).ok());
        Self {
            processes: Vec::new(),
            files: Files::default(),
            outside,
            streams,
            latest: FxHashMap::default(),
        }
    }

    /// Returns the place of the process that the message is about.
    pub fn apply(&mut self, message: &Message) -> Option<usize> {
        match message.kind {
            Kind::Start => return Some(self.start(message)),
            Kind::Spawned => return Some(self.spawned(message)),
            Kind::Reaped => return Some(self.reaped(message)),
            _ => {}
        }
        let place = self.sender_of(message)?;
        let process = &mut self.processes[place];
        match message.kind {
            Kind::Exec => return Some(self.exec(place, message)),
            Kind::ExecFailed => process.image = None,
            Kind::Exit => self.exit(place, message),
            Kind::Read => {
                process.reads.extend(message.words().filter_map(|word| self.files.read(path_of(word))))
            }
            Kind::Wrote => process.writes.extend(message.words().map(|path| self.files.id(path_of(path)))),
            Kind::Moved => {
                let words = Vec::from_iter(message.words().map(path_of));
                let [old_directory, old, new_directory, new] = words[..] else { return None };
                let (old, new) = self.files.moved(&old_directory.join(old), &new_directory.join(new));
                process.reads.push(old);
                process.writes.push(new);
            }
            _ => {}
        }
        Some(place)
    }

    fn add(&mut self, pid: Pid, parent: Option<usize>, start_ns: u64) -> usize {
        self.processes.push(Process { pid, parent, start_ns, ..Process::default() });
        self.latest.insert(pid, self.processes.len() - 1);
        self.processes.len() - 1
    }

    fn image_in(&self, message: &Message) -> Image {
        let mut image = Image::of(&message.description());
        image.stdin.take_if(|stdin| self.streams[0].as_ref() == Some(stdin));
        image.stdout.take_if(|stdout| self.streams[1].as_ref() == Some(stdout));
        image
    }

    fn running(&self, pid: Pid) -> Option<usize> {
        self.latest.get(&pid).copied().filter(|&place| self.processes[place].end_ns.is_none())
    }

    /// A forked process becomes known only when it, or a child of its own, first tells of something.
    fn sender_of(&mut self, message: &Message) -> Option<usize> {
        if message.sender == self.outside {
            return None;
        }
        // A library's destructor may still open a file after the stub's has run.
        let is_late = matches!(message.kind, Kind::Read | Kind::Wrote | Kind::Moved | Kind::Exit);
        let unreaped = |&place: &usize| is_late && self.processes[place].reaped_at_ns.is_none();
        let known =
            self.running(message.sender).or(self.latest.get(&message.sender).copied().filter(unreaped));
        let place = known.unwrap_or_else(|| self.add(message.sender, None, message.time_ns));
        if self.processes[place].parent.is_none() && message.origin != message.sender {
            self.processes[place].parent = self.latest.get(&message.origin).copied();
        }
        Some(place)
    }

    fn exec(&mut self, old: usize, message: &Message) -> usize {
        let (usage, before) = (message.usage, &mut self.processes[old]);
        before.cpu_ns = usage.cpu_ns.saturating_sub(before.inherited.cpu_ns);
        before.end_ns = Some(message.time_ns);
        let new = self.add(message.sender, Some(old), message.time_ns);
        self.processes[new].image = Some(self.image_in(message));
        let process = &mut self.processes[new];
        process.succeeds_parent = true;
        (process.inherited, process.children_cpu_ns) = (usage, usage.children_cpu_ns);
        new
    }

    fn start(&mut self, message: &Message) -> usize {
        let is_expected = |process: &Process| !process.has_stub && process.image.is_some();
        let place = match self.running(message.sender) {
            Some(place) if is_expected(&self.processes[place]) => place,
            // It called one of the variants of `exec` that the stub leaves alone.
            Some(place) => self.exec(place, message),
            None => {
                let parent = (message.other != self.outside).then(|| {
                    self.running(message.other)
                        .unwrap_or_else(|| self.add(message.other, None, message.time_ns))
                });
                self.add(message.sender, parent, message.time_ns.saturating_sub(message.usage.cpu_ns))
            }
        };
        self.processes[place].image = Some(self.image_in(message));
        let process = &mut self.processes[place];
        process.has_stub = true;
        process.inherited.peak_bytes = message.usage.peak_bytes;
        place
    }

    /// The child may have told of itself first, and may even have ended.
    fn spawned(&mut self, message: &Message) -> usize {
        let parent = self.sender_of(message);
        let is_it = |&place: &usize| self.processes[place].end_ns.is_none_or(|end| end >= message.time_ns);
        let known = self.latest.get(&message.other).copied().filter(is_it);
        let mut first = known.unwrap_or_else(|| self.add(message.other, parent, message.time_ns));
        while let Process { succeeds_parent: true, parent: Some(before), .. } = self.processes[first] {
            first = before;
        }
        let process = &mut self.processes[first];
        (process.parent, process.start_ns) = (parent, message.time_ns);
        if process.image.is_none() {
            process.image = Some(Image::of(&message.description()));
            process.inherited.peak_bytes = message.usage.peak_bytes;
        }
        first
    }

    fn exit(&mut self, place: usize, message: &Message) {
        let (usage, process) = (message.usage, &mut self.processes[place]);
        process.cpu_ns = usage.cpu_ns.saturating_sub(process.inherited.cpu_ns);
        process.children_cpu_ns = usage.children_cpu_ns;
        process.peak_bytes = Some(usage.peak_bytes).filter(|&peak| peak > 0);
        process.has_exited = true;
        self.end(place, message.time_ns);

        if let Some(parent) = self.true_parent(place) {
            let parent = &mut self.processes[parent];
            parent.exited_children_cpu_ns += usage.cpu_ns + usage.children_cpu_ns;
            parent.children_peak_bytes = parent.children_peak_bytes.max(usage.peak_bytes);
        }
    }

    fn reaped(&mut self, message: &Message) -> usize {
        let (reaper, usage) = (self.sender_of(message), message.usage);
        if let Some(reaper) = reaper.map(|place| &mut self.processes[place]) {
            reaper.children_cpu_ns += usage.cpu_ns;
            reaper.children_peak_bytes = reaper.children_peak_bytes.max(usage.peak_bytes);
        }
        let known = self.latest.get(&message.other).copied();
        let known = known.filter(|&place| self.processes[place].reaped_at_ns.is_none());
        let place = known.unwrap_or_else(|| self.add(message.other, reaper, message.time_ns));
        let process = &mut self.processes[place];
        let unreported_ns = if process.has_exited {
            0
        } else {
            process.inherited.children_cpu_ns + process.exited_children_cpu_ns
        };
        let own_ns = usage
            .cpu_ns
            .saturating_sub(process.inherited.cpu_ns + process.children_cpu_ns.max(unreported_ns));
        process.cpu_ns = process.cpu_ns.max(own_ns);
        // The kernel's running counts of memory are a little off.
        let of_others = process.inherited.peak_bytes.max(process.children_peak_bytes);
        let is_its_own = usage.peak_bytes > of_others + of_others / 8 + (1 << 20);
        if process.peak_bytes.is_none() && process.image.is_some() && is_its_own {
            process.peak_bytes = Some(usage.peak_bytes);
        }
        process.status = Some(child::code_of(ExitStatus::from_raw(message.number as i32)));
        process.reaped_at_ns = Some(message.time_ns);
        self.end(place, message.time_ns);
        place
    }

    fn end(&mut self, place: usize, time_ns: u64) {
        let process = &mut self.processes[place];
        process.end_ns.get_or_insert(time_ns);
        let Some(image) = &mut process.image else { return };
        let line = image.line.take();
        // Only the depfile knows the headers of a compile that we didn't see.
        if image.step.cache.is_some() || !process.has_stub {
            let depfile =
                line.and_then(|line| line.depfile()).map(|path| image.directory().join(path_of(&path)));
            let headers: Vec<PathBuf> = depfile.map(|path| depfile::prerequisites(&path)).unwrap_or_default();
            let directory = image.directory().to_owned();
            process.has_depfile |= !headers.is_empty();
            image.given.extend(headers.iter().map(|header| directory.join(header)));
        }
    }

    fn true_parent(&self, mut place: usize) -> Option<usize> {
        while self.processes[place].succeeds_parent {
            place = self.processes[place].parent?;
        }
        self.processes[place].parent
    }

    /// The programs above a process, the nearest first.
    fn ancestors(&self, place: usize) -> impl Iterator<Item = &Image> {
        let above =
            std::iter::successors(self.processes[place].parent, |&place| self.processes[place].parent);
        // Ids come round again, which could close a circle.
        above.take(self.processes.len()).filter_map(|place| self.processes[place].image.as_ref())
    }

    pub fn is_under_a_build_script(&self, place: usize) -> bool {
        self.ancestors(place).any(|image| image.is_a_build_script)
    }

    /// Whether it runs a tool only to learn what that can do.
    pub fn is_a_probe(&self, place: usize) -> bool {
        match &self.processes[place].image {
            Some(image) if image.step.role == Some(Role::Probe) => true,
            Some(image) if image.program == Program::Rustc && self.is_under_a_build_script(place) => {
                // A build script may run a cargo of its own.
                let nearest =
                    self.ancestors(place).find(|it| it.is_a_build_script || it.step.tool == "cargo");
                nearest.is_some_and(|image| image.is_a_build_script)
            }
            Some(image) if image.program != Program::Other => {
                self.ancestors(place).any(|image| image.configures)
            }
            _ => false,
        }
    }

    /// Its program, if `explain` may want to print that command, or the next run to compare its own.
    pub fn wanted_again(&self, place: usize) -> Option<&Image> {
        let image = self.processes[place].image.as_ref()?;
        let above = self.ancestors(place).next().map_or(Program::Other, |above| above.program);
        let is_a_step =
            image.compiles() && above != Program::Driver || image.links && above == Program::Other;
        let is_cargo = image.step.tool == "cargo" || image.step.tool.as_bytes().starts_with(b"cargo-");
        let is_wanted = is_cargo || is_a_step && !self.is_a_probe(place);
        is_wanted.then_some(image)
    }

    /// The time in which a compiler waited for its plugin to be built is not its step's, but a step of ours.
    pub fn set_apart(&mut self, place: usize, start_ns: u64, end_ns: u64) {
        let mut parent = Some(place).filter(|&place| place < self.processes.len());
        while let Some(place) = parent {
            let process = &mut self.processes[place];
            if process.image.as_ref().is_some_and(|image| image.program == Program::Other) {
                break;
            }
            process.start_ns += end_ns - start_ns;
            parent = process.parent.filter(|&parent| parent < place);
        }
        let image = Some(Image::of(&Description { called: b"passtat", ..Description::default() }));
        self.processes.push(Process {
            parent,
            image,
            start_ns,
            end_ns: Some(end_ns),
            has_stub: true,
            ..Process::default()
        });
    }

    /// Ends those that outlive the build. Returns their processor time, which no one has waited for.
    pub fn cut_off(&mut self, time_ns: u64) -> u64 {
        let mut unreaped_ns = 0;
        for place in 0..self.processes.len() {
            let parents_end_ns = self.true_parent(place).and_then(|parent| self.processes[parent].end_ns);
            let process = &mut self.processes[place];
            if process.end_ns.is_some() {
                continue;
            }
            let is_in_view = process.pid.namespace == self.outside.namespace && process.image.is_some();
            let running = if is_in_view { processes::Running::of(process.pid.number as u32) } else { None };
            if let Some(running) = running.filter(|running| running.descends_from(self.outside.number as u32))
            {
                (process.end_ns, process.peak_bytes) = (Some(time_ns), running.peak_bytes);
                process.cpu_ns = running.cpu_ns.saturating_sub(process.inherited.cpu_ns);
                unreaped_ns += running.cpu_ns + process.children_cpu_ns;
            } else {
                // No one told of its end, which came no later than its parent's.
                process.end_ns = Some(parents_end_ns.unwrap_or(time_ns).max(process.start_ns));
            }
        }
        unreaped_ns
    }
}
