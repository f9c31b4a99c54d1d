//! Where results, warnings and progress go.

use std::env;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use rustc_hash::FxHashSet;

use crate::query::Outcome;
use crate::render::document::Document;
use crate::render::plot::canvas::Plot;
use crate::render::text::Terminal;
use crate::render::{self, Format, markdown, visible};

/// With many more, a page is too large to send, and slow to open.
const ROWS_OF_A_PAGE: usize = 10_000;
/// GitHub shows nothing of a larger one.
const MOST_SUMMARY_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FormatName {
    Text,
    Markdown,
    Csv,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct Output {
    /// [default: by the ending of -o, else text]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    pub fn new(format: Option<FormatName>, output: Option<PathBuf>) -> Self {
        Self { format, output }
    }

    pub fn format(&self) -> FormatName {
        let by_ending = || match self.output.as_ref()?.extension()?.to_str()? {
            "md" => Some(FormatName::Markdown),
            ending => FormatName::from_str(ending, true).ok(),
        };
        self.format.or_else(by_ending).unwrap_or(FormatName::Text)
    }

    pub fn is_a_screen(&self) -> bool {
        matches!(self.format(), FormatName::Text | FormatName::Markdown)
    }

    /// `--top`, else every row for programs, and `for_people` rows in text and Markdown.
    pub fn top(&self, asked: Option<usize>, for_people: usize) -> usize {
        match asked {
            Some(0) => usize::MAX,
            Some(top) => top,
            None if self.is_a_screen() => for_people,
            None if self.format() == FormatName::Html => ROWS_OF_A_PAGE,
            None => usize::MAX,
        }
    }

    /// Prints a result with its warnings. They go to stderr too, unless that would show them twice.
    pub fn print_with(&self, mut document: Document, warnings: &mut Warnings) -> Result<()> {
        // A terminal shows the end of a text, and a page its top.
        document.warn(&warnings.list, self.format() != FormatName::Text);
        self.print(&document)?;
        warnings.are_shown = self.output.is_none() && self.format() != FormatName::Csv && is_stdout_stderr();
        Ok(())
    }

    pub fn print(&self, document: &Document) -> Result<()> {
        let format = match self.format() {
            FormatName::Text if self.output.is_some() => {
                Format::Text(Terminal { width: None, colour: false })
            }
            FormatName::Text => Format::Text(terminal(io::stdout())),
            FormatName::Markdown => Format::Markdown,
            FormatName::Csv => Format::Csv,
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
        };
        match &self.output {
            Some(path) => to_file(path, |out| render::write(document, format, out)),
            None => to_stdout(|out| render::write(document, format, out)),
        }
    }
}

/// The warnings that bear on a result. They go to stderr when this is dropped, so an error loses none.
#[derive(Default)]
pub struct Warnings {
    list: Vec<String>,
    seen: FxHashSet<String>,
    are_shown: bool,
}

impl Warnings {
    pub fn extend(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.list.extend(warnings.into_iter().filter(|warning| self.seen.insert(warning.clone())));
    }
}

impl Drop for Warnings {
    fn drop(&mut self) {
        self.list.iter().filter(|_| !self.are_shown).for_each(|warning| warn(warning));
    }
}

/// Whether both go to one terminal, pipe or file.
fn is_stdout_stderr() -> bool {
    let identity = |stream: BorrowedFd| {
        let metadata = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    };
    identity(io::stdout().as_fd()).is_some_and(|out| Some(out) == identity(io::stderr().as_fd()))
}

pub fn terminal(stream: impl IsTerminal + AsFd) -> Terminal {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let columns =
        env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    Terminal {
        colour: stream.is_terminal()
            && !is_set("NO_COLOR")
            && env::var_os("TERM").is_none_or(|name| name != "dumb"),
        width: columns.or_else(|| terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into())),
    }
}

/// A reader that has seen enough, as `head` does, is no error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

pub fn to_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let mut out = BufWriter::new(File::create(path)?);
        write(&mut out)?;
        out.flush()
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// As SVG or PNG, by the name's ending.
pub fn save_plot(plot: &impl Plot, path: &Path) -> Result<()> {
    let bytes = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => plot.svg()?.into_bytes(),
        Some("png") => plot.png()?,
        _ => bail!("cannot draw {}: the name must end in .svg or .png", path.display()),
    };
    to_file(path, |out| out.write_all(&bytes))
}

/// Runs a command that can be a check. If an error leaves a check with no result, the job's page says so.
pub fn checked(
    title: &str,
    is_a_check: bool,
    output: &Output,
    command: impl FnOnce(&mut Warnings) -> Result<Outcome>,
) -> Result<ExitCode> {
    let mut warnings = Warnings::default();
    let outcome = command(&mut warnings);
    if let Some(error) = outcome.as_ref().err().filter(|_| is_a_check) {
        let document = || {
            let (mut document, text) =
                (Document::new(title), format!("Can't tell whether the check passes: {error:#}"));
            document.fact("outcome", "unknown");
            document.judge(Outcome::Unknown, "Can't tell whether the check passes.".to_owned());
            document.say(text);
            document
        };
        add_to_step_summary(&warnings, document);
        // Or the page of an earlier check that passed would stay.
        if output.output.is_some() {
            let mut document = document();
            document.warn(&warnings.list, true);
            output.print(&document).unwrap_or_else(|error| warn(&format!("{error:#}")));
        }
    }
    match outcome? {
        Outcome::Unknown => {
            bail!("can't tell whether the check passes: the warnings say why, and how to go on")
        }
        outcome => Ok(super::verdict(outcome == Outcome::Passes)),
    }
}

/// GitHub shows this file on a job's page. A failure doesn't change the job's verdict.
pub fn add_to_step_summary(warnings: &Warnings, document: impl FnOnce() -> Document) {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return };
    let mut document = document();
    document.warn(&warnings.list, true);
    let append = || {
        let mut file = File::options().create(true).append(true).open(&path)?;
        let room = MOST_SUMMARY_BYTES.saturating_sub(file.metadata()?.len() as usize + 1);
        let text = markdown::within(&document, room).ok_or(io::Error::other("it is full"))?;
        file.write_all(&[b"\n", &text[..]].concat())
    };
    if let Err(error) = append() {
        warn(&format!("cannot add to GITHUB_STEP_SUMMARY, {}: {error}", path.display()));
    }
}

/// One line on stderr.
pub fn tell(message: &str) {
    // With stderr gone there is no one left to tell.
    let _ = writeln!(io::stderr(), "passtat: {}", visible(&message.replace('\n', " ")));
}

pub fn warn(message: &str) {
    tell(&format!("warning: {message}"));
}

/// Shows on a terminal only, and leaves nothing behind.
pub fn progress_bar(length: usize, activity: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len}, {eta} left {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(activity);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar.with_finish(indicatif::ProgressFinish::AndClear)
}
