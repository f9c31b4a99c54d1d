//! The files that go with a bug report: the input, cut down where that still shows it, and a script that replays it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use passtat::format::Stage;
use passtat::format::hosts::HostKind;

use super::runner::{Limits, Runner, Target, measure};
use crate::advice::investigation::{Attachment, End, Investigation};
use crate::experiments::llvm_tools::LlvmTools;
use crate::experiments::replay::{self, Saved};
use crate::toolchain::quoted;

pub const REPORT: &str = "report.md";

pub fn attach(runner: &Runner, found: &Investigation, directory: &Path) -> Result<Attachment> {
    let compiler = runner.compiler()?;
    let command = |words: &[OsString]| words.iter().map(quoted).collect::<Vec<_>>().join(" ");
    let mut attachment = Attachment {
        versions: compiler
            .banner
            .lines()
            .take_while(|line| !line.contains("Registered Targets"))
            .filter(|line| !line.starts_with("InstalledDir"))
            .collect::<Vec<_>>()
            .join("\n"),
        command: command(&runner.invocation.words),
        ..Attachment::default()
    };
    let Some((pass, stage)) = &found.spot.pass else {
        if found.kind == HostKind::Driver {
            let ran = runner.run(&["-E".into()], "", None, runner.limits.time_ns)?;
            let name = if found.source.ends_with(".c") { "preprocessed.i" } else { "preprocessed.ii" };
            attachment.input =
                fs::copy(ran.scratch.path().join("output"), directory.join(name)).ok().map(|_| name);
        }
        return Ok(attachment);
    };

    let symbol = found.spot.symbol.as_deref().unwrap_or_default();
    let target = Target { mode: "", pass, symbol };
    let ran = runner.run(&[], "passes,progress", Some(target), runner.limits.time_ns)?;
    let saved = match stage {
        Stage::Backend => ran.file("", ".backend.ll").and_then(|path| {
            Saved::of_the_backend(ran.scratch.path(), path.file_name()?.to_str()?.split('.').next()?)
        }),
        _ => Saved::of_the_optimizer(ran.scratch.path())?,
    };
    let (Some(saved), tools) = (saved, LlvmTools::of(&compiler)?) else { return Ok(attachment) };
    let (ir, cut) = (directory.join("before.ll"), ran.scratch.path().join("cut.ll"));
    fs::copy(&saved.ir, &ir)?;
    attachment.input = Some("before.ll");
    let Ok(words) = saved.command(&tools, &runner.invocation.words) else { return Ok(attachment) };

    let enough_ns = found.spot.time_ns / 3;
    let is_slow_on = |input: &Path| -> Result<bool> {
        let limits = Limits { time_ns: enough_ns, ..runner.limits };
        let (measure, _) = measure(Command::new(&words[0]).args(&words[1..]).arg(input), limits)?;
        Ok(!matches!(measure.end, End::Failed(_)) && measure.cpu_time_ns >= enough_ns)
    };
    let is_cut = !symbol.is_empty() && saved.cut_down(&tools, symbol, &cut).is_ok();
    attachment.is_cut_down = is_cut && is_slow_on(&cut)?;
    if attachment.is_cut_down {
        fs::copy(&cut, &ir)?;
    }
    attachment.reproduces = attachment.is_cut_down || is_slow_on(&ir)?;
    let line = format!("{} before.ll", command(&words));
    replay::write_script(&line, &directory.join("replay.sh"))?;
    attachment.replay = Some(line);
    Ok(attachment)
}
