//! Which files can be reached only through which others.

/// Of nodes that are numbered in the order in which a depth-first search from node 0 found them.
pub struct Dominators {
    /// By node, the nearest other one that is on every path to it.
    pub immediate: Vec<usize>,
    /// By node, whether every path to it takes the edge by which it was found.
    pub has_one_way_in: Vec<bool>,
}

impl Dominators {
    /// `parents` has the node from which each was found, and `others` the remaining edges.
    pub fn of(parents: Vec<usize>, others: &[(usize, usize)]) -> Self {
        let mut tree = Self { has_one_way_in: vec![true; parents.len()], immediate: parents.clone() };
        let edges = Vec::from_iter(parents.into_iter().zip(0..).chain(others.iter().copied()));
        // Each node starts below its parent, and rises until it is below all that lead to it.
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for &(from, to) in &edges {
                let common = tree.common(from, tree.immediate[to]);
                has_moved |= std::mem::replace(&mut tree.immediate[to], common) != common;
            }
        }
        for &(from, to) in others {
            tree.has_one_way_in[to] &= tree.common(from, to) == to;
        }
        tree
    }

    /// The nearest node that is on every path to either.
    pub fn common(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            if one > other { one = self.immediate[one] } else { other = self.immediate[other] }
        }
        one
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NODES: usize = 9;

    /// The nodes in the order in which they are found, each with the edge that led to it.
    fn search(edges: &[(usize, usize)], node: usize, found: &mut Vec<(usize, usize)>) {
        for (edge, &(from, to)) in edges.iter().enumerate() {
            if from == node && found.iter().all(|it| it.0 != to) {
                found.push((to, edge));
                search(edges, to, found);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn an_edge_takes_with_it_the_nodes_that_it_dominates(edges in prop::collection::vec((0..NODES, 0..NODES), 0..24)) {
            let mut found = vec![(0, usize::MAX)];
            search(&edges, 0, &mut found);
            let number = |node| found.iter().position(|it| it.0 == node);
            let parents = found.iter().map(|it| edges.get(it.1).map_or(0, |edge| number(edge.0).unwrap()));
            let others = edges.iter().enumerate().filter(|(edge, _)| found.iter().all(|it| it.1 != *edge));
            let others = Vec::from_iter(others.filter_map(|(_, edge)| number(edge.0).zip(number(edge.1))));
            let tree = Dominators::of(parents.collect(), &others);
            for (node, &(_, edge)) in found.iter().enumerate().skip(1) {
                let (mut rest, mut left) = (edges.clone(), vec![(0, 0)]);
                rest.remove(edge);
                search(&rest, 0, &mut left);
                let below = (0..found.len()).filter(|&it| tree.has_one_way_in[node] && tree.common(it, node) == node);
                prop_assert_eq!(below.count(), found.len() - left.len());
            }
        }
    }
}
