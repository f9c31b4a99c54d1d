//! Packs steps into the lanes of a timeline.

use crate::model::steps::Step;

/// Steps that follow each other, the earliest first.
pub struct Lane<'a> {
    pub coordinates: bool,
    /// From 1, among the lanes of its kind.
    pub number: usize,
    pub steps: Vec<&'a Step>,
}

/// As few lanes as hold the steps. Those of make and its like come first.
pub fn packed(steps: &[Step]) -> Vec<Lane<'_>> {
    let mut steps = Vec::from_iter(steps);
    steps.sort_by_key(|step| (!step.coordinates, step.start, -step.time.wall));
    let mut lanes: Vec<Lane> = Vec::new();
    for step in steps {
        let is_alike = |lane: &Lane| lane.coordinates == step.coordinates;
        let is_free =
            |lane: &Lane| lane.steps.last().is_none_or(|last| last.start + last.time.wall <= step.start);
        match lanes.iter_mut().find(|lane| is_alike(lane) && is_free(lane)) {
            Some(lane) => lane.steps.push(step),
            None => {
                let number = lanes.iter().filter(|lane| is_alike(lane)).count() + 1;
                lanes.push(Lane { coordinates: step.coordinates, number, steps: vec![step] });
            }
        }
    }
    lanes
}
