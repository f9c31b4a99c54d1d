//! The compiles of a build, so that advice on its size fits them.

use passtat::format::Role;
use passtat::format::command_line::CommandLine;

use crate::model::steps::StepLog;

const CXX_ENDINGS: [&str; 10] = [".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".cppm", ".ii", ".mm", ".cu"];

#[derive(Default)]
pub struct UsualOptions {
    /// Each one's tool and command.
    pub compiles: Vec<(String, CommandLine)>,
    pub has_cxx: bool,
}

impl UsualOptions {
    pub fn add(&mut self, entry: &StepLog) {
        if entry.log.step.role == Some(Role::Compile) || entry.has_its_own_file {
            let (tool, file) = (entry.log.step.tool.to_string(), entry.file.as_deref().unwrap_or_default());
            self.has_cxx |= tool.contains("++") || CXX_ENDINGS.iter().any(|ending| file.ends_with(ending));
            self.compiles.push((tool, entry.command_line()));
        }
    }
}
