//! The files that go with a bug report: the input, and a script that replays the slow pass on it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use passtat::format::Stage;
use passtat::format::hosts::HostKind;

use super::compile::Compile;
use crate::advice::investigation::{Attachment, Investigation};
use crate::advice::measure::End;
use crate::advice::reproduction::PassRun;
use crate::experiments::llvm_tools::LlvmTools;
use crate::experiments::replay::{IR_FILE, Replay};
use crate::experiments::runner::{Capture, Limits};
use crate::experiments::saved::Saved;
use crate::model::unfinished::Fate;
use crate::toolchain::quoted;

pub const REPORT: &str = "report.md";

pub fn attach(compile: &Compile, found: &Investigation, directory: &Path) -> Result<Attachment> {
    let compiler = compile.compiler()?;
    let banner = compiler.banner.lines().take_while(|line| !line.contains("Registered Targets"));
    let mut attachment = Attachment {
        versions: Vec::from_iter(banner.filter(|line| !line.starts_with("InstalledDir"))).join("; "),
        command: Vec::from_iter(compile.invocation.words.iter().map(quoted)).join(" "),
        input: None,
        reproduction: None,
    };
    let Some((pass, stage)) = &found.spot.pass else {
        if compile.invocation.kind == HostKind::Driver {
            let ran = compile.with(&["-E"], compile.limits.cpu_time_ns).run("", None)?;
            let name = if found.source.ends_with(".c") { "preprocessed.i" } else { "preprocessed.ii" };
            if fs::copy(ran.scratch.path().join("output"), directory.join(name)).is_ok() {
                attachment.input = Some(name);
            }
        }
        return Ok(attachment);
    };

    let symbol = found.spot.symbol.clone();
    let capture = Capture { mode: "", pass, symbol: symbol.as_deref().unwrap_or_default() };
    let ran = compile.run("passes,progress", Some(capture))?;
    let saved = match stage {
        Stage::Backend => Saved::of_the_backend(ran.scratch.path(), ""),
        _ => Saved::of_the_optimizer(ran.scratch.path())?,
    };
    let Some(saved) = saved else { return Ok(attachment) };
    attachment.input = Some(IR_FILE);
    let tools = LlvmTools::of(&compiler)?;
    let Ok(replay) = Replay::of(&saved, &tools) else {
        fs::copy(&saved.ir, directory.join(IR_FILE))?;
        return Ok(attachment);
    };
    let time_ns = found.spot.time_ns;
    let fate = matches!(found.baseline.end, End::Failed(_)).then_some(Fate::Crashed);
    let original = PassRun { pass: pass.clone(), symbol, time_ns, all_runs_ns: time_ns, fate };
    // A slow replay need not run to its end. One that is to crash must get that far.
    let limits = if fate.is_some() { compile.limits } else { Limits::of_a_compile(original.enough_ns()) };
    attachment.reproduction = Some(replay.save(&original, directory, limits)?);
    Ok(attachment)
}
