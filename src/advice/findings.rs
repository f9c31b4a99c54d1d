//! What stands out in a build, what it costs, and what may be done about it.

use super::finding::{Finding, Subject};
use super::{functions, passes, rebuild, steps};
use crate::query::rankings::Rankings;

/// The most important first, after the reasons for a rebuild. A function that was asked for is the only one, whether it stands out or not.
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
    all.extend(passes::outside(rankings));
    all.extend(steps::findings(rankings));
    all.sort_by_key(|finding| match finding.subject {
        // A step can hold up the build in its sleep.
        Subject::Alone(step) => -step.weight_ns(),
        Subject::Macro(row) => -row.cost.weight_ns(),
        _ => -finding.cost.cpu,
    });
    all.splice(..0, rankings.graph.iter().flat_map(rebuild::findings));
    all
}
