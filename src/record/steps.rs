//! Gathers a build's processes into steps.
//!
//! ```text
//! make ─┬─ sh ── g++ ─┬─ cc1plus      sh, g++, cc1plus and as are one step
//!       │             └─ as
//!       ├─ python3                    a step of its own, as make is
//!       └─ clang ─┬─ clang -cc1       a driver with several sources makes a step for each,
//!                 ├─ clang -cc1       and one for the link
//!                 └─ ld
//! ```

use passtat::format::command_line::Program;
use passtat::format::{Role, Step, Text};

use super::cargo;
use super::files::{Edges, Files};
use super::image::{Image, path_of};
use super::tree::{Process, Tree};

/// A shell that used more than this did work of its own.
const MOST_LAUNCHING_NS: u64 = 20_000_000;

/// A process that has a program, with all that its forks did.
struct Node {
    process: Process,
    image: Image,
    parent: Option<usize>,
    children: Vec<usize>,
    /// With all that took its place by `exec`.
    end_ns: u64,
    is_a_probe: bool,
    is_under_a_build_script: bool,
}

/// The nodes of one step.
struct Group {
    /// The one that the step is named after.
    main: usize,
    /// `main`, and what it ran.
    members: Vec<usize>,
    launchers: Vec<usize>,
}

/// A step, with what is known of it besides its record.
pub struct Gathered {
    pub step: Step<'static>,
    pub edges: Edges,
    /// Why a compiler that could have had the plugin never asked for it.
    pub silence: Option<&'static str>,
    pub had_plugin: bool,
    /// Whether rustc found the results of an earlier compile of its crate.
    pub is_incremental: bool,
}

/// Each step comes after the one that started it.
pub fn gather(tree: Tree) -> (Vec<Gathered>, Files) {
    let (nodes, mut files) = nodes_of(tree);
    let groups = groups_of(&nodes);
    let mut group_of = vec![0; nodes.len()];
    for (place, group) in groups.iter().enumerate() {
        for &node in group.members.iter().chain(&group.launchers) {
            group_of[node] = place;
        }
    }
    let mut steps: Vec<Gathered> = Vec::new();
    for group in &groups {
        let mut gathered = describe(group, &nodes, &mut files);
        let topmost = group.launchers.last().unwrap_or(&group.main);
        gathered.step.parent = nodes[*topmost].parent.map(|parent| group_of[parent] as u64);
        steps.push(gathered);
    }
    mark_coordinators(&mut steps, &Vec::from_iter(groups.iter().map(|group| nodes[group.main].end_ns)));
    (steps, files)
}

/// Parents come before their children, and these in the order in which they started.
fn nodes_of(mut tree: Tree) -> (Vec<Node>, Files) {
    let count = tree.processes.len();
    let mut children: Vec<Vec<usize>> = vec![Vec::new(); count + 1];
    for (place, process) in tree.processes.iter().enumerate() {
        children[process.parent.unwrap_or(count)].push(place);
    }
    let lineage =
        Vec::from_iter((0..count).map(|it| (tree.is_a_probe(it), tree.is_under_a_build_script(it))));
    let mut nodes: Vec<Node> = Vec::new();
    // Each with the node above it, and whether it has that node's process id.
    let mut pending = Vec::from_iter(children[count].iter().rev().map(|&root| (root, None, false)));
    while let Some((place, above, is_same_process)) = pending.pop() {
        let mut process = std::mem::take(&mut tree.processes[place]);
        let (end_ns, is_same_process) =
            (process.end_ns.unwrap_or(0), is_same_process && process.succeeds_parent);
        let (owner, has_its_id) = match (process.image.take(), above) {
            (Some(image), parent) => {
                let (is_a_probe, is_under_a_build_script) = lineage[place];
                process.succeeds_parent = is_same_process;
                let children = Vec::new();
                nodes.push(Node {
                    process,
                    image,
                    parent,
                    children,
                    end_ns,
                    is_a_probe,
                    is_under_a_build_script,
                });
                (Some(nodes.len() - 1), true)
            }
            (None, Some(owner)) => {
                nodes[owner].absorb(process, is_same_process);
                (above, is_same_process)
            }
            (None, None) => (None, false),
        };
        pending.extend(children[place].iter().rev().map(|&child| (child, owner, has_its_id)));
    }
    for place in (0..nodes.len()).rev() {
        let Node { parent: Some(parent), end_ns, ref process, .. } = nodes[place] else { continue };
        if process.succeeds_parent {
            (nodes[parent].process.status, nodes[parent].end_ns) = (process.status, end_ns);
            let (program, before) = (nodes[place].image.program, &mut nodes[parent].image);
            if program != Program::Other && before.program == program && before.step.cache.is_none() {
                before.demote();
            }
        }
        nodes[parent].children.push(place);
    }
    (nodes, tree.files)
}

impl Node {
    /// Takes in a fork, or what went on after an `exec` had failed.
    fn absorb(&mut self, other: Process, is_same_process: bool) {
        self.process.cpu_ns += other.cpu_ns;
        self.process.peak_bytes = self.process.peak_bytes.max(other.peak_bytes);
        self.process.reads.extend(other.reads);
        self.process.writes.extend(other.writes);
        if is_same_process {
            (self.end_ns, self.process.status) = (other.end_ns.unwrap_or(self.end_ns), other.status);
        }
    }

    fn is_a_tool(&self) -> bool {
        self.image.program != Program::Other
    }

    /// Whether it compiles in its own process.
    fn is_a_compiler(&self) -> bool {
        self.image.compiles() && (self.image.program == Program::Job || self.process.has_plugin)
    }
}

fn groups_of(nodes: &[Node]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut group_of: Vec<usize> = Vec::new();
    for (place, node) in nodes.iter().enumerate() {
        // What outlives a tool is no part of it, as the server that sccache starts.
        let is_within = |group: &usize| {
            let main = &nodes[groups[*group].main];
            main.is_a_tool() && node.end_ns <= main.end_ns
        };
        let group = node.parent.map(|parent| group_of[parent]).filter(is_within).unwrap_or_else(|| {
            groups.push(Group { main: place, members: Vec::new(), launchers: Vec::new() });
            groups.len() - 1
        });
        groups[group].members.push(place);
        group_of.push(group);
    }

    let mut is_a_launcher = vec![false; nodes.len()];
    for group in &mut groups {
        let mut below = group.main;
        while let Some(above) = nodes[below].parent.filter(|&above| launches(&nodes[above], &nodes[below])) {
            group.launchers.push(above);
            is_a_launcher[above] = true;
            below = above;
        }
    }
    groups.retain(|group| !is_a_launcher[group.main]);
    groups.into_iter().flat_map(|group| by_source(group, nodes)).collect()
}

fn launches(parent: &Node, child: &Node) -> bool {
    let does_no_more = parent.children.len() == 1 && parent.process.cpu_ns < MOST_LAUNCHING_NS;
    !parent.is_a_tool() && does_no_more && (parent.image.is_a_launcher || child.process.succeeds_parent)
}

/// Gives each compiler a step of its own, unless there is only one.
fn by_source(mut whole: Group, nodes: &[Node]) -> Vec<Group> {
    let compilers = compilers_of(&whole, nodes);
    let is_for_one = compilers.len() == 1 && nodes[whole.main].image.program != Program::Rustc;
    let is_apart = |member: &usize| !is_for_one && *member != whole.main && compilers.contains(member);
    let mut parts: Vec<Group> = Vec::new();
    for member in std::mem::take(&mut whole.members) {
        let last_job = parts.last_mut().filter(|part| nodes[part.main].parent == nodes[member].parent);
        if is_apart(&member) {
            parts.push(Group { main: member, members: vec![member], launchers: Vec::new() });
        } else if let (Program::Assembler, Some(job)) = (nodes[member].image.program, last_job) {
            job.members.push(member);
        } else {
            whole.members.push(member);
        }
    }
    parts.insert(0, whole);
    parts
}

/// A driver that has the plugin may still leave its source to a process of its own.
fn compilers_of(group: &Group, nodes: &[Node]) -> Vec<usize> {
    let delegates =
        |node: &Node| node.children.iter().any(|&child| nodes[child].image.program == Program::Job);
    let members = group.members.iter().copied();
    members.filter(|&member| nodes[member].is_a_compiler() && !delegates(&nodes[member])).collect()
}

fn describe(group: &Group, nodes: &[Node], files: &mut Files) -> Gathered {
    let (main, members) = (&nodes[group.main], Vec::from_iter(group.members.iter().map(|&it| &nodes[it])));
    let compiler = compilers_of(group, nodes).first().map(|&compiler| &nodes[compiler]);
    let linker =
        members.iter().copied().rfind(|node| node.image.program == Program::Linker && node.image.links);
    let mut step = main.image.step.clone();
    step.start = main.process.start_ns;
    step.status = main.process.status.map(u64::from);

    let is_left_of_a_split =
        compiler.is_none() && main.children.iter().any(|&child| nodes[child].is_a_compiler());
    if is_left_of_a_split && main.image.program == Program::Driver {
        (step.role, step.input) = (linker.map(|_| Role::Link), None);
        step.start = linker.map_or(step.start, |linker| linker.process.start_ns);
    }
    if let (Program::Job, Some(driver)) = (main.image.program, main.parent.map(|parent| &nodes[parent].image))
    {
        adopt_the_drivers_command(&mut step, driver, &members);
    }
    match (step.role, compiler, linker) {
        (Some(Role::Link), _, Some(linker)) => step.tool = linker.image.step.tool.clone(),
        (_, Some(compiler), _) if compiler.image.host.is_some() => {
            step.tool = compiler.image.step.tool.clone()
        }
        _ => {}
    }
    if let Some(linker) = linker.filter(|linker| !std::ptr::eq(*linker, main)) {
        let more =
            linker.image.step.options.iter().filter(|option| !main.image.step.options.contains(option));
        step.options.extend(more.cloned());
    }
    let token = |node: &Node| node.process.token.clone().map(|token| Text::from(token.into_bytes()));
    let logger = compiler.or(Some(main).filter(|_| step.role != Some(Role::Link)));
    step.process = logger.and_then(token);
    step.pid = logger.or(linker).unwrap_or(main).process.pid.number;
    step.linker = linker.and_then(token);
    let has_run_a_tool =
        members[1..].iter().any(|node| node.image.step.role.is_some() && node.image.step.cache.is_none());
    if has_run_a_tool || step.role.is_none() {
        step.cache = None;
    }
    step.failed = (step.role.is_some() && step.status.is_some_and(|status| status != 0)).then_some(true);
    let is_unseen =
        |node: &&Node| !node.process.has_depfile && (step.cache.is_some() || !node.process.has_stub);
    step.unseen = members.iter().any(is_unseen).then_some(true);
    add_figures(&mut step, group, nodes);

    let mut edges = edges_of(group, nodes, &step, files);
    if main.image.program == Program::Job && main.parent.is_some_and(|driver| nodes[driver].image.links) {
        // The driver made that name up, and has deleted the file.
        step.output = None;
    }
    if main.is_a_probe {
        (step.role, step.input, step.output, step.failed) = (Some(Role::Probe), None, None, None);
        (step.crate_type, step.crate_root, step.cache, edges) = (None, None, None, Edges::default());
    }
    let unheard = members.iter().rfind(|node| node.image.host.is_some() && node.image.compiles());
    let silence =
        unheard.filter(|node| node.process.token.is_none() && !main.is_a_probe).map(|node| silence_of(node));
    let is_incremental =
        step.crate_type.is_some() && edges.reads.iter().any(|&id| files.path(id).ends_with("dep-graph.bin"));
    Gathered {
        step,
        edges,
        silence,
        is_incremental,
        had_plugin: members.iter().any(|node| node.process.has_plugin),
    }
}

/// People know a compile by what they typed, and not by what the driver made of that.
fn adopt_the_drivers_command(step: &mut Step<'static>, driver: &Image, members: &[&Node]) {
    if driver.program == Program::Driver {
        let Step { tool, options, command_hash, .. } = driver.step.clone();
        (step.tool, step.options, step.command_hash) = (tool, options, command_hash);
        step.output = members.iter().rev().find_map(|member| member.image.step.output.clone());
    }
}

fn add_figures(step: &mut Step, group: &Group, nodes: &[Node]) {
    let main = &nodes[group.main];
    let (mut linking, mut link_ns) = (Vec::new(), 0);
    for &member in group.members.iter().chain(&group.launchers) {
        let Node { process, image, parent, .. } = &nodes[member];
        let begins_the_link = image.step.role == Some(Role::Link) && step.role == Some(Role::Compile);
        if begins_the_link || parent.is_some_and(|parent| linking.contains(&parent)) {
            linking.push(member);
            link_ns += process.cpu_ns;
        } else {
            step.cpu_time_ns += process.cpu_ns;
        }
        step.peak_memory_bytes = step.peak_memory_bytes.max(process.peak_bytes);
    }
    step.link_cpu_time_ns = (!linking.is_empty() || main.image.program == Program::Rustc).then_some(link_ns);
    // A program that became another is over by then, unless the other is a part of its step.
    let end_of = |node: &Node| {
        if node.is_a_tool() || node.children.is_empty() { node.end_ns } else { own_end(node, nodes) }
    };
    let end_ns = group.members.iter().map(|&member| end_of(&nodes[member])).max().unwrap_or(0);
    step.time_ns = end_ns.saturating_sub(step.start);
}

fn own_end(node: &Node, nodes: &[Node]) -> u64 {
    let successor =
        node.children.iter().map(|&child| &nodes[child].process).find(|child| child.succeeds_parent);
    successor.map_or(node.end_ns, |successor| successor.start_ns)
}

fn edges_of(group: &Group, nodes: &[Node], step: &Step, files: &mut Files) -> Edges {
    let main = &nodes[group.main];
    let mut edges = Edges {
        is_of_a_tool: step.role.is_some(),
        links: step.role == Some(Role::Link) || main.image.links && step.role == Some(Role::Compile),
        is_under_a_build_script: main.is_under_a_build_script,
        configures: main.image.configures,
        ..Edges::default()
    };
    // What it took the place of had the same streams, and for its sake.
    let mut topmost = &nodes[*group.launchers.last().unwrap_or(&group.main)];
    while let Some(before) = topmost.parent.filter(|_| topmost.process.succeeds_parent) {
        topmost = &nodes[before];
    }
    let above = topmost.parent.map(|parent| &nodes[parent].image);
    for &member in group.members.iter().chain(&group.launchers) {
        let Node { process, image, children, .. } = &nodes[member];
        // What a cache opens is its own business, and a driver's sources are those of its jobs.
        if image.step.cache.is_none() {
            edges.reads.extend(&process.reads);
            edges.writes.extend(&process.writes);
        }
        if children.iter().all(|&child| group.members.contains(&child) || !nodes[child].is_a_compiler()) {
            edges.reads.extend(image.given.iter().filter_map(|path| files.named(path)));
        }
        edges.is_piped |= image.stdout.as_ref().is_some_and(|stdout| stdout.is_relative());
        let stream = |own: &Option<std::path::PathBuf>, inherited| {
            own.clone().filter(|own| own.is_absolute() && Some(own) != inherited)
        };
        if let Some(stdin) = stream(&image.stdin, above.and_then(|above| above.stdin.as_ref())) {
            edges.reads.push(files.id(&stdin));
        }
        if let Some(stdout) = stream(&image.stdout, above.and_then(|above| above.stdout.as_ref())) {
            edges.stdout = Some(files.id(&stdout));
        }
    }
    if !main.is_a_tool() && own_end(main, nodes) < main.end_ns {
        edges.stdout = None;
    }
    let named = |text: &Text| main.image.directory().join(path_of(text.as_bytes()));
    edges.output = step.output.as_ref().and_then(|output| files.named(&named(output)));
    edges.source =
        step.crate_root.as_ref().or(step.input.as_ref()).and_then(|source| files.named(&named(source)));
    edges.externs = main.image.externs.iter().filter_map(|path| files.named(path)).collect();
    cargo::add_edges(&main.image, &mut edges, files);
    edges
}

fn silence_of(node: &Node) -> &'static str {
    if !node.image.has_our_environment {
        "the build starts it with an environment of its own"
    } else if !node.process.has_stub {
        "it is statically linked, confined by seccomp, or made for another C library or processor"
    } else {
        "it doesn't export LLVM to plugins"
    }
}

/// One that mostly waits for its children is not what the build waits for.
/// `ends_ns` has when each step's process ended, whatever programs it went on to become.
fn mark_coordinators(steps: &mut [Gathered], ends_ns: &[u64]) {
    let mut spans: Vec<(u64, u64, u64)> = Vec::new();
    for (Gathered { step, .. }, &end_ns) in steps.iter().zip(ends_ns) {
        spans.extend(step.parent.map(|parent| (parent, step.start, end_ns)));
    }
    spans.sort_unstable();
    for children in spans.chunk_by(|one, next| one.0 == next.0) {
        let step = &mut steps[children[0].0 as usize].step;
        let (mut waiting_ns, mut covered_until) = (0, step.start);
        for &(_, start, end) in children {
            waiting_ns += end.min(step.start + step.time_ns).saturating_sub(start.max(covered_until));
            covered_until = covered_until.max(end);
        }
        if step.role.is_none() && 2 * waiting_ns > step.time_ns && 2 * step.cpu_time_ns < step.time_ns {
            step.coordinates = Some(true);
        }
    }
}
