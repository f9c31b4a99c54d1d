//! What the evidence suggests trying. Nothing here is advice until a trial has shown that it helps.

use passtat::format::Stage;
use passtat::format::command_line::CommandLine;
use passtat::format::hosts::HostKind;

use super::investigation::{Change, Edit, Investigation, Proof};
use super::options::Options;

/// By a word of its name, LLVM's option that turns a back-end pass off or makes it plainer.
const BACKEND_SWITCHES: [(&str, &str); 19] = [
    ("Early Tail Duplication", "-disable-early-taildup"),
    ("Tail Duplication", "-disable-tail-duplicate"),
    ("PostRA Machine Instruction Scheduler", "-enable-post-misched=false"),
    ("Machine Instruction Scheduler", "-enable-misched=false"),
    ("Greedy Register", "-regalloc=basic"),
    ("Fast Register", "-optimize-regalloc"),
    ("Coalescer", "-join-liveintervals=false"),
    ("Coalescing", "-join-liveintervals=false"),
    ("Common Subexpression", "-disable-machine-cse"),
    ("Loop Invariant", "-disable-machine-licm"),
    ("sinking", "-disable-machine-sink"),
    ("Block Placement", "-disable-block-placement"),
    ("Control Flow Optimizer", "-disable-branch-fold"),
    ("CodeGen Prepare", "-disable-cgp"),
    ("Strength Reduction", "-disable-lsr"),
    ("Copy Propagation", "-disable-copyprop"),
    ("Peephole", "-disable-peephole"),
    ("stack slots", "-no-stack-coloring"),
    ("Stack Slot Coloring", "-disable-ssc"),
];

/// By a word of a pass's name, the option of clang and that of rustc that govern it.
const OPTIONS: [(&str, &[&str], &[&str]); 11] = [
    ("Unroll", &["-fno-unroll-loops"], &["-Cllvm-args=-unroll-threshold=0"]),
    ("SLPVectorize", &["-fno-slp-vectorize"], &["-Cno-vectorize-slp"]),
    ("LoopVectorize", &["-fno-vectorize"], &["-Cno-vectorize-loops"]),
    ("Unswitch", &["-O2"], &["-Copt-level=2"]),
    ("Inliner", &["-fno-inline-functions"], &["-Cllvm-args=-inline-threshold=25"]),
    ("LoopRotate", &["-mllvm", "-rotation-max-header-size=0"], &["-Cllvm-args=-rotation-max-header-size=0"]),
    (
        "JumpThreading",
        &["-mllvm", "-jump-threading-threshold=0"],
        &["-Cllvm-args=-jump-threading-threshold=0"],
    ),
    ("GVN", &["-mllvm", "-enable-gvn-memdep=false"], &["-Cllvm-args=-enable-gvn-memdep=false"]),
    ("DSE", &["-mllvm", "-dse-memoryssa-scanlimit=10"], &["-Cllvm-args=-dse-memoryssa-scanlimit=10"]),
    ("LICM", &["-mllvm", "-disable-licm-promotion"], &["-Cllvm-args=-disable-licm-promotion"]),
    ("Sanitizer", &["-fno-sanitize=all"], &[]),
];

/// By a word of one of clang's own functions, the option that spares it.
const WARNINGS: [(&str, &str); 4] = [
    ("UninitializedVariables", "-Wno-uninitialized"),
    ("hreadSafety", "-Wno-thread-safety"),
    ("nreachable", "-Wno-unreachable-code"),
    ("Unsequenced", "-Wno-unsequenced"),
];
const DEBUG_FRAMES: [&str; 8] =
    ["DILocation", "Dwarf", "DebugInfo", "DbgVar", "DbgRecord", "DebugValue", "MetadataTracking", "MDNode"];

type Candidate = (Change, Proof);

impl Investigation {
    fn settings(&self) -> Options {
        Options::of(&CommandLine::of(self.options.iter().map(|word| word.clone().into_bytes()).collect()))
    }

    fn is_optimized(&self) -> bool {
        self.settings().level != Some('0')
    }

    pub fn has_debug_information(&self) -> bool {
        self.settings().has_full_debug_info
    }

    /// `None` for opt, and where there is no such option.
    fn options(&self, of_clang: &[&'static str], of_rustc: &[&'static str]) -> Option<Change> {
        let words = match self.kind {
            HostKind::Driver => of_clang,
            HostKind::Rust => of_rustc,
            // llc takes LLVM's own options.
            HostKind::Tool if matches!(self.spot.pass, Some((_, Stage::Backend))) => match of_clang {
                ["-mllvm", own @ ..] => own,
                _ => &[],
            },
            _ => &[],
        };
        let is_in_force = words.len() == 1 && {
            let level = words[0].strip_prefix("-O").or(words[0].strip_prefix("-Copt-level="));
            level.is_some_and(|level| level.chars().next() == self.settings().level)
        };
        (!words.is_empty() && !is_in_force).then(|| Change::Options(words.to_vec()))
    }

    fn less_debug_information(&self) -> Option<Candidate> {
        let change = self.options(&["-gline-tables-only"], &["-Cdebuginfo=line-tables-only"]);
        Some((change.filter(|_| self.has_debug_information())?, Proof::DebugInformation))
    }

    /// The trials that may find the cause, the likeliest first.
    pub fn causes(&self) -> Vec<Candidate> {
        let Some((slowest, stage)) = &self.spot.pass else {
            let named = WARNINGS
                .iter()
                .filter(|(word, _)| self.spot.passes_through(&[word]))
                .map(|(_, option)| *option);
            let all = self.spot.passes_through(&["Warnings", "CheckImplicitConversions"]).then_some("-w");
            let warnings =
                named.chain(all).filter_map(|option| Some((self.options(&[option], &[])?, Proof::Warning)));
            let emits = self.spot.passes_through(&DEBUG_FRAMES)
                || self.spot.passes_through(&["debuginfo", "EmitToFile"]);
            return warnings.chain(self.less_debug_information().filter(|_| emits)).collect();
        };
        let without = |pass: &str, is_of_the_backend: bool| {
            let switch = || {
                let &(_, switch) = BACKEND_SWITCHES.iter().find(|(word, _)| pass.contains(word))?;
                self.options(&["-mllvm", switch], &["-Cllvm-args", switch])
            };
            let change = if is_of_the_backend { switch()? } else { Change::Skip(pass.to_owned()) };
            Some((change, Proof::Pass(pass.to_owned())))
        };
        // Growth that is folded away at once leaves no trace in the sizes.
        let unrolls = self.spot.passes_through(&["Unroll", "ScalarEvolution"]) && self.is_optimized();
        let grower = self.growth.as_ref().and_then(|growth| without(&growth.pass, growth.is_of_the_backend));
        let mut all = Vec::from_iter(self.less_debug_information());
        let others = [grower, unrolls.then(|| without("LoopFullUnrollPass", false)).flatten()];
        let others = others.into_iter().flatten().chain(without(slowest, *stage == Stage::Backend));
        let is_led_to_debug =
            self.spot.passes_through(&DEBUG_FRAMES) || slowest.to_lowercase().contains("debug");
        all.splice(if is_led_to_debug { all.len()..all.len() } else { 0..0 }, others);
        all
    }

    /// The least invasive first: a line of the source, an option for one pass, one function, the whole file.
    pub fn remedies(&self) -> Vec<Change> {
        let edit = |place: Option<(String, u64)>, edit: &dyn Fn(u64) -> Edit| {
            place
                .filter(|_| self.kind == HostKind::Driver)
                .map(|(file, line)| Change::Source(file, edit(line)))
        };
        let word = |old, new| edit(self.place(), &move |_| Edit::ReplaceWord(old, new));
        let Some(culprit) = self.culprit() else {
            let evaluates = self.spot.passes_through(&["Evaluate", "APValue", "interp::"]);
            let interpreter = self.options(&["-fexperimental-new-constant-interpreter"], &[]);
            return [word("constexpr", ""), interpreter]
                .into_iter()
                .flatten()
                .filter(|_| evaluates)
                .collect();
        };
        let is_proved = self.proof().is_some();
        let grower = self.growth.as_ref().filter(|growth| !is_proved && !growth.is_of_the_backend);
        let culprit = format!("{culprit} {}", grower.map_or("", |growth| &growth.pass));
        let (start, is_optimized) = (&self.shapes[0], self.is_optimized());
        let is_of_loops = culprit.contains("Unroll") || culprit.contains("LoopVectorize");
        let mut all = vec![
            edit(self.place_of("pragma").filter(|_| is_of_loops), &Edit::Remove),
            edit(
                self.place_of("loop").filter(|_| culprit.contains("Unroll") && start.figure("pragma") == 0),
                &|line| Edit::Precede(line, "#pragma clang loop unroll(disable)"),
            ),
            word("consteval", "constexpr").filter(|_| start.figure("type") > 256),
            word("always_inline", "")
                .filter(|_| culprit.contains("Inliner") && start.figure("always-inline") > 0),
        ];
        let governing = OPTIONS
            .iter()
            .filter(|(word, ..)| culprit.contains(word) && (is_optimized || *word == "Sanitizer"));
        all.extend(governing.map(|(_, of_clang, of_rustc)| self.options(of_clang, of_rustc)));
        if self.remedy().is_none() {
            let function = self.place_of("function").filter(|_| is_optimized && !self.is_generated());
            all.push(edit(function.filter(|_| self.spot.symbol.is_some()), &|line| {
                Edit::Prefix(line, "__attribute__((optnone))")
            }));
            let is_sanitized = self.options.iter().any(|word| word.starts_with("-fsanitize="));
            all.push(self.options(&["-fno-sanitize=all"], &[]).filter(|_| is_sanitized));
            let has_grown =
                self.shapes.iter().any(|shape| shape.figure("function") > start.figure("function"));
            all.push(self.options(&["-fno-inline"], &[]).filter(|_| is_optimized && has_grown));
            all.push(self.options(&["-O2"], &["-Copt-level=2"]).filter(|_| self.is_optimized()));
            all.push(self.options(&["-O1"], &["-Copt-level=1"]));
            all.push(self.options(&["-O0"], &["-Copt-level=0"]));
        }
        all.into_iter().flatten().collect()
    }
}

impl Edit {
    /// `None` where there is nothing to change.
    pub fn apply(&self, text: &str) -> Option<String> {
        let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        let index = |line: u64| (line as usize).checked_sub(1);
        match *self {
            Self::Remove(line) => {
                // A loop starts at its pragma, or just after.
                let near = lines.iter_mut().take(line as usize).rev().take(3);
                *{ near }.find(|line| line.trim_start().starts_with("#pragma"))? = "\n".to_owned();
            }
            Self::Precede(line, new) => lines.get_mut(index(line)?)?.insert_str(0, &format!("{new}\n")),
            Self::Prefix(line, words) => lines.get_mut(index(line)?)?.insert_str(0, &format!("{words} ")),
            Self::ReplaceWord(old, new) => {
                let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
                let pieces = text.split_inclusive(|c| !is_in_a_word(c));
                let replace = |piece: &str| match piece.strip_prefix(old) {
                    Some(rest) if !rest.starts_with(is_in_a_word) => format!("{new}{rest}"),
                    _ => piece.to_owned(),
                };
                lines = pieces.map(replace).collect();
            }
        }
        Some(lines.concat()).filter(|new| new != text)
    }
}

#[cfg(test)]
mod tests {
    use super::Edit;

    #[test]
    fn an_edit_changes_just_what_it_names() {
        let text = "consteval int my_consteval();\r\n  #pragma unroll\r\nfor (;;);";
        assert_eq!(Edit::Remove(3).apply(text).unwrap(), "consteval int my_consteval();\r\n\nfor (;;);");
        assert!(Edit::ReplaceWord("consteval", "x").apply(text).unwrap().starts_with("x int my_consteval()"));
        assert_eq!(
            [Edit::Remove(1), Edit::Prefix(9, "x"), Edit::ReplaceWord("const", "")].map(|it| it.apply(text)),
            [None, None, None]
        );
    }
}
