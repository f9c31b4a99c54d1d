//! What stands out in a build that followed an edit: why it ran, and whether it was mostly linking.

use passtat::format::Role;

use super::finding::{Finding, Subject};
use super::remedies::{CompilerKind, Fact, select};
use crate::model::costs::{Sum, Time};
use crate::query::graph::jobs::{Graph, Job};
use crate::query::graph::reasons::{Reason, Reasons};
use crate::thresholds::HALF;
use crate::thresholds::findings::{LEAST_NS, MOST_OF_A_KIND, NAMED_REASON};

const FAST_LINKERS: [&str; 3] = ["lld", "mold", "wild"];

pub fn findings<'a>(graph: &'a Graph<'a>) -> Vec<Finding<Subject<'a>>> {
    let reasons = Reasons::of(graph);
    let Some(first) = reasons.changes().next() else { return Vec::new() };
    let named = reasons.changes().take_while(|(_, reach)| reach.cpu_ns >= NAMED_REASON.of(first.1.cpu_ns));
    let mut findings = Vec::new();
    for &(reason, reach) in named.take(MOST_OF_A_KIND) {
        let facts = if matches!(reason, Reason::Rewritten(_)) { &[Fact::Rewritten][..] } else { &[] };
        let subject = Subject::Reason { root: (reason, reach), project: &graph.root };
        findings.push(Finding::of(subject, Time::of_cpu(reach.cpu_ns)).remedied(facts, CompilerKind::Other));
    }
    findings.extend(linking(graph, &reasons.jobs));
    findings
}

/// With few processors people wait for all the work, and with many for the critical path.
fn linking<'a>(graph: &'a Graph<'a>, jobs: &[&'a Job<'a>]) -> Option<Finding<Subject<'a>>> {
    let (link_ns, all_ns): (Sum, Sum) =
        (jobs.iter().map(|job| job.link_ns).sum(), jobs.iter().map(|job| job.cpu_ns).sum());
    let mut path = graph.critical_path();
    path.retain(|leg| !leg.job.is_carried);
    let on_the_path_ns: Sum = path.iter().map(|leg| leg.job.link_ns.min(leg.time_ns)).sum();
    if link_ns < LEAST_NS
        || link_ns < HALF.of(all_ns)
            && on_the_path_ns < HALF.of(path.iter().map(|leg| leg.time_ns).sum()).max(1)
    {
        return None;
    }
    let links = Vec::from_iter(jobs.iter().filter(|job| job.link_ns > 0));
    let costliest = links.iter().max_by_key(|job| job.link_ns)?.step();
    let mut facts = vec![Fact::Linking];
    // Which linker rustc ran is not known.
    let is_slow =
        costliest.role == Some(Role::Link) && !FAST_LINKERS.iter().any(|name| costliest.tool.contains(name));
    if is_slow {
        facts.push(Fact::SlowLinker);
    }
    if links.len() > 1 {
        facts.push(Fact::ManyLinks);
    }
    let compiles =
        Vec::from_iter(jobs.iter().map(|job| job.step()).filter(|step| step.role == Some(Role::Compile)));
    let compiler = compiles.first().map_or(CompilerKind::Other, |step| CompilerKind::of_tool(&step.tool));
    let remedies = select(&facts, compiler, &Vec::from_iter(compiles.iter().map(|step| &*step.command)));
    let subject = Subject::Linking { links: links.len(), costliest, all_ns };
    Some(Finding { subject, cost: Time::of_cpu(link_ns), remedies, compiler })
}
