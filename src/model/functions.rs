//! The functions of a build. A symbol is not enough to know one by: two files may each have a `static
//! helper` or a `main`, while a header's inline function has a copy in every file that calls it.

use passtat::format::{self, Phase, Text};
use rustc_hash::FxHashMap;

use super::costs::{Cost, SmallCost};
use super::filter::{Filter, Selection};
use super::names::{Id, Names, row};
use super::paths;
use super::read::recording::ModuleLog;
use super::symbols::Source;

/// What tells a function from the others of its symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Home {
    /// Nothing has to: C++ and Rust give one function to a mangled symbol.
    Anywhere,
    File(Id),
    /// With no debug information, namesakes that came in with the same size are copies from one header.
    Size(u32),
}

/// How a function's file is known, the best way first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    DebugInformation,
    Compile,
    /// A module of LTO may hold the functions of many files.
    Link,
}

#[derive(Clone, Copy)]
struct Definition {
    evidence: Evidence,
    file: Id,
    /// 0 if it is not known.
    line: u32,
}

pub struct Function {
    pub symbol: Id,
    home: Home,
    definition: Option<Definition>,
}

pub struct Functions {
    pub symbols: Selection,
    /// By a function's id.
    pub all: Vec<Function>,
    /// By a function's id, of all its copies.
    pub costs: Vec<SmallCost>,
    /// Those that define functions. With no debug information, a file is a unit that had a copy.
    pub files: Names,
    /// By symbol, those of Rust's instances. `None` unless they were asked for.
    types: Option<FxHashMap<Id, Box<str>>>,
    /// By symbol, the function that was last seen with it.
    latest: Vec<Option<Id>>,
    /// By symbol, for those that have several functions.
    namesakes: FxHashMap<Id, FxHashMap<Home, Id>>,
    /// By symbol and unit, the functions known by their size that a compile left for the linker.
    awaiting_link: FxHashMap<(Id, Id), Home>,
}

/// The ids of the files that one log names, so that each path is made once.
pub(super) type LogFiles<'a> = FxHashMap<Option<&'a Text<'a>>, Id>;

impl Functions {
    pub(super) fn new(filter: &Filter, keeps_types: bool) -> Self {
        Self {
            types: keeps_types.then(FxHashMap::default),
            symbols: Selection::of_symbols(filter),
            all: Vec::new(),
            costs: Vec::new(),
            files: Names::default(),
            latest: Vec::new(),
            namesakes: FxHashMap::default(),
            awaiting_link: FxHashMap::default(),
        }
    }

    /// The id of a log's function, if the filter lets it through.
    pub(super) fn add<'a>(
        &mut self,
        line: &'a format::Function,
        entry: &ModuleLog,
        files: &mut LogFiles<'a>,
    ) -> Option<Id> {
        let symbol = self.symbols.choose(line.function.as_bytes())?;
        let file = *files.entry(line.file.as_ref()).or_insert_with(|| match &line.file {
            Some(file) => self.files.id(paths::absolute(&entry.log.module.directory, file).as_bytes()),
            None => self.files.id(entry.role.unit.name().as_bytes()),
        });
        if let Some((all, types)) = self.types.as_mut().zip(line.types.as_ref()) {
            all.entry(symbol).or_insert_with(|| types.to_string().into());
        }
        let home = self.home(symbol, file, line, entry);
        let id = self.id(symbol, home);
        let evidence = match &line.file {
            Some(_) => Evidence::DebugInformation,
            None if line.body.is_some() => return Some(id),
            None if entry.role.speaks_for.before => Evidence::Compile,
            None => Evidence::Link,
        };
        let new =
            Definition { evidence, file, line: line.line.and_then(|it| it.try_into().ok()).unwrap_or(0) };
        // Logs come in no fixed order, so the alphabet chooses among equals.
        let order = |it: Definition| (it.evidence, self.files.bytes(it.file), it.line);
        if self.all[id as usize].definition.is_none_or(|known| order(new) < order(known)) {
            self.all[id as usize].definition = Some(new);
        }
        Some(id)
    }

    fn home(&mut self, symbol: Id, file: Id, line: &format::Function, entry: &ModuleLog) -> Home {
        let (name, is_rust) = (self.symbols.names.bytes(symbol), entry.role.unit.as_crate().is_some());
        let is_unique = if is_rust { name != b"main" } else { has_external_mangling(name) };
        if line.file.is_some() {
            // Two programs may each define a `run()` in a source of their own.
            let is_shared = is_unique && !paths::is_a_source(self.files.bytes(file));
            return if is_shared { Home::Anywhere } else { Home::File(file) };
        }
        let phase = entry.log.module.phase;
        if is_unique {
            Home::Anywhere
        } else if matches!(phase, Phase::ThinLto | Phase::Lto) {
            let only = self.latest.get(symbol as usize).copied().flatten();
            let only = only.filter(|_| !self.namesakes.contains_key(&symbol));
            let compiled = self.awaiting_link.get(&(symbol, file)).copied();
            compiled.or(only.map(|id| self.all[id as usize].home)).unwrap_or(Home::File(file))
        } else if name == b"main" {
            Home::File(file)
        } else {
            let home = Home::Size(line.instructions_before.try_into().unwrap_or(u32::MAX));
            if phase == Phase::Prelink && line.instructions_after > 0 {
                self.awaiting_link.insert((symbol, file), home);
            }
            home
        }
    }

    fn id(&mut self, symbol: Id, home: Home) -> Id {
        let (latest, next) = (row(&mut self.latest, symbol), self.all.len() as Id);
        let id = match *latest {
            None => next,
            Some(id) if self.all[id as usize].home == home => id,
            Some(other) => {
                let namesakes = self.namesakes.entry(symbol).or_default();
                namesakes.insert(self.all[other as usize].home, other);
                *namesakes.entry(home).or_insert(next)
            }
        };
        *latest = Some(id);
        if id == next {
            self.all.push(Function { symbol, home, definition: None });
        }
        id
    }

    /// The function that another line of the last log names, if the filter lets it through.
    #[inline]
    pub(super) fn named(&mut self, symbol: &Text) -> Option<Id> {
        let symbol = self.symbols.choose(symbol.as_bytes())?;
        Some(row(&mut self.latest, symbol).unwrap_or_else(|| self.id(symbol, Home::Anywhere)))
    }

    pub fn symbol(&self, function: Id) -> std::borrow::Cow<'_, str> {
        self.symbols.names.text(self.all[function as usize].symbol)
    }

    /// Of all its copies. Nothing unless `Detail::functions` or `hotspots` asked for it.
    pub fn cost(&self, function: Id) -> Cost {
        self.costs.get(function as usize).map(SmallCost::get).unwrap_or_default()
    }

    /// Its id in `files`, and its line.
    pub fn definition(&self, function: Id) -> Option<(Id, Option<u64>)> {
        let Definition { file, line, .. } = self.all[function as usize].definition?;
        Some((file, (line > 0).then_some(line.into())))
    }

    /// What its symbol doesn't say of it.
    pub fn source(&self, function: Id) -> Source<'_> {
        let types = self.types.as_ref().and_then(|all| all.get(&self.all[function as usize].symbol));
        Source { line: self.definition(function).and_then(|(_, line)| line), types: types.map(|it| &**it) }
    }

    pub fn has_namesakes(&self, function: Id) -> bool {
        self.namesakes.contains_key(&self.all[function as usize].symbol)
    }

    /// The one function that has a symbol. `None` also if there are several.
    pub fn only_one_of(&self, symbol: Id) -> Option<Id> {
        self.latest.get(symbol as usize)?.filter(|&function| !self.has_namesakes(function))
    }
}

/// False for C, and for C++'s `static` functions, its anonymous namespaces and the lambdas in its functions.
fn has_external_mangling(symbol: &[u8]) -> bool {
    let Some(name) = symbol.strip_prefix(b"_Z") else { return false };
    let mut rest = name.strip_prefix(b"N").unwrap_or(name);
    // `_ZN2nsL1fEv` is a static `ns::f`.
    while name.starts_with(b"N") && rest.first().is_some_and(u8::is_ascii_digit) {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let length = String::from_utf8_lossy(&rest[..digits]).parse().unwrap_or(usize::MAX);
        let (scope, after) = rest[digits..].split_at_checked(length).unwrap_or_default();
        if scope.starts_with(b"_GLOBAL__N") {
            return false;
        }
        rest = after;
    }
    !(rest.starts_with(b"L") || name.starts_with(b"Z") && name.contains(&b'$'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mangled_name_tells_whether_other_files_can_have_another() {
        for shared in ["_Z3runv", "_ZN2ns3runEv", "_ZNK3Box4LeftEv", "_ZN99a"] {
            assert!(super::has_external_mangling(shared.as_bytes()), "{shared}");
        }
        for local in ["helper", "_ZL3runv", "_ZN2nsL3runEv", "_ZN12_GLOBAL__N_13runEv", "_ZZ4mainENK3$_0clEv"]
        {
            assert!(!super::has_external_mangling(local.as_bytes()), "{local}");
        }
    }
}
