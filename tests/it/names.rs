//! Names that can be read and told apart, with one spelling in every command.

use std::collections::BTreeSet;

use crate::support::{Place, assert_has};

fn names(place: &Place, command: &str, table: &str, key: &str) -> BTreeSet<String> {
    let json = place.json(&format!("passtat {command}"));
    json[table].as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

fn functions(place: &Place, flags: &str) -> BTreeSet<String> {
    names(place, &format!("report --by function {flags}"), "functions", "function")
}

#[test]
fn overloads_stay_apart_at_any_width() {
    let place = Place::new();
    let types = ["const std::string &", "std::string *", "std::vector<std::string> &", "std::vector<int> &"];
    let overloads = types.map(|of| format!("int parse_the_settings({of}) {{ return 1; }}")).join("\n");
    let scopes = "namespace a_rather_long_name_for_an_application::and_one_more_for_its_configuration_files";
    place.write("a.cpp", format!("#include <string>\n#include <vector>\n{scopes} {{ {overloads} }}"));
    place.run("passtat run -- clang++ -std=c++17 -O2 -c a.cpp");
    for (setting, width) in [("COLUMNS=80", 80), ("COLUMNS=100", 100), ("", 140)] {
        let text = place.run(&format!("{setting} passtat report --by function --sort size")).out;
        let rows: Vec<&str> = text.lines().filter(|line| line.contains("parse")).collect();
        let shown: BTreeSet<&str> = rows.iter().map(|row| row.rsplit("  ").next().unwrap()).collect();
        assert!(shown.len() == 4 && rows.iter().all(|row| row.chars().count() <= width), "{text}");
    }
    let long = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    for string in ["std::string", long] {
        let found = functions(&place, &format!("--function 'parse_the_settings({string}*)'"));
        assert!(
            found.len() == 1 && found.first().unwrap().ends_with("files::parse_the_settings(std::string*)")
        );
    }
}

#[test]
fn constrained_templates_fold_only_with_several_instances() {
    let place = Place::new();
    place.write(
        "a.cpp",
        "template <class T> concept Num = sizeof(T) > 1;
template <Num T> T thrice(T x) { return x * 3; }
template <class T> T once(T x) requires requires { x + 1; } { return x; }
long use(int a, long b) { return thrice(a) + thrice(b) + once(a); }",
    );
    place.run("passtat run -- clang++ -std=c++20 -c a.cpp");
    let expected = BTreeSet::from(["once<int>(int)", "thrice<>", "use(int, long)"].map(str::to_owned));
    assert_eq!(functions(&place, ""), expected);
    assert!(names(&place, "size --by symbol", "symbols", "name").is_superset(&expected));
}

#[test]
fn inlined_methods_keep_their_class_with_line_tables_alone() {
    let place = Place::new();
    place.write(
        "a.cpp",
        "#include <vector>
struct Shape { volatile int side; int area() { return side * side; } };
int f(Shape &shape, std::vector<int> &all) { return shape.area() + all.size(); }",
    );
    place.run("PASSTAT_COLLECT=+origins passtat run -- clang++ -O2 -gline-tables-only -c a.cpp");
    let text = place.run("passtat histogram --inlined").out;
    assert_has(&text, &["Shape::area()", "std::vector<int>::size() const", " <bits/stl_vector.h>:"]);
}

#[test]
fn rust_folds_instances_and_not_impls_or_closures() {
    let place = Place::new();
    place.write(
        "app.rs",
        "pub struct E(u16);
impl From<u8> for E { fn from(x: u8) -> E { E(x as u16) } }
impl From<u16> for E { fn from(x: u16) -> E { E(x) } }
pub struct W<T>(T);
impl W<u8> { pub fn get(&self) -> u8 { self.0 } }
impl W<u16> { pub fn get(&self) -> u16 { self.0 } }
impl<T> W<T> { fn wrap(x: T) -> Self { W(x) } }
trait Any { fn blanket(&self) {} }
impl<T> Any for T { fn blanket(&self) {} }
pub fn two(a: u32) -> u32 { (|x| x ^ a)(1) ^ (|x| x | a)(2) }
pub fn all() { W::wrap(1u8).blanket(); W::wrap(1u16); 1u8.blanket(); }",
    );
    for flag in ["", "-Csymbol-mangling-version=v0"] {
        place.run(&format!("passtat run -- rustc --crate-type lib {flag} app.rs"));
        for instances in ["", "--instances"] {
            let rows = functions(&place, instances);
            let count = |part| rows.iter().filter(|name| name.contains(part)).count();
            let generic = if instances.is_empty() { 1 } else { 2 };
            assert_eq!(
                ["From<u8>", "From<u16>", "::get", "closure", "::wrap", "::blanket"].map(count),
                [1, 1, 2, 2, generic, generic],
                "{rows:?}"
            );
            let symbols = names(&place, &format!("size --by symbol {instances}"), "symbols", "name");
            assert!(symbols.is_superset(&rows), "{symbols:?} lacks some of {rows:?}");
            for name in rows.iter().filter(|name| name.contains("blanket") || name.contains("closure")) {
                assert_eq!(functions(&place, &format!("--function '{name}'")).len(), 1, "{name}");
            }
        }
    }
}
