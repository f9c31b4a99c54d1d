//! The tables that rest on a build's edges, for `report`, its page and `export`.

use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::graph::jobs::Graph;
use crate::query::sizes::Sizes;
use crate::render::document::Table;
use crate::render::views::graph::{GraphView, Question};
use crate::toolchain::git::Commits;

/// No more than the questions need, since the logs are most of a recording.
pub fn detail(questions: &[Question]) -> Detail {
    let has_bytes = questions.contains(&Question::Dependency);
    Detail {
        savings: questions.contains(&Question::Include),
        histories: has_bytes,
        products: has_bytes,
        symbols: has_bytes,
        without_logs: !has_bytes,
        without_front_ends: true,
        ..Detail::default()
    }
}

pub fn tables(
    build: &Build,
    graph: &Graph,
    sizes: &Sizes,
    questions: &[Question],
    filter: &Filter,
    top: usize,
) -> Vec<Table> {
    let (view, mut commits) = (GraphView { build, graph, sizes, filter, top }, Commits::default());
    questions.iter().flat_map(|&question| view.tables(question, |path| commits.of(path))).collect()
}
