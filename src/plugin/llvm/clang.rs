//! A safe view of clang's front end, through `shim/clang.cpp`.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use super::abi::{Bytes, ClangHooks, ClangQueries, EnteredFile, Entity};
use crate::format::names::CLANG_LIBRARY;

/// How many of the outermost instantiations a sample sees.
pub const MOST_DEPTH: usize = 128;

/// Loads the library that lies beside the plugin, if there is one.
///
/// # Safety
/// The host has the LLVM that the plugin was built for.
pub unsafe fn listen(hooks: &'static ClangHooks) -> Result<(), String> {
    // SAFETY: the calls read strings that end in NUL, and the library is built to export this function.
    unsafe {
        let mut us: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(ptr::from_ref(hooks).cast(), &mut us);
        let plugin = (!us.dli_fname.is_null()).then(|| CStr::from_ptr(us.dli_fname).to_bytes());
        let plugin = std::fs::canonicalize(Path::new(OsStr::from_bytes(plugin.unwrap_or_default())));
        let path = plugin.unwrap_or_default().with_file_name(CLANG_LIBRARY);
        // Any program can call itself clang.
        let of_clang = c"_ZN5clang16CompilerInstance13ExecuteActionERNS_14FrontendActionE";
        if !path.exists() || libc::dlsym(libc::RTLD_DEFAULT, of_clang.as_ptr()).is_null() {
            return Ok(());
        }
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
        let listen = libc::dlsym(library, c"passtat_clang_listen".as_ptr());
        let listen = std::mem::transmute::<*mut c_void, Option<extern "C" fn(&'static ClangHooks)>>(listen);
        listen.map(|listen| listen(hooks)).ok_or("it is not ours".to_owned())
    }
}

/// A place in the source, as clang numbers them. Only clang makes one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Location(u32);

/// It lives as long as the AST, and a process has only one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Declaration(ptr::NonNull<c_void>);

#[derive(Clone, Copy, PartialEq)]
pub struct Instantiation {
    pub template: Declaration,
    pub requested_at: Location,
}

/// What a sample sees.
pub struct ParserPosition<'a> {
    /// Of the last token that the parser took, and of the next.
    pub locations: [Location; 2],
    pub is_instantiating: bool,
    pub is_generating: bool,
    /// The plain name of the outermost template.
    pub template: &'a [u8],
    entities: &'a [Entity],
}

impl ParserPosition<'_> {
    /// The outermost first.
    pub fn instantiations(&self) -> impl Iterator<Item = Instantiation> {
        self.entities.iter().filter_map(|entity| {
            Some(Instantiation { template: declaration_of(entity)?, requested_at: Location(entity.location) })
        })
    }
}

fn declaration_of(entity: &Entity) -> Option<Declaration> {
    ptr::NonNull::new(entity.declaration.cast_mut()).map(Declaration)
}

/// A location after macros.
pub struct Place<'a> {
    pub path: &'a [u8],
    /// The place of its file among those entered. `None` for one from a precompiled header.
    pub file: Option<usize>,
    /// 0 in a system header.
    pub line: u32,
    pub is_system: bool,
}

const NO_ENTITY: Entity = Entity { declaration: ptr::null(), location: 0 };

/// A file that was entered.
struct Source {
    /// Its first location.
    start: u32,
    text: &'static [u8],
    /// Otherwise it holds clang's own definitions.
    is_a_file: bool,
    /// The last answer of `line_of`: an offset, and the line there.
    counted: (usize, u32),
}

/// clang's front end, from its start until its end.
pub struct Clang {
    queries: &'static ClangQueries,
    compiler: *mut c_void,
    /// Locations only go up.
    files: Vec<Source>,
    entities: Box<[Entity; MOST_DEPTH]>,
}

impl Clang {
    /// # Safety
    /// It is the only one of its process, and is dropped no later than in the `end` hook.
    pub unsafe fn new(queries: &'static ClangQueries, compiler: *mut c_void) -> Self {
        Self { queries, compiler, files: Vec::new(), entities: Box::new([NO_ENTITY; MOST_DEPTH]) }
    }

    /// Returns the line of its `#include`. clang would count all of the includer's lines for that.
    ///
    /// # Safety
    /// It is from the `enter` hook.
    pub unsafe fn enter(&mut self, file: &EnteredFile) -> Option<u32> {
        // SAFETY: clang keeps a file's text until its front end has ended.
        let text = unsafe { file.text.get() };
        self.files.push(Source { start: file.start, text, is_a_file: file.identity != 0, counted: (0, 1) });
        let (includer, line) = self.line_of(Location(file.included_at))?;
        self.files[includer].is_a_file.then_some(line)
    }

    /// It is safe in a signal handler.
    pub fn position(&mut self) -> ParserPosition<'_> {
        // SAFETY: the compiler is alive, fills in at most so many entities, and keeps its identifiers.
        unsafe {
            let state = (self.queries.read)(self.compiler, self.entities.as_mut_ptr(), MOST_DEPTH as u32);
            ParserPosition {
                locations: [state.location, state.next_location].map(Location),
                is_instantiating: state.depth > 0,
                is_generating: state.is_generating,
                template: state.name.get(),
                entities: &self.entities[..state.copied as usize],
            }
        }
    }

    /// The place of a location's file among those entered. It is safe in a signal handler.
    pub fn entry_of(&self, location: Location) -> Option<usize> {
        self.file_of(location.0).map(|(file, _)| file)
    }

    fn file_of(&self, location: u32) -> Option<(usize, usize)> {
        let file = self.files.partition_point(|file| file.start <= location).checked_sub(1)?;
        let Source { start, text, .. } = self.files[file];
        Some((file, (location - start) as usize)).filter(|&(_, offset)| offset <= text.len())
    }

    /// The place of a location's file among those entered, and its line. `None` inside a macro. It is
    /// safe in a signal handler, where clang's own tables can't be asked.
    pub fn line_of(&mut self, location: Location) -> Option<(usize, u32)> {
        let (file, offset) = self.file_of(location.0)?;
        let Source { text, counted, .. } = &mut self.files[file];
        let (from, line) = if counted.0 <= offset { *counted } else { (0, 1) };
        let ends = |byte| memchr::memchr_iter(byte, &text[from..offset]);
        let lone_returns = ends(b'\r').filter(|at| text.get(from + at + 1) != Some(&b'\n'));
        let line = line + (ends(b'\n').count() + lone_returns.count()) as u32;
        *counted = (offset, line);
        Some((file, line))
    }

    /// # Safety
    /// It is called from the `end` hook, which says that there is an AST.
    pub unsafe fn ast(&self) -> Ast<'_> {
        Ast(self)
    }
}

/// The whole translation unit, for the length of one callback.
#[derive(Clone, Copy)]
pub struct Ast<'a>(&'a Clang);

impl<'a> Ast<'a> {
    /// With its scope, and `<>` for each list of template arguments.
    pub fn name_of(self, declaration: Declaration) -> Vec<u8> {
        // SAFETY: the declaration is of this AST, and the name is copied before the next call.
        unsafe { (self.0.queries.name_of)(self.0.compiler, declaration.0.as_ptr()).get().to_vec() }
    }

    /// An instance's name with its arguments, and what would follow `extern template`. `None` for one whose
    /// name is out of all measure, and for what is no class, function or variable.
    pub fn spelling_of(self, instance: Declaration) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
        // SAFETY: the declaration is of this AST, and the text is copied before the next call.
        let [name, declaration] = unsafe {
            let spelling = (self.0.queries.spell)(self.0.compiler, instance.0.as_ptr());
            [spelling.name, spelling.declaration]
                .map(|text| Some(text.get().to_vec()).filter(|it| !it.is_empty()))
        };
        Some((name?, declaration))
    }

    /// Names, as `name_of` gives them, with numbers of instances. Overloads repeat a name.
    pub fn instance_counts(self) -> Vec<(Vec<u8>, u32)> {
        unsafe extern "C" fn tell(counts: *mut c_void, name: Bytes, count: u32) {
            // SAFETY: it is the list below, which nothing else touches during the call, and the name lives as long.
            unsafe { (*counts.cast::<Vec<(Vec<u8>, u32)>>()).push((name.get().to_vec(), count)) }
        }
        let mut counts: Vec<(Vec<u8>, u32)> = Vec::new();
        // SAFETY: the AST is whole, and the list outlives the call.
        unsafe { (self.0.queries.count_instances)(self.0.compiler, tell, (&raw mut counts).cast()) };
        counts
    }

    pub fn place_of(self, location: Location) -> Option<Place<'a>> {
        // SAFETY: the location is of this AST, which keeps the names of its files.
        let (place, path) = unsafe {
            let place = (self.0.queries.place_of)(self.0.compiler, location.0);
            let path = place.name.get();
            (place, path)
        };
        let file = self.0.file_of(place.file).map(|(file, _)| file);
        (!path.is_empty()).then_some(Place { path, file, line: place.line, is_system: place.is_system })
    }

    /// Whether the token is a closing brace that no macro made.
    pub fn ends_a_block(self, token: Location) -> bool {
        self.0
            .file_of(token.0)
            .is_some_and(|(file, offset)| self.0.files[file].text.get(offset) == Some(&b'}'))
    }

    /// Each file of the user's with each that it uses something of, by their places among those entered. `None`
    /// where that can't be told.
    pub fn uses(self) -> Option<Vec<(usize, usize)>> {
        unsafe extern "C" fn tell(pairs: *mut c_void, user: u32, provider: u32) {
            // SAFETY: it is the list below, which nothing else touches during the call.
            unsafe { (*pairs.cast::<Vec<[Location; 2]>>()).push([user, provider].map(Location)) }
        }
        let mut pairs: Vec<[Location; 2]> = Vec::new();
        // SAFETY: the AST is whole, and the list outlives the call.
        let is_known = unsafe { (self.0.queries.find_uses)(self.0.compiler, tell, (&raw mut pairs).cast()) };
        let entries = |[user, provider]: [Location; 2]| self.0.entry_of(user).zip(self.0.entry_of(provider));
        is_known.then(|| pairs.into_iter().filter_map(entries).collect())
    }

    /// The declaration around each location, and where its name is.
    pub fn declarations_at(self, locations: &[Location]) -> Vec<Option<(Declaration, Location)>> {
        let (raw, mut found): (Vec<u32>, Vec<_>) =
            locations.iter().map(|location| (location.0, NO_ENTITY)).unzip();
        // SAFETY: the locations are of this AST, and there is room for an answer to each.
        unsafe {
            (self.0.queries.declarations_at)(self.0.compiler, raw.as_ptr(), raw.len(), found.as_mut_ptr())
        };
        found.iter().map(|entity| Some((declaration_of(entity)?, Location(entity.location)))).collect()
    }
}
