//! Figures as people read them.

use crate::model::costs::Sum;

/// The factor from one unit to the next, and their names.
type Scale = (f64, [&'static str; 4]);
pub const OF_TIME: Scale = (1000.0, ["ns", "µs", "ms", "s"]);
pub const OF_BYTES: Scale = (1024.0, ["B", "KiB", "MiB", "GiB"]);

pub fn count(figure: impl Into<Sum>) -> String {
    let figure = figure.into();
    let digits = figure.unsigned_abs().to_string();
    let mut shown = String::from(if figure < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            shown.push(',');
        }
        shown.push(digit);
    }
    shown
}

pub fn signed(figure: Sum) -> String {
    format!("{}{}", if figure > 0 { "+" } else { "" }, count(figure))
}

/// "1 file", "2 files".
pub fn counted(figure: impl TryInto<Sum>, noun: &str) -> String {
    let figure = figure.try_into().unwrap_or(Sum::MAX);
    let ending = match figure {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(figure))
}

/// Three significant digits, or all whole ones.
pub fn number(figure: f64) -> String {
    match figure.abs() {
        size if size >= 99.95 || size == 0.0 => count(figure.round() as Sum),
        size if size >= 9.995 => format!("{figure:.1}"),
        _ => format!("{figure:.2}"),
    }
}

fn scaled(figure: f64, (step, units): Scale) -> String {
    let (mut figure, mut unit) = (figure, 0);
    while figure.abs() >= 999.5 && unit + 1 < units.len() {
        (figure, unit) = (figure / step, unit + 1);
    }
    format!("{} {}", number(figure), units[unit])
}

pub fn fine_time(nanoseconds: f64) -> String {
    scaled(nanoseconds, OF_TIME)
}

pub fn time(nanoseconds: impl Into<Sum>) -> String {
    fine_time(nanoseconds.into() as f64)
}

pub fn bytes(bytes: f64) -> String {
    scaled(bytes, OF_BYTES)
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// "12.5%", or "0.0%" of nothing.
pub fn percent_of(part: Sum, whole: Sum) -> String {
    percent(crate::query::share(part, whole).unwrap_or(0.0))
}

/// "load -22, store -15, …": the first few of some changes.
pub fn changes(ranked: &[(String, Sum)], most: usize) -> String {
    let shown: Vec<_> =
        ranked.iter().take(most).map(|(name, change)| format!("{name} {}", signed(*change))).collect();
    shown.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!(
            [0, 999, 999_600, 9_996_000, 1_234_000_000_000i64].map(time),
            ["0 ns", "999 ns", "1.00 ms", "10.0 ms", "1,234 s"]
        );
        assert_eq!([-1_234_567, 0, 999].map(signed), ["-1,234,567", "0", "+999"]);
        assert_eq!(
            [counted(1, "pass"), counted(2, "pass"), counted(0, "file")],
            ["1 pass", "2 passes", "0 files"]
        );
    }
}
