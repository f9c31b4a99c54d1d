//! Names the addresses on a compiler's stacks, from the symbols of its own files.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memmap2::Mmap;
use object::{Object, ObjectSymbol, SymbolKind};
use passtat::format::Library;
use rustc_hash::FxHashMap;

use crate::model::activities::Clue;
use crate::model::symbols;

const RUNTIME: [&str; 6] = ["libc.", "libstdc++", "libgcc_s", "ld-linux", "libpasstat", "libm."];

/// A function of the compiler, or of something that it loaded.
pub struct Frame {
    pub name: Rc<str>,
    pub clue: Option<Clue>,
    /// Set if it is in the library of a crate of procedural macros: that crate.
    pub macro_crate: Option<Rc<str>>,
}

/// It serves many compiles, which share most of their files.
#[derive(Default)]
pub struct Symbolizer(FxHashMap<PathBuf, Option<SymbolTable>>);

impl Symbolizer {
    /// `None` for code with no symbol, and for that of the C and C++ libraries.
    pub fn frame(&mut self, libraries: &[Library], address: u64) -> Option<Rc<Frame>> {
        // A return address can be just past the function that made the call.
        let address = address.checked_sub(1)?;
        let library = libraries.iter().rfind(|it| (it.start..it.end).contains(&address))?;
        let path = Path::new(OsStr::from_bytes(library.path.as_bytes()));
        if !self.0.contains_key(path) {
            self.0.insert(path.to_owned(), SymbolTable::read(path));
        }
        self.0.get_mut(path)?.as_mut()?.frame(address.checked_sub(library.bias)?)
    }
}

struct Symbol {
    start: u64,
    end: u64,
    /// In the file.
    name: std::ops::Range<usize>,
    frame: Option<Rc<Frame>>,
}

struct SymbolTable {
    file: Mmap,
    symbols: Vec<Symbol>,
    macro_crate: Option<Rc<str>>,
}

impl SymbolTable {
    fn read(path: &Path) -> Option<Self> {
        let file_name = path.file_name()?.to_string_lossy();
        // Opening a FIFO would wait for a writer.
        if RUNTIME.iter().any(|start| file_name.starts_with(start)) || !path.is_file() {
            return None;
        }
        // SAFETY: it is only read. Whatever replaces a library gives its name to a new file.
        let file = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        let (object, mut symbols) = (object::File::parse(&*file).ok()?, Vec::new());
        let mut has_macros = false;
        for symbol in object.symbols().chain(object.dynamic_symbols()) {
            let Ok(name) = symbol.name_bytes() else { continue };
            has_macros |= name.starts_with(b"__rustc_proc_macro_decls_");
            if symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !name.is_empty() {
                let (start, at) = (symbol.address(), name.as_ptr().addr() - file.as_ptr().addr());
                let end = start.saturating_add(symbol.size());
                symbols.push(Symbol { start, end, name: at..at + name.len(), frame: None });
            }
        }
        symbols.sort_unstable_by_key(|symbol| (symbol.start, symbol.name.start));
        let crate_name = file_name.strip_prefix("lib").unwrap_or(&file_name).split(['-', '.']).next()?;
        Some(Self { macro_crate: has_macros.then(|| crate_name.into()), file, symbols })
    }

    fn frame(&mut self, address: u64) -> Option<Rc<Frame>> {
        let place = self.symbols.partition_point(|symbol| symbol.start <= address).checked_sub(1)?;
        let symbol = Some(&mut self.symbols[place]).filter(|symbol| address < symbol.end)?;
        let frame = symbol.frame.get_or_insert_with(|| {
            let name = symbols::plain(&String::from_utf8_lossy(&self.file[symbol.name.clone()]));
            Rc::new(Frame { clue: Clue::of(&name), name: name.into(), macro_crate: self.macro_crate.clone() })
        });
        Some(frame.clone())
    }
}
