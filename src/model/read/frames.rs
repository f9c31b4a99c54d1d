//! Names the addresses on a compiler's stacks, from the symbols of its own files.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use object::elf::STT_FUNC;
use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSymbol, ReadCache, SymbolKind};
use passtat::format::Library;
use passtat::format::paths::modified_ns;
use rustc_hash::FxHashMap;

use crate::model::activities::Clue;
use crate::model::symbols;

const RUNTIME: [&str; 6] = ["libc.", "libstdc++", "libgcc_s", "ld-linux", "libpasstat", "libm."];

/// A crate of macros exports next to no data, and LLVM a great deal.
const MOST_EXPORTS: usize = 64;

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
        let table = self.0.get_mut(path)?.as_mut()?;
        // A file that was rebuilt has other functions at those addresses.
        if library.modified.is_some_and(|modified| table.modified != Some(modified)) {
            return None;
        }
        table.frame(address.checked_sub(library.bias)?)
    }
}

struct Symbol {
    start: u64,
    end: u64,
    /// Where in the file its name is. rustc's are tens of megabytes in all, and few are needed.
    name_at: u64,
    frame: Option<Rc<Frame>>,
}

struct SymbolTable {
    file: File,
    modified: Option<u64>,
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
        let cache = ReadCache::new(File::open(path).ok()?);
        let (elf, mut symbols) = (ElfFile64::<Endianness, _>::parse(&cache).ok()?, Vec::new());
        let endian = elf.endian();
        for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
            let Ok(names) = elf.elf_section_table().section(table.string_section()) else { continue };
            for symbol in table.iter().filter(|it| it.st_type() == STT_FUNC && it.st_size(endian) > 0) {
                let start = symbol.st_value(endian);
                let name_at = names.sh_offset(endian).saturating_add(symbol.st_name(endian).into());
                symbols.push(Symbol {
                    start,
                    end: start.saturating_add(symbol.st_size(endian)),
                    name_at,
                    frame: None,
                });
            }
        }
        symbols.sort_unstable_by_key(|symbol| (symbol.start, symbol.name_at));
        let mut data =
            elf.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Data).take(MOST_EXPORTS);
        let has_macros =
            data.any(|it| it.name().is_ok_and(|name| name.starts_with("__rustc_proc_macro_decls_")));
        let crate_name = file_name.strip_prefix("lib").unwrap_or(&file_name).split(['-', '.']).next()?;
        Some(Self {
            macro_crate: has_macros.then(|| crate_name.into()),
            file: cache.into_inner(),
            modified: modified_ns(path),
            symbols,
        })
    }

    fn frame(&mut self, address: u64) -> Option<Rc<Frame>> {
        let place = self.symbols.partition_point(|symbol| symbol.start <= address).checked_sub(1)?;
        let symbol = Some(&mut self.symbols[place]).filter(|symbol| address < symbol.end)?;
        if symbol.frame.is_none() {
            let mut mangled = Vec::new();
            self.file.seek(SeekFrom::Start(symbol.name_at)).ok()?;
            BufReader::with_capacity(512, &self.file).read_until(0, &mut mangled).ok()?;
            let name = symbols::plain(&String::from_utf8_lossy(mangled.strip_suffix(&[0])?));
            let frame =
                Frame { clue: Clue::of(&name), name: name.into(), macro_crate: self.macro_crate.clone() };
            symbol.frame = Some(frame.into());
        }
        symbol.frame.clone()
    }
}
