//! Every run, for the `Span` lines.

use super::functions::FunctionId;
use super::passes::PassId;

/// Times are in ticks from the start of the pipeline.
pub struct Span {
    pub pass: PassId,
    pub depth: u16,
    pub function: Option<FunctionId>,
    /// Set if it differs from that at the end of the span before.
    pub new_module_size: Option<u32>,
    pub start: u64,
    pub end: u64,
}

pub struct Timeline {
    pub spans: Vec<Span>,
    open: Vec<usize>,
    module_size: u32,
    /// Keeps spans in order, even if the clock steps back.
    latest: u64,
}

impl Timeline {
    pub fn new(module_size: u32) -> Self {
        Self { spans: Vec::new(), open: Vec::new(), module_size, latest: 0 }
    }

    #[cold]
    pub fn open(&mut self, pass: PassId, function: Option<FunctionId>, time: u64) {
        self.latest = self.latest.max(time);
        let (depth, start) = (self.open.len() as u16, self.latest);
        self.open.push(self.spans.len());
        self.spans.push(Span { pass, depth, function, new_module_size: None, start, end: start });
    }

    #[cold]
    pub fn close(&mut self, time: u64, module_size: u32) {
        let Some(index) = self.open.pop() else { return };
        self.latest = self.latest.max(time);
        self.spans[index].end = self.latest;
        self.spans[index].new_module_size = Some(module_size).filter(|&size| size != self.module_size);
        self.module_size = module_size;
    }
}
