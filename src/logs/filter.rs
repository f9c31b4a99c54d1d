//! `--pass`, `--function` and `--file`.

use anyhow::Result;
use passtat::format::{Text, pass_names};

use super::names::{Id, Names, miss};
use super::{paths, symbols};

#[derive(Clone, Default)]
pub struct Filter {
    pub pass: Option<String>,
    pub function: Option<String>,
    pub file: Option<String>,
}

/// The names of one kind that were seen, and which of them the filter lets through.
pub struct Selection {
    pub names: Names,
    wanted: Option<String>,
    is_called: fn(&str, &str) -> bool,
    chosen: Vec<bool>,
}

impl Selection {
    fn new(wanted: &Option<String>, is_called: fn(&str, &str) -> bool) -> Self {
        Self { names: Names::default(), wanted: wanted.clone(), is_called, chosen: Vec::new() }
    }

    pub fn is_narrowed(&self) -> bool {
        self.wanted.is_some()
    }

    /// The name's id, if the filter lets it through.
    #[inline]
    pub fn choose(&mut self, name: &[u8]) -> Option<Id> {
        let id = self.names.id(name);
        let Some(wanted) = &self.wanted else { return Some(id) };
        if self.chosen.len() == id as usize {
            self.chosen.push((self.is_called)(&self.names.get(id), wanted));
        }
        self.chosen[id as usize].then_some(id)
    }

    fn check(&self, kind: &str, shown: impl Fn(&String) -> String) -> Result<()> {
        match &self.wanted {
            Some(wanted) if !self.chosen.contains(&true) => {
                Err(miss(kind, wanted, self.names.all().iter().map(shown)))
            }
            _ => Ok(()),
        }
    }
}

/// A filter at work.
pub struct ActiveFilter {
    pub passes: Selection,
    pub symbols: Selection,
    pub files: Selection,
}

impl ActiveFilter {
    pub fn new(filter: &Filter) -> Self {
        Self {
            passes: Selection::new(&filter.pass, pass_names::is_called),
            symbols: Selection::new(&filter.function, symbols::is_called),
            files: Selection::new(&filter.file, paths::is_called),
        }
    }

    #[inline]
    pub fn symbol(&mut self, symbol: &Text) -> Option<Id> {
        self.symbols.choose(symbols::without_promotion(symbol.as_bytes()))
    }

    pub fn root(&self) -> paths::Root {
        paths::Root::of(&self.files.names.all())
    }

    /// An error if a part of the filter matched nothing.
    pub fn check(&self) -> Result<()> {
        let root = self.root();
        self.files.check("file", |path| root.shorten(path))?;
        self.symbols.check("function", |symbol| symbols::folded(symbol))?;
        self.passes.check("pass", String::clone)
    }
}
