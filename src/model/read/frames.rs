//! Names the addresses on a compiler's stacks, from the symbols of its own files.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, STT_OBJECT, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{NativeEndian, ReadCache, SectionIndex};
use passtat::format::Library;
use passtat::format::paths::modified_ns;
use rustc_hash::FxHashMap;

use crate::model::activities::Clue;
use crate::model::symbols;

const RUNTIME: [&str; 6] = ["libc.", "libstdc++", "libgcc_s", "ld-linux", "libpasstat", "libm."];

/// A crate of macros exports next to no data, and LLVM a great deal.
const MOST_EXPORTS: usize = 64;
/// Functions are listed by the stretch of addresses in which they start, of this many bytes.
const STRETCH_BYTES: u64 = 16 << 10;
const SYMBOLS_A_READ: usize = 2048;

/// A function of the compiler, or of something that it loaded. rustc's phase shows in the innermost few of a stack,
/// so each is named only when asked.
pub struct Frame {
    /// The library, and where in it the symbol is.
    symbol: Option<(Rc<File>, u64)>,
    name: OnceCell<Rc<str>>,
    clue: OnceCell<Option<Clue>>,
    /// Set if it is in the library of a crate of procedural macros: that crate.
    pub macro_crate: Option<Rc<str>>,
}

impl Frame {
    pub fn called(name: &str) -> Self {
        Self { symbol: None, name: Rc::<str>::from(name).into(), clue: OnceCell::new(), macro_crate: None }
    }

    pub fn name(&self) -> &Rc<str> {
        self.name.get_or_init(|| {
            let symbol = self.symbol.as_ref().and_then(|(file, at)| text_at(file, *at));
            symbols::plain(&symbol.unwrap_or_default()).into()
        })
    }

    pub fn clue(&self) -> Option<Clue> {
        *self.clue.get_or_init(|| Clue::of(self.name()))
    }
}

/// rustc's names are tens of megabytes in all, and few are needed.
fn text_at(mut file: &File, offset: u64) -> Option<String> {
    let mut text = Vec::new();
    file.seek(SeekFrom::Start(offset)).ok()?;
    BufReader::with_capacity(512, file).read_until(0, &mut text).ok()?;
    Some(String::from_utf8_lossy(text.strip_suffix(&[0])?).into_owned())
}

/// It serves many compiles, which share most of their files.
#[derive(Default)]
pub struct Symbolizer(FxHashMap<Vec<u8>, Option<SymbolTable>>);

impl Symbolizer {
    /// `None` for code with no symbol, and for that of the C and C++ libraries.
    pub fn frame(&mut self, libraries: &[Library], address: u64) -> Option<Rc<Frame>> {
        // A return address can be just past the function that made the call.
        let address = address.checked_sub(1)?;
        let library = libraries.iter().rfind(|it| (it.start..it.end).contains(&address))?;
        let path = library.path.as_bytes();
        if !self.0.contains_key(path) {
            self.0.insert(path.to_vec(), SymbolTable::read(OsStr::from_bytes(path).as_ref()));
        }
        let table = self.0.get_mut(path)?.as_mut()?;
        // A file that was rebuilt has other functions at those addresses.
        if library.modified.is_some_and(|modified| table.modified != Some(modified)) {
            return None;
        }
        table.frame(address.checked_sub(library.bias)?)
    }
}

struct Extent {
    start: u64,
    bytes: u32,
    /// Where its name is among the table's.
    name: u32,
}

/// rustc has hundreds of thousands of functions, and to sort them would take longer than all else.
struct SymbolTable {
    file: Rc<File>,
    modified: Option<u64>,
    macro_crate: Option<Rc<str>>,
    /// Where the names begin in the file.
    names_at: u64,
    /// By stretch, the functions that have some code in it.
    stretches: FxHashMap<u64, Vec<Extent>>,
    /// By the function's start.
    frames: FxHashMap<u64, Rc<Frame>>,
}

impl SymbolTable {
    fn read(path: &Path) -> Option<Self> {
        let file_name = path.file_name()?.to_string_lossy();
        // Opening a FIFO would wait for a writer.
        if RUNTIME.iter().any(|start| file_name.starts_with(start)) || !path.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let (mut stretches, mut exported_data) = (FxHashMap::<u64, Vec<Extent>>::default(), Vec::new());
        let names_at = each_symbol(&file, |symbol| {
            let (start, name) = (symbol.st_value(NativeEndian), symbol.st_name(NativeEndian));
            let bytes = symbol.st_size(NativeEndian) as u32;
            if symbol.st_type() == STT_FUNC {
                for stretch in
                    start / STRETCH_BYTES..start.saturating_add(bytes.into()).div_ceil(STRETCH_BYTES)
                {
                    stretches.entry(stretch).or_default().push(Extent { start, bytes, name });
                }
            } else if symbol.st_type() == STT_OBJECT
                && !symbol.is_local()
                && exported_data.len() < MOST_EXPORTS
            {
                exported_data.push(name);
            }
        })?;
        let mut names =
            exported_data.into_iter().filter_map(|name| text_at(&file, names_at.saturating_add(name.into())));
        let has_macros = names.any(|name| name.starts_with("__rustc_proc_macro_decls_"));
        let crate_name = file_name.strip_prefix("lib").unwrap_or(&file_name).split(['-', '.']).next()?;
        Some(Self {
            file: file.into(),
            modified: modified_ns(path),
            macro_crate: has_macros.then(|| crate_name.into()),
            names_at,
            stretches,
            frames: FxHashMap::default(),
        })
    }

    fn frame(&mut self, address: u64) -> Option<Rc<Frame>> {
        let nearby = self.stretches.get(&(address / STRETCH_BYTES))?;
        let function = nearby.iter().rfind(|it| address.wrapping_sub(it.start) < it.bytes.into())?;
        let frame = self.frames.entry(function.start).or_insert_with(|| {
            let symbol = Some((self.file.clone(), self.names_at.saturating_add(function.name.into())));
            let macro_crate = self.macro_crate.clone();
            Rc::new(Frame { symbol, name: OnceCell::new(), clue: OnceCell::new(), macro_crate })
        });
        Some(frame.clone())
    }
}

/// Returns where their names begin in the file.
fn each_symbol(file: &File, mut visit: impl FnMut(&Sym64<NativeEndian>)) -> Option<u64> {
    let headers = ReadCache::new(file);
    let sections = FileHeader64::parse(&headers).ok()?.sections(NativeEndian, &headers).ok()?;
    let of_kind = |kind| sections.iter().find(|section| section.sh_type(NativeEndian) == kind);
    // A library that is not stripped has its exports among its other symbols too.
    let table = of_kind(SHT_SYMTAB).or_else(|| of_kind(SHT_DYNSYM))?;
    let names = sections.section(SectionIndex(table.sh_link(NativeEndian) as usize)).ok()?;
    let (offset, bytes) = table.file_range(NativeEndian)?;
    let mut block = vec![0; SYMBOLS_A_READ * size_of::<Sym64<NativeEndian>>()];
    for done in (0..bytes).step_by(block.len()) {
        block.truncate((bytes - done) as usize);
        file.read_exact_at(&mut block, offset + done).ok()?;
        object::slice_from_all_bytes(&block).ok()?.iter().for_each(&mut visit);
    }
    Some(names.sh_offset(NativeEndian))
}
