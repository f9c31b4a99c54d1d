//! What may make a build's products smaller.

use passtat::format::Role;

use super::finding::Finding;
use super::remedies::{CompilerKind, Fact, select};
use super::settings::{self, Edit, Goal, Packages, Setting};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::products::uses::Use;
use crate::model::steps::Step;
use crate::thresholds::HALF;
use crate::thresholds::findings::{WORTH_NOT_COMPILING, WORTH_SHRINKING};
use crate::thresholds::tuning::OPTIMIZED_FOR_SIZE;

const CXX_ENDINGS: [&str; 10] = [".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".cppm", ".ii", ".mm", ".cu"];

/// One kind of the products' bytes.
pub struct Bytes {
    pub kind: Use,
    /// Set if they are worth advice: all that is loaded, or else all that is on disk.
    pub part_of: Option<Sum>,
}

impl Finding<Bytes, Sum> {
    /// An estimate, for the best of its remedies.
    pub fn saving(&self) -> Sum {
        if self.subject.kind == Use::Code { OPTIMIZED_FOR_SIZE } else { HALF }.of(self.cost)
    }
}

fn compiles(build: &Build) -> impl Iterator<Item = &Step> + Clone {
    build.steps.iter().filter(|step| step.role == Some(Role::Compile) || step.has_its_own_file)
}

/// Where gcc compiled any of it, the advice is what gcc and clang both take.
fn compiler(build: &Build) -> CompilerKind {
    let has = |kind| compiles(build).any(|step| CompilerKind::of_tool(&step.tool) == kind);
    if build.has_rust() || has(CompilerKind::Rustc) {
        CompilerKind::Rustc
    } else if has(CompilerKind::Gcc) {
        CompilerKind::Gcc
    } else {
        CompilerKind::Clang
    }
}

/// One for each kind of bytes, in the order of `Products::by_use`.
pub fn findings(build: &Build) -> Vec<Finding<Bytes, Sum>> {
    let (products, compiler) = (&build.products, compiler(build));
    let is_rust = |step: &Step| CompilerKind::of_tool(&step.tool) == CompilerKind::Rustc;
    let its_own = compiles(build).filter(|step| is_rust(step) == (compiler == CompilerKind::Rustc));
    let commands = Vec::from_iter(its_own.map(|step| &*step.command));
    let has_cxx = compiles(build).any(|step| {
        step.tool.contains("++")
            || CXX_ENDINGS.iter().any(|ending| step.file().unwrap_or_default().ends_with(ending))
    });
    // An object can't do without its symbol table.
    let on_disk = products.all.iter().all(|product| product.is_linked).then(|| products.file_bytes());
    let mut findings = Vec::new();
    for (kind, cost) in products.by_use() {
        let whole = if kind.is_loaded() { Some(products.bytes()) } else { on_disk };
        let least = if kind == Use::Code { HALF } else { WORTH_SHRINKING };
        let part_of = whole
            .filter(|&whole| cost >= least.of(whole) && (kind != Use::Exports || products.exported() > 0));
        let facts: &[Fact] = if has_cxx { &[Fact::Bytes(kind), Fact::Cxx] } else { &[Fact::Bytes(kind)] };
        findings.push(Finding {
            subject: Bytes { kind, part_of },
            cost,
            remedies: select(facts, compiler, &commands),
            compiler,
        });
    }
    findings
}

/// With the options that `findings` advise, none of which a patch may hold.
pub fn settings(build: &Build) -> Vec<Setting> {
    let mut advised = Vec::new();
    for finding in findings(build).iter().filter(|finding| finding.subject.kind.is_loaded()) {
        for remedy in &finding.remedies {
            let (options, gives_up) = (remedy.options(finding.compiler), remedy.gives_up.unwrap_or_default());
            let key = |key| Setting::of_the_profile(Packages::All, &[key], gives_up, finding.saving());
            let setting = match &*options.join(" ") {
                "" => continue,
                "-Copt-level=s" => key(("opt-level", "\"s\"")),
                "-Cpanic=abort" => key(("panic", "\"abort\"")),
                words => Setting::safe(words, Edit::Options(options), gives_up, finding.saving()),
            };
            advised.push(setting.only_offered());
        }
    }
    settings::settings(build, Goal::Bytes, advised)
}

/// For the time of the copies that the linker dropped.
pub fn dropped(build: &Build, time_ns: Sum) -> Finding<(), Sum> {
    let is_worth_it = time_ns >= WORTH_NOT_COMPILING.of(build.total.time().cpu);
    Finding::of((), time_ns).remedied(if is_worth_it { &[Fact::Dropped] } else { &[] }, compiler(build))
}
