//! `--pass`, `--function` and `--file`.

use anyhow::Result;
use passtat::format::{Text, pass_names};

use super::names::{Id, Names, miss};
use super::units::crate_in;
use super::{paths, symbols};

#[derive(Clone, Default)]
pub struct Filter {
    pub pass: Option<String>,
    pub function: Option<String>,
    pub file: Option<WantedFile>,
}

/// What `--file` asks for: a path, its ending, a directory on it, or a crate.
#[derive(Clone)]
pub struct WantedFile {
    pub text: String,
    /// Where the project is. The directories above it are not its own, so `src` doesn't choose all of `~/src/app`.
    pub projects: Vec<String>,
}

impl WantedFile {
    pub fn matches(&self, path: &str) -> bool {
        let wanted = self.text.trim_start_matches("./").trim_matches('/');
        if !path.starts_with('/') {
            return [path, crate_in(path)]
                .iter()
                .any(|name| *name == wanted || *name == wanted.replace('-', "_"));
        }
        let Some(start) = format!("{path}/").rfind(&format!("/{wanted}/")) else { return false };
        let is_above = |project: &String| {
            path.starts_with(&format!("{project}/")) && start + wanted.len() < project.len()
        };
        self.text.starts_with('/') || !self.projects.iter().any(is_above)
    }
}

impl std::fmt::Display for WantedFile {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

/// Takes a name, and what is wanted.
type IsCalled = dyn Fn(&str, &str) -> bool + Send + Sync;

/// The names of one kind that were seen, and which of them the filter lets through.
pub struct Selection {
    pub names: Names,
    wanted: Option<String>,
    is_called: Box<IsCalled>,
    chosen: Vec<bool>,
}

impl Selection {
    fn new(wanted: &Option<String>, is_called: Box<IsCalled>) -> Self {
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
        let (text, file) = (filter.file.as_ref().map(|file| file.text.clone()), filter.file.clone());
        Self {
            passes: Selection::new(&filter.pass, Box::new(pass_names::is_called)),
            symbols: Selection::new(&filter.function, Box::new(symbols::is_called)),
            files: Selection::new(
                &text,
                Box::new(move |path, _| file.as_ref().is_some_and(|it| it.matches(path))),
            ),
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_is_chosen_by_its_ending_a_directory_of_the_project_or_its_crate() {
        for (path, wanted, is_chosen) in [
            ("/src/app/a/util.c", "a/util.c", true),
            ("/src/app/ab/util.c", "b/util.c", false),
            ("/src/app/a/util.c", "./a/", true),
            ("/src/app/a/util.c", "src", false),
            ("/src/app/a/util.c", "/src/app", true),
            ("my_app 1.0.0 (test)", "my-app", true),
            ("my_app", "my_app (test)", false),
        ] {
            let wanted = super::WantedFile { text: wanted.into(), projects: vec!["/src/app".into()] };
            assert_eq!(wanted.matches(path), is_chosen, "{wanted} in {path}");
        }
    }
}
