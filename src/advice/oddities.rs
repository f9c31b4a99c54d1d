//! What is odd about a function or a source, beside ordinary code.

use crate::model::shapes::{Feature, Shape};
use crate::thresholds::investigation::{
    LEAST_MONOTONOUS, MONOTONOUS_SHARE, MOST_ODDITIES, ORDINARY, ORDINARY_SOURCE, part,
};

pub struct Oddity {
    pub feature: Feature,
    /// Whether the front end left it so, and not a pass.
    pub is_from_the_start: bool,
}

/// Those of the source first, and among them the oddest. `later` is the function at later moments.
pub fn of(start: &Shape, later: &[&Shape]) -> Vec<Oddity> {
    let mut odd: Vec<(Oddity, u64)> = (ORDINARY.iter())
        .filter_map(|&(name, ordinary)| {
            let largest = later
                .iter()
                .chain([&start])
                .filter_map(|shape| shape.get(name))
                .max_by_key(|it| it.figure)?;
            let is_from_the_start = start.figure(name) > ordinary;
            let feature = start.get(name).filter(|_| is_from_the_start).unwrap_or(largest).clone();
            let oddness = feature.figure * 10 / ordinary;
            (feature.figure > ordinary).then_some((Oddity { feature, is_from_the_start }, oddness))
        })
        .collect();
    odd.sort_by_key(|(oddity, oddness)| (!oddity.is_from_the_start, std::cmp::Reverse(*oddness)));
    let mut odd: Vec<Oddity> = odd.into_iter().map(|(oddity, _)| oddity).take(MOST_ODDITIES).collect();
    let is_monotonous = |shape: &&&Shape| {
        shape.figure("opcode") >= LEAST_MONOTONOUS.max(part(shape.figure("function"), MONOTONOUS_SHARE))
    };
    let commonest = [start].iter().chain(later).find(is_monotonous).and_then(|shape| shape.get("opcode"));
    odd.extend(commonest.map(|feature| Oddity {
        feature: feature.clone(),
        is_from_the_start: start.figure("opcode") == feature.figure,
    }));
    odd
}

/// The oddest first.
pub fn of_the_source(shape: &Shape) -> Vec<&Feature> {
    let mut odd = Vec::new();
    for (name, ordinary) in ORDINARY_SOURCE {
        if let Some(feature) = shape.get(name).filter(|feature| feature.figure > ordinary) {
            odd.push((feature, feature.figure * 10 / ordinary));
        }
    }
    odd.sort_by_key(|(_, oddness)| std::cmp::Reverse(*oddness));
    odd.into_iter().map(|(feature, _)| feature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_source_brought_comes_before_what_a_pass_made() {
        let start = Shape::parse("type\t7000\t6\tstore\ta.cpp\nblock\t9\t6\t\ta.cpp\nloops\t3\t1\t\ta.cpp\n");
        let later = Shape::parse("block\t90000\t6\t\ta.cpp\n");
        let odd: Vec<_> =
            of(&start, &[&later]).into_iter().map(|it| (it.feature.name, it.is_from_the_start)).collect();
        assert_eq!(odd, [("type".into(), true), ("block".into(), false)]);
    }
}
