//! What stands out in a build, and in which order it is worth a look.

use super::finding::{Finding, Subject};
use super::remedies::Fact;
use super::settings::{self, Edit, Goal};
use super::{functions, passes, rebuild, steps};
use crate::model::build::Build;
use crate::model::costs::Time;
use crate::query::rankings::Rankings;
use crate::thresholds::findings::{LEAST_FOR_A_SETTING_NS, WORTH_A_SETTING};

/// What would save the most comes first, and then the costliest of the rest. A function that was asked for is the only one, whether it stands out or not.
pub fn findings<'a>(rankings: &'a Rankings, function: Option<&str>) -> Vec<Finding<Subject<'a>>> {
    let mut findings = functions::findings(rankings, function);
    if function.is_some() {
        return findings.all;
    }
    if findings.all.is_empty() && !findings.is_slowest_refuted {
        findings.all.extend(passes::slow_everywhere(rankings, findings.instructions));
    }
    let mut all = findings.all;
    all.extend(passes::undivided(rankings.build));
    all.extend(steps::findings(rankings));
    let outside = passes::outside(rankings).and_then(|outside| without_repeats(outside, &all));
    all.extend(outside);
    let reasons = Vec::from_iter(rankings.graph.iter().flat_map(rebuild::findings));
    // The estimates are for all of a clean build.
    if reasons.is_empty() && !rankings.build.filter.is_narrowed() {
        all.extend(best_setting(rankings.build));
    }
    all.extend(reasons);
    all.sort_by_key(|finding| (-finding.saving_ns().unwrap_or(0), -finding.weight_ns()));
    all
}

/// Where other findings divide the same time, it is kept only for the compile that it points to.
fn without_repeats<'a>(
    mut outside: Finding<Subject<'a>>,
    others: &[Finding<Subject>],
) -> Option<Finding<Subject<'a>>> {
    let Subject::Outside { file, .. } = outside.subject else { return Some(outside) };
    for other in others {
        match other.subject {
            Subject::Headers { .. } | Subject::Templates { .. } | Subject::Declaration(_) => {
                _ = outside.compile()?
            }
            Subject::Alone(step) if step.unit.as_ref() == Some(file.unit) && !other.remedies.is_empty() => {
                outside
                    .remedies
                    .retain(|remedy| !remedy.applies(&[Fact::SlowStep, Fact::Own, Fact::Foreign]));
            }
            _ => {}
        }
    }
    Some(outside)
}

/// Of those that a patch may hold. Headers and templates have findings of their own.
fn best_setting<'a>(build: &Build) -> Option<Finding<Subject<'a>>> {
    let whole_ns = Goal::Time.figure(build);
    let least_ns = LEAST_FOR_A_SETTING_NS.max(WORTH_A_SETTING.of(whole_ns));
    let is_founded = |edit: &Edit| {
        matches!(edit, Edit::Profile(..)) || *edit == Edit::Unity && build.front_ends.compiles > 0
    };
    let mut all = settings::settings(build, Goal::Time, []).into_iter();
    let best = all.find(|it| it.is_safe && is_founded(&it.edit) && it.estimate >= least_ns)?;
    let cost = Time::of_cpu(best.estimate);
    Some(Finding::of(Subject::Setting(best), cost))
}
