//! Tells someone who was sent a page what it is of.

use crate::model::build::Build;
use crate::model::filter::Filter;
use crate::render::document::Document;
use crate::render::units::counted;

/// For a result of one build.
pub fn add(build: &Build, filter: &Filter, document: &mut Document) {
    (document.source, document.narrowing) = (Some(source(build)), narrowing(filter));
}

fn source(Build { recording, hosts, .. }: &Build) -> String {
    let list = |words: Vec<String>| words.join(", ");
    let places = match &recording.paths[..] {
        [_, _, _, _, ..] => counted(recording.paths.len(), "place"),
        few => list(few.iter().map(|place| place.display().to_string()).collect()),
    };
    let mut text = format!(
        "Recorded in {places}: {} and {}",
        counted(recording.modules, "log"),
        counted(recording.steps, "step")
    );
    if !hosts.is_empty() {
        let hosts = list(hosts.iter().map(|(host, llvm)| format!("{host} (LLVM {llvm})")).collect());
        let statistics = list(recording.statistics().map(|it| it.as_str().to_owned()).collect());
        text += &format!(", from {hosts}, with {statistics}");
    }
    text + "."
}

pub fn narrowing(filter: &Filter) -> Option<String> {
    let options = [("--pass", &filter.pass), ("--function", &filter.function), ("--file", &filter.file)];
    let options = options.iter().filter_map(|(option, value)| Some(format!("{option} {}", value.as_ref()?)));
    let options = Vec::from_iter(options).join(" ");
    (!options.is_empty()).then(|| format!("This counts only what {options} lets through."))
}
