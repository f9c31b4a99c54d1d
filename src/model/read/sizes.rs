//! The `.size` files of a recording.

use anyhow::Result;
use passtat::format::SizeFile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::recording::{Recording, read_lines};

impl Recording {
    /// Calls `visit` with each output once, in the order of their paths. Of a path that several runs
    /// wrote, as with `--append`, the last counts. Returns how many there were.
    pub fn read_outputs(&mut self, visit: impl FnMut(&SizeFile)) -> usize {
        self.read_latest(false, visit)
    }

    /// As `read_outputs`, where the directories may be of different builds that wrote the same paths.
    pub fn read_outputs_of_each_directory(&mut self, visit: impl FnMut(&SizeFile)) -> usize {
        self.read_latest(true, visit)
    }

    fn read_latest(&mut self, by_directory: bool, mut visit: impl FnMut(&SizeFile)) -> usize {
        let (mut buffer, mut latest) = (Vec::new(), FxHashMap::default());
        let read = |path, buffer: &mut Vec<u8>| read_lines(path, buffer, |head| SizeFile::parse(head).err());
        let files = self.size_files.clone();
        for path in &files {
            let mut attempt = || -> Result<_> {
                read(path, &mut buffer)?;
                let output = SizeFile::parse_first_line(&buffer)?.1;
                let order = self.runs.iter().position(|run| run.id == output.run.as_bytes());
                let key = (output.path.to_string(), path.parent().filter(|_| by_directory));
                let known = latest.entry(key).or_insert((order, path));
                *known = (order, path).max(*known);
                Ok(())
            };
            attempt().unwrap_or_else(|error| self.leave_out(path, &error));
        }
        let weighed = FxHashSet::from_iter(latest.keys().map(|(path, _)| path));
        let products = self.runs.iter().flat_map(|run| run.edges.products()).map(|product| &product.path);
        self.unweighed = products.filter(|path| !weighed.contains(path)).cloned().collect();
        let mut latest = Vec::from_iter(latest);
        latest.sort();
        for (_, (_, path)) in &latest {
            let mut attempt = || -> Result<_> {
                read(path, &mut buffer)?;
                visit(&SizeFile::parse(&buffer)?);
                Ok(())
            };
            attempt().unwrap_or_else(|error| self.leave_out(path, &error));
        }
        latest.len()
    }
}
