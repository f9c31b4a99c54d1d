//! Dominance and reach in a graph of numbered nodes.

const NONE: usize = usize::MAX;

/// Each node's successors.
pub struct Graph(pub Vec<Vec<usize>>);

pub struct Dominators {
    parents: Vec<usize>,
    /// Places in post-order, where a dominator comes after all that it dominates.
    places: Vec<usize>,
}

impl Graph {
    fn post_order(&self, root: usize) -> Vec<usize> {
        let mut is_seen = vec![false; self.0.len()];
        is_seen[root] = true;
        let (mut order, mut path) = (Vec::new(), vec![(root, self.0[root].iter())]);
        while let Some((node, successors)) = path.last_mut() {
            match successors.find(|&&next| !is_seen[next]) {
                Some(&next) => {
                    is_seen[next] = true;
                    path.push((next, self.0[next].iter()));
                }
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
        order
    }

    fn reversed(&self) -> Self {
        let mut predecessors = vec![Vec::new(); self.0.len()];
        for (node, successors) in self.0.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(node));
        }
        Self(predecessors)
    }

    /// Whether a path of one step or more leads from `from` to `to`.
    pub fn leads(&self, from: usize, to: usize) -> bool {
        self.post_order(from).into_iter().any(|node| self.0[node].contains(&to))
    }

    /// The iteration of Cooper, Harvey and Kennedy.
    pub fn dominators(&self, root: usize) -> Dominators {
        let (order, predecessors) = (self.post_order(root), self.reversed());
        let mut tree = Dominators { parents: vec![NONE; self.0.len()], places: vec![NONE; self.0.len()] };
        order.iter().enumerate().for_each(|(place, &node)| tree.places[node] = place);
        tree.parents[root] = root;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in order.iter().rev().skip(1) {
                let placed =
                    predecessors.0[node].iter().copied().filter(|&before| tree.parents[before] != NONE);
                let parent = placed.reduce(|a, b| tree.common(a, b)).unwrap_or(NONE);
                has_changed |= std::mem::replace(&mut tree.parents[node], parent) != parent;
            }
        }
        tree
    }

    /// With one more node, which every node with no successor leads to.
    pub fn post_dominators(&self) -> Dominators {
        let mut reversed = self.reversed();
        reversed.0.push((0..self.0.len()).filter(|&node| self.0[node].is_empty()).collect());
        reversed.dominators(self.0.len())
    }
}

impl Dominators {
    fn common(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if self.places[a] < self.places[b] { a = self.parents[a] } else { b = self.parents[b] }
        }
        a
    }

    /// False for a node that can't be reached.
    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.places[above] != NONE && self.places[below] != NONE && self.common(above, below) == above
    }

    pub fn parent(&self, node: usize) -> usize {
        self.parents[node]
    }
}
