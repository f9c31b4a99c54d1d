//! Something in the source to which much of a compile's time went.

use crate::model::shapes::Place;

#[derive(Clone)]
pub enum Kind {
    /// Or one of rustc's items.
    Declaration,
    Template,
    /// The instances of a generic or template, in LLVM's passes.
    Instances(usize),
    ProceduralMacro,
    /// A `macro_rules`, with what it expanded to.
    Macro {
        uses: u64,
        bytes: u64,
        definition: Option<Place>,
    },
    /// The code that they generate. Each with its time, the longest first.
    Derives {
        each: Vec<(String, u64)>,
        uses: usize,
        costliest: (Place, u64),
    },
    /// Proving its bounds, for so many items, of which this is the costliest.
    Trait {
        items: usize,
        costliest: Option<String>,
    },
}

#[derive(Clone)]
pub struct Subject {
    pub kind: Kind,
    pub name: Option<String>,
    /// Of a macro or a template, where it is used.
    pub place: Option<Place>,
    /// With the time that a macro waited.
    pub time_ns: u64,
}
