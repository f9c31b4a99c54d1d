//! Tells the positions of a pipeline apart, and finds how each is spelt in `-passes`.
//!
//! A callback names only a class. But a manager runs its passes in order, so a run is at the next
//! position under its manager that has that class.

use crate::format::pass_names::{is_a_manager, without_parameters};
use crate::plugin::collectors::{Place, PositionId};
use crate::plugin::llvm::{Address, Module};

const ROOT: PositionId = 0;

/// An element of `-passes` that a plugin turned into one pass.
#[derive(Clone)]
pub struct Spelling {
    pub class: &'static [u8],
    pub text: String,
    /// Of the text in the host's option. The first element is parsed twice.
    pub address: usize,
}

#[derive(Default)]
struct Node {
    class: &'static [u8],
    /// With what it encloses.
    text: String,
    children: Vec<PositionId>,
}

struct OpenRun {
    position: PositionId,
    next_child: usize,
    /// A manager that adds an entry to this has the text of each of its passes there.
    crash_entry: Option<Address>,
}

pub struct Pipeline {
    spellings: Vec<Spelling>,
    nodes: Vec<Node>,
    open: Vec<OpenRun>,
}

impl Pipeline {
    pub fn new(spellings: Vec<Spelling>) -> Self {
        let root = OpenRun { position: ROOT, next_child: 0, crash_entry: None };
        Self { spellings, nodes: vec![Node::default()], open: vec![root] }
    }

    /// What `-passes` called a plugin's pass.
    pub fn alias(&self, class: &str) -> Option<&str> {
        let spelling = self.spellings.iter().find(|spelling| spelling.class == class.as_bytes())?;
        Some(without_parameters(&spelling.text))
    }

    pub fn begin(&mut self, class: &'static [u8], ir: Module) -> PositionId {
        let crash_entry = ir.crash_entry();
        let run = self.open.last().expect("the root stays open");
        let (parent, is_told) = (&self.nodes[run.position], run.crash_entry != crash_entry);
        let from = if repeats(parent.class) { 0 } else { run.next_child };
        let known = parent.children[from..].iter().position(|&child| self.nodes[child].class == class);
        let (parent, index) = (run.position, known.map_or(run.next_child, |offset| from + offset));
        if known.is_none() {
            let told = is_told.then(|| ir.text_of_crash_entry()).flatten();
            let text = self.text_of(class, told, parent, index, ir);
            self.nodes.push(Node { class, text, children: Vec::new() });
            let new = self.nodes.len() - 1;
            self.nodes[parent].children.insert(index, new);
        }
        let position = self.nodes[parent].children[index];
        self.open.last_mut().into_iter().for_each(|run| run.next_child = index + 1);
        self.open.push(OpenRun { position, next_child: 0, crash_entry });
        position
    }

    pub fn end(&mut self) {
        self.open.truncate(self.open.len().max(2) - 1);
    }

    /// Of the innermost run.
    pub fn text(&self) -> &str {
        self.open.last().map_or("", |run| &self.nodes[run.position].text)
    }

    /// The surest source first: what was typed, what LLVM prints, and that of what encloses it.
    fn text_of(
        &self,
        class: &[u8],
        told: Option<String>,
        parent: PositionId,
        index: usize,
        ir: Module,
    ) -> String {
        let earlier = self.nodes.iter().filter(|node| node.class == class).count();
        if let Some(typed) = self.spellings.iter().filter(|spelling| spelling.class == class).nth(earlier) {
            return typed.text.clone();
        }
        let name = String::from_utf8_lossy(ir.pipeline_name(class));
        let (class, parent) = (String::from_utf8_lossy(class), &self.nodes[parent]);
        let inside = if is_a_list(parent.class) { &parent.text } else { enclosed(&parent.text) };
        if is_a_list(class.as_bytes()) {
            return told.unwrap_or_else(|| inside.to_owned());
        }
        let of_the_parent = || {
            let siblings = parent.children[..index].iter().map(|&sibling| &self.nodes[sibling]);
            let mut rest = &elements(inside)[..];
            // A loop adaptor first runs a list of its own, which is not in its text.
            for Node { text: sibling, .. } in siblings.filter(|sibling| !is_a_list(sibling.class)) {
                rest = rest.iter().position(|element| element == sibling).map_or(rest, |at| &rest[at + 1..]);
            }
            let is_it = |element: &&&str| match is_a_manager(&class) {
                true => element.ends_with(')'),
                false => name.is_empty() || without_parameters(element) == name || **element == name,
            };
            rest.iter().find(is_it).map(|&element| element.to_owned())
        };
        told.or_else(of_the_parent)
            .unwrap_or_else(|| if name.is_empty() { class.to_string() } else { name.to_string() })
    }

    /// In order. A plain list of passes has no place of its own in `-passes`, and none here.
    pub fn places(&self) -> Vec<Place<'_>> {
        let (mut places, mut pending) = (Vec::new(), vec![(ROOT, 0)]);
        while let Some((id, depth)) = pending.pop() {
            let node = &self.nodes[id];
            let is_shown = id != ROOT && !is_a_list(node.class);
            let text = match node.class {
                // It prints only what it encloses.
                b"ModuleInlinerWrapperPass" => Some("inliner-wrapper"),
                _ => node.text.strip_suffix(')').and_then(|text| text.split('(').next()),
            };
            places.extend(is_shown.then(|| Place { id, depth, text: text.unwrap_or(&node.text) }));
            pending.extend(node.children.iter().rev().map(|&child| (child, depth + u64::from(is_shown))));
        }
        places
    }
}

fn is_a_list(class: &[u8]) -> bool {
    class.starts_with(b"PassManager<")
}

/// Whether it runs what it encloses again and again, in one run of its own.
fn repeats(class: &[u8]) -> bool {
    let class = class.split(|&byte| byte == b'<').next().unwrap_or(class);
    class.ends_with(b"Adaptor") || class.ends_with(b"RepeatedPass")
}

/// `b,c` of `a(b,c)`.
fn enclosed(text: &str) -> &str {
    text.strip_suffix(')').and_then(|text| text.split_once('(')).map_or("", |(_, inside)| inside)
}

/// Splits at the commas that are in no brackets.
fn elements(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_a_break = |character| {
        depth += i32::from("(<".contains(character)) - i32::from(")>".contains(character));
        character == ',' && depth == 0
    };
    text.split(is_a_break).filter(|element| !element.is_empty()).collect()
}
