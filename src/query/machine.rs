//! The machine instructions of a build's products, by mnemonic, function and file.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::align::OldNew;
use super::ranked;
use super::sizes::{NO_FILE, NO_SYMBOL, Sizes};
use crate::model::costs::Sum;
use crate::model::products::{Mnemonic, SizedSymbol};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Code {
    pub count: Sum,
    pub bytes: Sum,
}

impl AddAssign for Code {
    fn add_assign(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, bytes: self.bytes + other.bytes };
    }
}

/// The most frequent first.
pub type Mnemonics = Vec<(String, Code)>;

/// A function or a file.
#[derive(Default)]
pub struct Owner {
    pub symbol: Option<String>,
    pub file: String,
    /// Of the IR after optimization. `None` where there is no log.
    pub instructions: Option<Sum>,
    pub total: Code,
    pub mnemonics: Mnemonics,
}

pub struct MachineQuery<'a> {
    pub sizes: &'a Sizes<'a>,
    /// Only this mnemonic.
    pub opcode: Option<&'a str>,
}

impl<'a> MachineQuery<'a> {
    /// Each chosen function's lines. Those of no symbol come only where nothing narrows the choice.
    fn functions(&self) -> impl Iterator<Item = (Option<&'a SizedSymbol>, Vec<Mnemonic>)> {
        self.sizes.products().all.iter().flat_map(move |product| {
            product.machine.rows().filter_map(move |(place, mut lines)| {
                let symbol = place.map(|place| &product.symbols[place]);
                lines.retain(|line| self.opcode.is_none_or(|wanted| self.name(line) == wanted));
                (self.sizes.chooses(product, symbol) && !lines.is_empty()).then_some((symbol, lines))
            })
        })
    }

    fn name(&self, line: &Mnemonic) -> String {
        self.sizes.products().texts.get(line.name)
    }

    fn figures(&self, line: Mnemonic) -> (String, Code) {
        (self.name(&line), Code { count: line.count.into(), bytes: line.bytes.into() })
    }

    pub fn mnemonics(&self) -> Mnemonics {
        ranked(self.functions().flat_map(|(_, lines)| lines).map(|line| self.figures(line)), |it| it.count)
    }

    /// The IR that the chosen functions came from.
    pub fn instructions(&self) -> Option<Sum> {
        self.functions().filter_map(|(symbol, _)| self.sizes.instructions_of(symbol?)).reduce(|a, b| a + b)
    }

    /// Each function, or else each file, the largest first.
    pub fn owners(&self, by_function: bool) -> Vec<Owner> {
        let mut owners = BTreeMap::<_, (Option<Sum>, Vec<Mnemonic>)>::new();
        for (symbol, lines) in self.functions() {
            let unit = symbol.map(|symbol| self.sizes.unit_of(symbol));
            let file = unit.as_ref().map_or(NO_SYMBOL, |unit| unit.as_ref().map_or(NO_FILE, |it| it.name()));
            let function = symbol.filter(|_| by_function).map(|symbol| symbol.symbol);
            let (instructions, all_lines) = owners.entry((file.to_owned(), function)).or_default();
            if let Some(more) = symbol.and_then(|symbol| self.sizes.instructions_of(symbol)) {
                *instructions.get_or_insert_default() += more;
            }
            all_lines.extend(lines);
        }
        let mut rows = Vec::new();
        for ((file, symbol), (instructions, lines)) in owners {
            let symbol = symbol.map(|it| self.sizes.products().symbols.get(it));
            let mnemonics = ranked(lines.into_iter().map(|line| self.figures(line)), |it| it.count);
            let mut total = Code::default();
            mnemonics.iter().for_each(|(_, code)| total += *code);
            rows.push(Owner {
                symbol,
                file: self.sizes.build.root.shorten(&file),
                instructions,
                total,
                mnemonics,
            });
        }
        rows.sort_by_key(|row| -row.total.bytes);
        rows
    }
}

/// Each mnemonic of either side, the largest change in bytes first.
pub fn paired(sides: OldNew<Mnemonics>) -> Vec<(String, OldNew<Code>)> {
    let mut pairs = BTreeMap::<String, OldNew<Code>>::new();
    for (name, code) in sides.old {
        pairs.entry(name).or_default().old = code;
    }
    for (name, code) in sides.new {
        pairs.entry(name).or_default().new = code;
    }
    let mut rows = Vec::from_iter(pairs);
    rows.sort_by_key(|(_, code)| -(code.new.bytes - code.old.bytes).abs());
    rows
}
