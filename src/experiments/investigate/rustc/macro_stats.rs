//! Reads the table that `-Zmacro-stats` prints.

pub struct Row {
    pub name: String,
    pub uses: u64,
    /// Of all that it expanded to.
    pub bytes: u64,
}

/// A long name has a line of its own, before that of its figures.
pub fn rows(lines: impl Iterator<Item = String>) -> Vec<Row> {
    let (mut rows, mut name) = (Vec::new(), String::new());
    for line in lines {
        let Some(mut rest) = line.strip_prefix("macro-stats ") else { continue };
        if !rest.starts_with(' ') {
            let first;
            (first, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            name = first.to_owned();
        }
        // Uses, lines, their mean and bytes.
        if let [Some(uses), Some(_), Some(_), Some(bytes)] = [(); 4].map(|()| take_number(&mut rest)) {
            rows.push(Row { name: name.clone(), uses, bytes });
        }
    }
    rows
}

/// Large figures run into each other, as in `1_116.4218_443_221`. So a number ends with its last group of three, or
/// with its one decimal.
fn take_number(text: &mut &str) -> Option<u64> {
    let whole = text.trim_start();
    let mut end = whole.find(|c: char| !c.is_ascii_digit()).unwrap_or(whole.len());
    while whole.get(end..)?.starts_with('_') {
        end += 4;
    }
    *text = whole.get(end + if whole[end..].starts_with('.') { 2 } else { 0 }..)?;
    whole[..end].replace('_', "").parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_that_touch_and_names_that_wrap_are_read() {
        let table = "macro-stats Macro Name     Uses      Lines  Avg Lines      Bytes  Avg Bytes\n\
                     macro-stats keymap!       3_002  3_351_290    1_116.4218_443_221   72_765.9\n\
                     macro-stats a_long_name!\n\
                     macro-stats                   2          2        1.0 90_000_00045_000_000.0";
        let rows = super::rows(table.lines().map(str::to_owned));
        let rows = Vec::from_iter(rows.iter().map(|row| (&*row.name, row.uses, row.bytes)));
        assert_eq!(rows, [("keymap!", 3_002, 218_443_221), ("a_long_name!", 2, 90_000_000)]);
    }
}
