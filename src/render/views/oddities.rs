//! What is odd about a function or a source, in words. `at` writes a place.

use crate::advice::oddities::Oddity;
use crate::model::shapes::{Feature, Place};
use crate::model::symbols;
use crate::render::units::count;

pub fn of_the_function(
    Oddity { feature, is_from_the_start }: &Oddity,
    at: &dyn Fn(&Place) -> String,
) -> String {
    let (figure, detail) = (count(feature.figure), &feature.detail);
    let what = match feature.name.as_str() {
        "type" => format!("one {detail} of a value of {figure} bytes"),
        "integer" => format!("a {detail} of {figure} bits"),
        "block" if detail == "loops" => format!("one block of {figure} instructions that loops to itself"),
        "block" => format!("one block of {figure} instructions"),
        "depth" => format!("loops {figure} deep"),
        "switch" => format!("a switch of {figure} cases"),
        "edges" => format!("a block with {figure} edges"),
        "alloca" => format!("a local of {figure} bytes"),
        "allocas" => format!("{figure} locals"),
        "global" => format!("the global {} of {figure} bytes", symbols::demangled(detail)),
        "debug" => format!("{figure} records of debug information"),
        "opcode" => format!("{figure} {detail} instructions"),
        plural => format!("{figure} {plural}"),
    };
    let place = feature.place.as_ref().map_or(String::new(), |place| format!(" ({})", at(place)));
    format!("{what}{place}{}", if *is_from_the_start { "" } else { " after earlier passes" })
}

pub fn of_the_source(feature: &Feature, at: &dyn Fn(&Place) -> String) -> String {
    let (figure, detail) = (count(feature.figure), &feature.detail);
    let within = if detail.is_empty() { String::new() } else { format!(" in {detail}") };
    let what = match feature.name.as_str() {
        "tokens" => format!("one use of the macro {detail} that expands to {figure} tokens"),
        "instances" => format!("one use of {detail} that makes {figure} instances of all kinds"),
        "all-tokens" => format!("uses of the macro {detail} that expand to {figure} tokens in all"),
        "impls" => format!("{figure} impls of {detail}, each a candidate for the others"),
        "own-instances" => format!("{figure} instances of {detail}"),
        "values" => format!("an initializer of {figure} values{within}"),
        "overloads" => format!("{figure} overloads of {detail}, each a candidate for every call"),
        "specializations" => format!("{figure} specializations of {detail}"),
        "elements" => format!("an array of {figure} elements{within}"),
        "operators" => format!("one expression of {figure} operators{within}"),
        "labels" => format!("{figure} labels and cases{within}"),
        "cleanups" => format!("{figure} blocks that clean up after a panic or a drop{within}"),
        "arms" => format!("a match of {figure} arms{within}"),
        plural => format!("{figure} {plural}{within}"),
    };
    what + &feature.place.as_ref().map_or(String::new(), |place| format!(" ({})", at(place)))
}
