//! Notes the sections and symbols of what a build produced, so that a recording answers after it is gone.

mod elf;
mod lines;
pub mod machine;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memmap2::Mmap;
use object::read::archive::ArchiveFile;
use passtat::format::command_line::{CommandLine, Program};
use passtat::format::paths::{self, Libraries};
use passtat::format::{Mnemonic, Role, RunFile, Section, SizeFile, Step, Symbol, Text};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::path_of;
use super::store;
use crate::toolchain::cache;
use elf::{Definition, Elf};

/// A program, a library or an object. An archive has an `Elf` for each member.
struct Product<'a> {
    path: &'a Path,
    file_bytes: u64,
    parts: Vec<(&'a [u8], Elf<'a>)>,
}

impl<'a> Product<'a> {
    fn is_linked(&self) -> bool {
        self.parts.iter().any(|(_, elf)| elf.is_linked)
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition<'a>> {
        self.parts.iter().flat_map(|(_, elf)| &elf.definitions)
    }
}

/// A global symbol's name, or a local one's with its unit's. A link makes hidden symbols local.
type Key<'a> = (&'a [u8], &'a [u8]);

/// What the steps of a run tell of its files, which go by their places.
struct Origins<'a> {
    run: &'a RunFile<'a>,
    writers: FxHashMap<usize, Vec<&'a Step<'a>>>,
    /// Of each object that this run compiled.
    sources: BTreeMap<usize, String>,
    libraries: Libraries,
}

impl<'a> Origins<'a> {
    fn of(run: &'a RunFile<'a>) -> Self {
        let (writers, sources, libraries) = Default::default();
        let mut origins = Self { run, writers, sources, libraries };
        for step in &run.steps {
            origins
                .libraries
                .add_command(&step.directory, &CommandLine::of_stored(Program::Driver, &step.options));
            let source =
                step.input.as_ref().filter(|_| step.role == Some(Role::Compile) && step.crate_type.is_none());
            for file in origins.run.places(&step.writes) {
                origins.writers.entry(file).or_default().push(step);
                origins.sources.extend(source.map(|source| (file, paths::absolute(&step.directory, source))));
            }
        }
        origins
    }

    /// The file, and those of this run that were linked or archived into it.
    fn parts_of(&self, file: usize) -> FxHashSet<usize> {
        let (mut parts, mut pending) = (FxHashSet::default(), vec![file]);
        while let Some(file) = pending.pop() {
            let Some(writers) = self.writers.get(&file).filter(|_| parts.insert(file)) else { continue };
            for step in writers
                .iter()
                .filter(|step| step.role != Some(Role::Compile) || step.link_cpu_time_ns.is_some())
            {
                pending.extend(self.run.places(&step.reads));
            }
        }
        parts
    }

    /// A link takes only those members of an archive that it needs, and the others are still the library's code.
    /// Which it took shows only in the symbols, so a stripped program is held to have taken all.
    fn left_in_archives(
        &self,
        products: &[(&usize, &Product, FxHashSet<usize>)],
        definers: &FxHashMap<Key, Vec<usize>>,
    ) -> FxHashSet<usize> {
        let (mut offered, mut taken) = (FxHashSet::default(), FxHashSet::default());
        for (place, product, parts) in products {
            let Some(writers) = self.writers.get(place) else { continue };
            let is_of_c = writers.iter().all(|step| step.crate_type.is_none());
            if !is_of_c || product.parts.iter().any(|(_, elf)| elf.is_stripped || !elf.is_linked) {
                taken.extend(parts.iter().copied());
                continue;
            }
            offered.extend(parts.iter().copied());
            taken.insert(**place);
            taken.extend(writers.iter().flat_map(|step| self.run.places(&step.reads)));
            for definition in product.definitions().filter(|it| !it.is_weak) {
                let objects = definers
                    .get(&(definition.name, definition.unit))
                    .or(definers.get(&(definition.name, &[][..])));
                taken.extend(objects.into_iter().flatten().filter(|object| parts.contains(object)));
            }
        }
        &offered - &taken
    }
}

/// Writes a `.size` file into `directory` for each of the run's products, with its machine instructions if there is a
/// `disassembler`. Returns what that could not do.
pub fn note(run: &RunFile, directory: &Path, disassembler: Option<&Path>) -> io::Result<Vec<String>> {
    let origins = Origins::of(run);
    let wanted = |place: &usize| run.files[*place].product.is_some() || origins.sources.contains_key(place);
    let path = |place: usize| path_of(run.files[place].path.as_bytes());
    // SAFETY: the build has ended. If something shortens a file anyway, it ends only this process, which is apart from `run`'s.
    let map = |place| File::open(path(place)).and_then(|file| unsafe { Mmap::map(&file) }).ok();
    let maps =
        Vec::from_iter((0..run.files.len()).filter(wanted).filter_map(|place| Some((place, map(place)?))));
    let parsed: Vec<(usize, Product)> =
        maps.par_iter().filter_map(|(place, bytes)| Some((*place, product(path(*place), bytes)?))).collect();

    let mut definers: FxHashMap<Key, Vec<usize>> = FxHashMap::default();
    for (place, object) in parsed.iter().filter(|(_, product)| !product.is_linked()) {
        object.definitions().for_each(|it| definers.entry((it.name, it.unit)).or_default().push(*place));
    }
    let products = parsed.iter().filter(|(place, _)| run.files[*place].product.is_some());
    let mut products =
        Vec::from_iter(products.map(|(place, product)| (place, product, origins.parts_of(*place))));
    let left_over = origins.left_in_archives(&products, &definers);
    for (place, object) in parsed.iter().filter(|(place, _)| left_over.contains(place)) {
        products.push((place, object, FxHashSet::from_iter([*place])));
    }
    let problems = products.into_par_iter().map(|(place, product, parts)| {
        let source_of = |key: Key| {
            let definers = definers.get(&key).or(definers.get(&(key.0, &[][..])))?;
            definers
                .iter()
                .filter(|object| parts.contains(object))
                .find_map(|object| origins.sources.get(object))
        };
        let mut file = size_file(product, &|key| source_of(key).map(String::as_str), &origins.libraries);
        let id = cache::digest([run.run.id.as_bytes(), product.path.as_os_str().as_bytes()]);
        (file.output.id, file.output.run) = (id.as_str().into(), run.run.id.clone());
        let is_an_input = |part: &&usize| {
            *part != place
                && matches!(
                    path(**part).extension().map(OsStrExt::as_bytes),
                    Some(b"o" | b"a" | b"obj" | b"lo")
                )
        };
        file.output.inputs = parts.iter().filter(is_an_input).count() as u64;
        let problem = disassembler.and_then(|it| add_mnemonics(it, product, &mut file).err());
        let mut text = Vec::new();
        file.write(&mut text);
        store::whole(&directory.join(format!("{id}.size")), &text)?;
        Ok(problem.map(|error| format!("cannot disassemble {}: {error}", product.path.display())))
    });
    problems.filter_map(Result::transpose).collect()
}

/// `file` has a symbol for each of the product's definitions, in their order.
fn add_mnemonics(disassembler: &Path, product: &Product, file: &mut SizeFile) -> io::Result<()> {
    let (mut lines, mut first_symbol) = (Vec::new(), 0);
    for (_, elf) in &product.parts {
        for ((definition, opcode), (count, bytes)) in machine::tally(disassembler, elf)? {
            let (mut line, place) = (Mnemonic::default(), definition.map(|place| first_symbol + place));
            line.symbol = place.map(|place| file.symbols[place].symbol.clone());
            line.symbol_place = place.map(|place| place as u64);
            (line.opcode, line.count, line.bytes) = (opcode.into_bytes().into(), count, bytes);
            lines.push(line);
        }
        first_symbol += elf.definitions.len();
    }
    (file.mnemonics, file.output.disassembled) = (lines, Some(true));
    Ok(())
}

fn product<'a>(path: &'a Path, bytes: &'a [u8]) -> Option<Product<'a>> {
    let parts: Vec<_> = match ArchiveFile::parse(bytes) {
        Ok(archive) => {
            // One member that can't be weighed could hide any growth.
            let members = archive.members().map(Result::ok);
            members
                .map(|member| member.and_then(|it| Some((it.name(), Elf::parse(it.data(bytes).ok()?)?))))
                .collect::<Option<_>>()?
        }
        Err(_) => vec![(&[][..], Elf::parse(bytes)?)],
    };
    (!parts.is_empty()).then_some(Product { path, file_bytes: bytes.len() as u64, parts })
}

fn size_file<'a>(
    product: &'a Product,
    source_of: &dyn Fn(Key<'a>) -> Option<&'a str>,
    libraries: &Libraries,
) -> SizeFile<'a> {
    let mut file = SizeFile::default();
    file.source = product.path.file_name().unwrap_or_default().as_bytes().into();
    (file.output.path, file.output.linked) =
        (product.path.as_os_str().as_bytes().into(), product.is_linked());
    file.output.file_bytes = product.file_bytes;
    let mut sections: BTreeMap<_, u64> = BTreeMap::new();
    let mut weak = FxHashSet::default();
    for (_, elf) in &product.parts {
        elf.sections
            .values()
            .for_each(|&(name, bytes, is_loaded)| *sections.entry((name, is_loaded)).or_default() += bytes);
        let mut repeated = FxHashSet::default();
        for definition in &elf.definitions {
            let Definition { name, unit, is_weak, .. } = *definition;
            let source = source_of((name, unit));
            let mut symbol = Symbol::default();
            (symbol.symbol, symbol.section) = (name.into(), elf.section_name(definition.section).into());
            (symbol.file, symbol.bytes) = (source.map(Text::from), definition.bytes);
            (symbol.weak, symbol.exported) =
                (is_weak.then_some(true), definition.is_exported.then_some(true));
            symbol.aliases = definition.aliases.iter().copied().map(Text::from).collect();
            file.symbols.push(symbol);
            repeated.extend((is_weak && !weak.insert(name)).then_some(name));
        }
        let lines = lines::of(elf, libraries).into_iter();
        file.source_lines.extend(lines.filter(|line| !repeated.contains(line.symbol.as_bytes())));
    }
    for ((name, is_loaded), bytes) in sections {
        let mut section = Section::default();
        (section.name, section.loaded, section.bytes) = (name.into(), is_loaded, bytes);
        file.sections.push(section);
    }
    file
}
