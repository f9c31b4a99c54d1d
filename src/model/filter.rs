//! `--pass`, `--function` and `--file`.

use anyhow::Result;
use passtat::format::pass_names;

use super::names::{Id, Names, miss};
use super::symbols;
use super::units::Unit;

#[derive(Clone, Default)]
pub struct Filter {
    pub pass: Option<String>,
    /// Those of the pass, as in `licm<no-allowspeculation>`. Only positions know theirs.
    pub parameters: Vec<String>,
    pub function: Option<String>,
    /// A path, its ending, a directory on it, or a crate.
    pub file: Option<String>,
    /// Where the project is. The directories above it are not its own, so `src` doesn't choose all of `~/src/app`.
    pub projects: Vec<String>,
}

impl Filter {
    /// Whether it takes a part of each compile.
    pub fn is_partial(&self) -> bool {
        self.pass.is_some() || self.function.is_some()
    }

    pub fn is_narrowed(&self) -> bool {
        self.is_partial() || self.file.is_some()
    }

    pub fn has_unit(&self, unit: &Unit) -> bool {
        let Some(file) = &self.file else { return true };
        let Some(compiled) = unit.as_crate() else { return self.has_path(unit.name()) };
        let wanted = file.trim_start_matches("./").trim_matches('/');
        [unit.name(), &compiled.name].iter().any(|name| *name == wanted || *name == wanted.replace('-', "_"))
    }

    /// A step with no unit is in no file.
    pub fn has_step(&self, unit: &Option<Unit>) -> bool {
        unit.as_ref().map_or(self.file.is_none(), |unit| self.has_unit(unit))
    }

    pub fn has_path(&self, path: &str) -> bool {
        let Some(file) = &self.file else { return true };
        let wanted = file.trim_start_matches("./").trim_matches('/');
        let Some(start) = format!("/{path}/").rfind(&format!("/{wanted}/")) else { return false };
        let is_above = |project: &String| {
            path.starts_with(&format!("{project}/")) && start + wanted.len() <= project.len()
        };
        file.starts_with('/') || !self.projects.iter().any(is_above)
    }

    pub fn has_symbol(&self, symbol: &str) -> bool {
        self.function.as_ref().is_none_or(|wanted| symbols::is_called(symbol, wanted))
    }
}

/// The passes or the symbols that were seen, and which of them a filter lets through.
pub struct Selection {
    pub names: Names,
    kind: &'static str,
    wanted: Option<String>,
    is_called: fn(&str, &str) -> bool,
    shown: fn(&str) -> String,
    chosen: Vec<bool>,
}

impl Selection {
    pub fn of_passes(filter: &Filter) -> Self {
        let (names, wanted, chosen) = (Names::default(), filter.pass.clone(), Vec::new());
        Self { names, kind: "pass", wanted, is_called: pass_names::is_called, shown: str::to_owned, chosen }
    }

    pub fn of_symbols(filter: &Filter) -> Self {
        let (names, wanted, chosen) = (Names::default(), filter.function.clone(), Vec::new());
        Self {
            names,
            kind: "function",
            wanted,
            is_called: symbols::is_called,
            shown: symbols::folded,
            chosen,
        }
    }

    /// The name's id, if the filter lets it through.
    #[inline]
    pub fn choose(&mut self, name: &[u8]) -> Option<Id> {
        let id = self.names.id(symbols::without_promotion(name));
        let Some(wanted) = &self.wanted else { return Some(id) };
        if self.chosen.len() == id as usize {
            self.chosen.push((self.is_called)(&self.names.text(id), wanted));
        }
        self.chosen[id as usize].then_some(id)
    }

    /// As `check`, for names that were loaded without the filter.
    pub fn check_among(mut self, names: &Names) -> Result<()> {
        if self.wanted.is_some() {
            for name in names.all() {
                self.choose(name.as_bytes());
            }
        }
        self.check()
    }

    /// An error if the filter matched nothing.
    pub fn check(&self) -> Result<()> {
        match &self.wanted {
            Some(wanted) if !self.chosen.contains(&true) => {
                Err(miss(self.kind, wanted, self.names.all().iter().map(|name| (self.shown)(name))))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_chosen_by_its_ending_a_directory_of_the_project_or_its_crate() {
        let source = Unit::Source("/src/app/a/util.c".into());
        for (unit, wanted, is_chosen) in [
            (&source, "a/util.c", true),
            (&source, "til.c", false),
            (&source, "./a/", true),
            (&source, "src", false),
            (&source, "app", false),
            (&source, "/src/app", true),
            (&Unit::of_crate("my_app".into()), "my-app", true),
            (&Unit::of_crate("my_app".into()), "my_app (test)", false),
        ] {
            let projects = vec!["/src/app".into()];
            let filter = Filter { file: Some(wanted.into()), projects, ..Filter::default() };
            assert_eq!(filter.has_unit(unit), is_chosen, "{wanted}");
        }
    }
}
