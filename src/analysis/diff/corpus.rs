//! The verdicts on a labelled corpus of old and new programs.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Eq,
    Neq,
    Error,
}

impl Answer {
    pub fn as_str(self) -> &'static str {
        ["Eq", "Neq", "Error"][self as usize]
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub kind: String,
    pub benchmark: String,
    pub program: String,
    pub expected: Answer,
}

/// By configuration, in the corpus's order.
pub type Answers = BTreeMap<String, Vec<(Label, Answer)>>;
