//! The target of a build system that a step belongs to, by the name of what it wrote.

use passtat::format::Step;

use crate::model::units::Unit;

pub(super) fn target_of(step: &Step, unit: Option<&Unit>, output: Option<&str>) -> String {
    match (unit, output) {
        (Some(Unit::Crate(tested)), _) if step.crate_type == Some("test".into()) => tested.with_kind("test"),
        (Some(unit @ Unit::Crate(_)), _) => unit.name().to_owned(),
        (_, Some(output)) => of_output(output),
        _ => format!("({})", step.tool),
    }
}

fn of_output(output: &str) -> String {
    let parts: Vec<&str> = output.split('/').collect();
    let of_directory = parts.windows(3).rev().find_map(|window| match *window {
        // CMake, Bazel and Meson.
        ["CMakeFiles", directory, _] => directory.strip_suffix(".dir"),
        ["_objs", directory, _] => Some(directory),
        [_, directory, _] => directory.strip_suffix(".p").map(of_product),
        _ => None,
    });
    match (of_directory, &parts[..]) {
        (Some(target), _) => target.to_owned(),
        (None, [.., directory, name])
            if [".o", ".obj", ".lo"].iter().any(|ending| name.ends_with(ending)) =>
        {
            // Automake puts the target before the name of an object that has its own flags.
            let library =
                name.strip_prefix("lib").and_then(|name| name.split_once("_la-").or(name.split_once("_a-")));
            library.map_or(format!("(objects in {directory}/)"), |(target, _)| target.to_owned())
        }
        (None, [.., name]) => of_product(name).to_owned(),
        (None, []) => String::new(),
    }
}

/// `libz.so.1` is made by the target `z`.
fn of_product(name: &str) -> &str {
    let library = name
        .strip_suffix(".a")
        .or(name.strip_suffix(".so"))
        .or(name.split_once(".so.").map(|(name, _)| name));
    library.map_or(name, |library| library.strip_prefix("lib").unwrap_or(library))
}

#[cfg(test)]
mod tests {
    #[test]
    fn objects_and_what_is_linked_of_them_have_one_target() {
        for (output, target) in [
            ("/b/sub/CMakeFiles/z.dir/src/a.c.o", "z"),
            ("/b/libz.so.1.3.p/a.c.o", "z"),
            ("/b/bin/_objs/z/a.o", "z"),
            ("/b/.libs/libz_la-a.o", "z"),
            ("/b/libz.a", "z"),
            ("/b/libz.so.1.3", "z"),
            ("/b/library", "library"),
            ("/b/obj/a.o", "(objects in obj/)"),
        ] {
            assert_eq!(super::of_output(output), target, "{output}");
        }
    }
}
