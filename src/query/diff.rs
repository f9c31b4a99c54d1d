//! What changed between two builds, and whether that is allowed.

use anyhow::{Result, bail};
use passtat::format::{Role, Statistic};

use super::align::coverage::{Assumption, Coverage, Treatment};
use super::align::difference::Difference;
use super::align::timings::Timings;
use super::align::{Load, OldNew, Side, sameness};
use super::gate::logs::Gate;
use super::gate::{Each, Judgement, Question};
use super::machine::{self, Code, MachineQuery};
use super::metric::Metric;
use super::sizes::Sizes;
use crate::model::build::Build;
use crate::model::costs::{Sum, Time};
use crate::model::detail::Detail;
use crate::model::load::Roles;
use crate::model::read::lto;
use crate::model::read::recording::how_to_record;

/// What one build adds up to, after optimization.
#[derive(Clone, Copy)]
pub struct Totals {
    pub instructions: Sum,
    pub size: Sum,
    pub time: Time,
}

impl Totals {
    fn of(build: &Build) -> Self {
        let after = &build.code.total.after;
        Self { instructions: after.counts.total(), size: after.sizes.total(), time: build.total.in_passes() }
    }
}

pub struct Diff<'a> {
    pub question: Question<'a>,
    /// Once they are compared, with what is missing set aside or stood in for.
    pub builds: OldNew<Build>,
    /// Each with what the other side lacks.
    pub totals: OldNew<Totals>,
    /// A side that has steps and no IR, as from gcc or `cargo check`.
    pub without_ir: Option<Side>,
    pub gate: Gate,
    pub timings: Option<Timings>,
    pub difference: Option<Difference>,
    /// Where both sides have the same outputs, and all of those were disassembled.
    pub machine: Option<Vec<(String, OldNew<Code>)>>,
    coverage: Coverage,
    detail: Detail,
}

impl<'a> Diff<'a> {
    /// Aligns the builds. `compare_logs` then compares their IR.
    pub fn of(mut question: Question<'a>, load: Load) -> Result<Self> {
        let counts = question.shows_counts();
        let detail = Detail {
            histories: counts,
            opcodes: counts,
            opcodes_of_functions: counts,
            fingerprints: question.same_code,
            products: true,
            machine: counts,
            ..Detail::default()
        };
        let mut without_ir = None;
        let builds = OldNew::try_from_fn(|side| {
            let build = load(side, question.filter, detail)?;
            if !has_ir(&build, side, &question)? {
                without_ir.get_or_insert(side);
            }
            Ok(build)
        })?;
        // A unity build has the other's sources inside its own, so those are not missing. A check needs to be told so.
        if !question.is_a_check()
            && Side::BOTH.into_iter().any(|side| unifies(&builds[side], &builds[side.other()]))
        {
            question.assumption.get_or_insert(Assumption::Removed);
        }
        let coverage = Coverage::of(builds.each(), question.assumption);
        let gate = Gate::new(&coverage, builds.each(), &question);
        let may_have_skipped = without_ir.is_none()
            && !gate.lacks.new.is_empty()
            && question.assumption != Some(Assumption::Removed);
        // Steps are not divided by function.
        let has_times = question.filter.function.is_none() || without_ir.is_some();
        let timings = if has_times { Timings::of(builds.each(), may_have_skipped) } else { None };
        let totals = builds.each().map(Totals::of);
        let machine = machine_instructions(builds.each());
        Ok(Self {
            question,
            builds,
            totals,
            without_ir,
            gate,
            timings,
            difference: None,
            machine,
            coverage,
            detail,
        })
    }

    pub fn all_have(&self, statistic: Statistic) -> bool {
        self.builds.iter().all(|build| build.recording.lacking(statistic) == 0)
    }

    /// An error if the filter matches nothing. What only one side lacks is a change, and no mistake.
    pub fn check_filter(&self) -> Result<()> {
        self.builds.old.check_filter().or_else(|_| self.builds.new.check_filter())
    }

    /// Adds the checks on the IR to `judgement`.
    pub fn compare_logs(mut self, judgement: &mut Judgement<'a>) -> Result<Self> {
        let question = self.question;
        if question.shows_counts() {
            self.require_counts()?;
        }
        let matters = |it: &Treatment| question.same_code || it.is_set_aside || it.stands_for.is_some();
        if self.coverage.treatments.iter().any(|side| side.values().any(matters)) {
            self.builds = recount(self.builds.map(Build::outline), &self.coverage, self.detail)?;
            if question.assumption.is_some() {
                self.totals = self.builds.each().map(Totals::of);
            }
        }
        if question.same_code {
            let sameness = match sameness::compare(self.builds.each(), &self.coverage.units) {
                Err(_) if question.assumption.is_none() && !self.gate.lacks.new.is_empty() => {
                    bail!("too little is on both sides to compare the code: the warnings say what is missing")
                }
                sameness => sameness?,
            };
            let outcome = self.gate.of_sameness(&sameness);
            judgement.of_code = Some((sameness, outcome));
            (self.builds.old.fingerprints, self.builds.new.fingerprints) = Default::default();
        }
        if question.shows_counts() {
            let difference = Difference::of(self.builds.each(), &self.coverage.units);
            for rule in question.rules.iter().filter(|rule| rule.metric.is_of_the_ir()) {
                // Even where there is no file or function to hold it to.
                judgement.of_budgets = judgement.of_budgets.max(Some(self.gate.outcome(false, false)));
                judgement.add(self.gate.verdicts(rule, question.each, &difference));
            }
            self.difference = Some(difference);
        }
        Ok(self)
    }

    fn require_counts(&self) -> Result<()> {
        let question = &self.question;
        let needed = [
            (Statistic::Opcodes, true),
            (
                Statistic::Functions,
                question.filter.function.is_some() || question.each == Some(Each::Function),
            ),
            (Statistic::Sizes, question.judges(Metric::Size)),
        ];
        for (statistic, is_needed) in needed {
            if is_needed && !self.all_have(statistic) {
                bail!("not all logs have {}: {}", statistic.as_str(), how_to_record(statistic));
            }
        }
        // A budget on a resource may be narrowed to a table or a product, which no log has.
        if question.is_a_check() && !question.checks_logs() { Ok(()) } else { self.check_filter() }
    }
}

fn machine_instructions(builds: OldNew<&Build>) -> Option<Vec<(String, OldNew<Code>)>> {
    let OldNew { old, new } = builds.map(|build| &build.products);
    let is_whole = !old.all.is_empty() && old.not_disassembled() + new.not_disassembled() == 0;
    let of =
        |build: &Build| MachineQuery { sizes: &Sizes::of(build, &build.filter), opcode: None }.mnemonics();
    (is_whole && old.has_the_outputs_of(new)).then(|| machine::paired(builds.map(of)))
}

/// False for a build that has steps and no IR, and an error for one that has nothing.
fn has_ir(build: &Build, side: Side, question: &Question) -> Result<bool> {
    let recording = &build.recording;
    let has_products = question.judges(Metric::Bytes) && !build.products.all.is_empty();
    let has_compiled = !build.compiled.is_empty()
        || build.steps.iter().any(|step| step.role == Some(Role::Compile) && !step.is_cached);
    // A new build that was up to date has only its run, and steps such as make's.
    let may_be_up_to_date = side == Side::New && !recording.runs.is_empty();
    if !may_be_up_to_date && !has_products {
        recording.require_something()?;
    }
    let has_something = recording.steps > 0 || side == Side::Old && has_products;
    Ok(recording.modules > recording.uncounted || !has_something || may_be_up_to_date && !has_compiled)
}

/// Whether one build included a source that only the other compiled.
fn unifies(build: &Build, other: &Build) -> bool {
    let sources = build.front_ends.headers.own();
    sources.iter().any(|source| other.compiled.contains(&**source) && !build.compiled.contains(&**source))
}

fn recount(builds: OldNew<Build>, coverage: &Coverage, detail: Detail) -> Result<OldNew<Build>> {
    let treated = |side: Side, id, role: &lto::Role| {
        let mut role = role.clone();
        if let Some(treatment) = coverage.treatments[side].get(&id) {
            (role.speaks_for, role.variant) =
                (treatment.speaks_for.unwrap_or(role.speaks_for), treatment.variant);
        }
        role
    };
    let of_old: Roles = &|id, role| {
        let is_set_aside = coverage.treatments.old.get(&id).is_some_and(|treatment| treatment.is_set_aside);
        (!is_set_aside).then(|| treated(Side::Old, id, role))
    };
    let of_new: Roles = &|id, role| Some(treated(Side::New, id, role));
    let stand_ins: Roles = &|id, role| {
        let unit = coverage.treatments.old.get(&id)?.stands_for.clone()?;
        Some(lto::Role { unit, ..treated(Side::Old, id, role) })
    };
    let old = builds.old.recounted(of_old, None, detail)?;
    let has_stand_ins = coverage.treatments.old.values().any(|treatment| treatment.stands_for.is_some());
    let new = builds.new.recounted(of_new, has_stand_ins.then_some((&old.recording, stand_ins)), detail)?;
    Ok(OldNew { old, new })
}
