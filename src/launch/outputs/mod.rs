//! Notes the sections and symbols of what a build produced, so that a recording answers after it is gone.

mod elf;
mod lines;
pub mod search;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use passtat::format::paths::Libraries;
use passtat::format::{Section, SizeFile, Symbol, Text};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{cache, run_file};
use elf::{Definition, Elf};

/// What the steps of a run tell of its files.
#[derive(Default)]
pub struct Build {
    /// By the path of each object, its source.
    pub sources: FxHashMap<PathBuf, String>,
    pub libraries: Libraries,
}

/// A program, a library or an object. An archive has an `Elf` for each member.
struct Product<'a> {
    path: &'a Path,
    file_bytes: u64,
    parts: Vec<(&'a [u8], Elf<'a>)>,
    inputs: u64,
}

impl<'a> Product<'a> {
    fn is_linked(&self) -> bool {
        self.parts.iter().any(|(_, elf)| elf.is_linked)
    }

    fn is_an_archive(&self) -> bool {
        self.parts.iter().any(|(member, _)| !member.is_empty())
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition<'a>> {
        self.parts.iter().flat_map(|(_, elf)| &elf.definitions)
    }
}

/// A global symbol's name, or a local one's with its unit's. A link makes hidden symbols local.
type Key<'a> = (&'a [u8], &'a [u8]);

/// Writes a `.size` file into `directory` for each of the files that no other speaks for.
pub fn note(files: &[PathBuf], build: &Build, run: &str, directory: &Path) -> io::Result<()> {
    // SAFETY: the build has ended. If something shortens a file anyway, it ends only this process, which is apart from `run`'s.
    let map = |path| File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).ok();
    let maps: Vec<(&PathBuf, Mmap)> = files.iter().filter_map(|path| Some((path, map(path)?))).collect();
    let products: Vec<Product> = maps.par_iter().filter_map(|(path, bytes)| product(path, bytes)).collect();

    let mut sources: FxHashMap<Key, &str> = FxHashMap::default();
    for object in &products {
        let Some(source) = build.sources.get(object.path) else { continue };
        object.definitions().for_each(|it| _ = sources.entry((it.name, it.unit)).or_insert(source));
    }
    without_inputs(products).par_iter().try_for_each(|product| {
        let id = cache::digest([run.as_bytes(), product.path.as_os_str().as_bytes()]);
        let mut file = size_file(product, &sources, build);
        (file.output.id, file.output.run) = (id.as_str().into(), run.into());
        let mut text = Vec::new();
        file.write(&mut text);
        run_file::store_whole(&directory.join(format!("{id}.size")), &text)
    })
}

fn product<'a>(path: &'a Path, bytes: &'a [u8]) -> Option<Product<'a>> {
    let parts: Vec<_> = match ArchiveFile::parse(bytes) {
        Ok(archive) => {
            let members = archive.members().map_while(Result::ok);
            members
                .filter_map(|member| Some((member.name(), Elf::parse(member.data(bytes).ok()?)?)))
                .collect()
        }
        Err(_) => vec![(&[][..], Elf::parse(bytes)?)],
    };
    // A file of debug information alone is the shadow of another.
    let has_contents = |(_, elf): &(_, Elf)| {
        elf.sections.values().any(|&(_, size, is_loaded)| is_loaded && size <= bytes.len() as u64)
    };
    let is_a_shadow =
        path.extension().is_some_and(|ending| ["debug", "dwo", "dwp"].iter().any(|it| ending == *it));
    (parts.iter().any(has_contents) && !is_a_shadow).then_some(Product {
        path,
        file_bytes: bytes.len() as u64,
        parts,
        inputs: 0,
    })
}

/// A linked file speaks for the archives and objects that went into it, and an archive for its members.
/// No link's command is known, so the evidence is a symbol or a source's name that both have.
fn without_inputs(mut products: Vec<Product>) -> Vec<Product> {
    products.sort_by_key(|product| (!product.is_linked(), !product.is_an_archive()));
    let mut kept: Vec<Product> = Vec::new();
    let (mut holders, mut stripped): (FxHashMap<&[u8], usize>, _) = (FxHashMap::default(), None);
    let mut linked = FxHashSet::default();
    for product in products {
        let names = || {
            product.parts.iter().flat_map(|(_, elf)| {
                let global =
                    elf.definitions.iter().filter(|it| !it.is_local && !it.is_weak && it.name != b"main");
                global.map(|it| it.name).chain(elf.units.iter().copied())
            })
        };
        if product.is_linked() {
            // One that the build installed is a copy.
            let elf = &product.parts[0].1;
            let shape = Vec::from_iter(elf.definitions.iter().map(|it| (it.name, it.bytes)));
            if !linked.insert((product.path.file_name(), product.file_bytes, shape)) {
                continue;
            }
            stripped = stripped.or(elf.is_stripped.then_some(kept.len()));
        } else if let Some(holder) = names().find_map(|name| holders.get(name).copied()).or(stripped) {
            kept[holder].inputs += 1;
            continue;
        }
        if product.is_linked() || product.is_an_archive() {
            for (_, elf) in &product.parts {
                let names = elf.definitions.iter().flat_map(|it| it.aliases.iter().copied().chain([it.name]));
                names
                    .chain(elf.units.iter().copied())
                    .for_each(|name| _ = holders.entry(name).or_insert(kept.len()));
            }
        }
        kept.push(product);
    }
    kept
}

fn size_file<'a>(product: &'a Product, sources: &FxHashMap<Key, &'a str>, build: &'a Build) -> SizeFile<'a> {
    let mut file = SizeFile::default();
    file.source = product.path.file_name().unwrap_or_default().as_bytes().into();
    (file.output.path, file.output.linked) =
        (product.path.as_os_str().as_bytes().into(), product.is_linked());
    (file.output.inputs, file.output.file_bytes) = (product.inputs, product.file_bytes);
    let mut sections: BTreeMap<_, u64> = BTreeMap::new();
    let mut weak = FxHashSet::default();
    for (_, elf) in &product.parts {
        elf.sections
            .values()
            .for_each(|&(name, bytes, is_loaded)| *sections.entry((name, is_loaded)).or_default() += bytes);
        let mut repeated = FxHashSet::default();
        for definition in &elf.definitions {
            let Definition { name, unit, is_weak, .. } = *definition;
            let source = build.sources.get(product.path).map(String::as_str);
            let source =
                source.or_else(|| sources.get(&(name, unit)).or(sources.get(&(name, &[][..]))).copied());
            let mut symbol = Symbol::default();
            (symbol.symbol, symbol.section) = (name.into(), elf.section_name(definition.section).into());
            (symbol.file, symbol.bytes) = (source.map(Text::from), definition.bytes);
            (symbol.weak, symbol.exported) =
                (is_weak.then_some(true), definition.is_exported.then_some(true));
            symbol.aliases = definition.aliases.iter().copied().map(Text::from).collect();
            file.symbols.push(symbol);
            repeated.extend((is_weak && !weak.insert(name)).then_some(name));
        }
        let lines = lines::of(elf, &build.libraries).into_iter();
        file.source_lines.extend(lines.filter(|line| !repeated.contains(line.symbol.as_bytes())));
    }
    for ((name, is_loaded), bytes) in sections {
        let mut section = Section::default();
        (section.name, section.loaded, section.bytes) = (name.into(), is_loaded, bytes);
        file.sections.push(section);
    }
    file
}
