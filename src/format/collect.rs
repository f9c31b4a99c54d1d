//! The statistics that can be demanded, and the syntax of `PASSTAT_COLLECT`.

use serde::{Deserialize, Serialize};

use super::field::{Value, words};

words! {
    /// Something that the plugin can gather.
    Statistic {
        /// `Pass` and `Analysis` lines for the optimizer.
        "passes" => Passes,
        /// `Histogram` lines, and `#op.` keys on passes and hotspots.
        "opcodes" => Opcodes,
        /// `Function` and `Hotspot` lines, and each function's `Histogram`.
        "functions" => Functions,
        /// The back end's passes and times.
        "backend" => Backend,
        /// The file that shows where an unfinished compile is.
        "progress" => Progress,
        /// The `#size.`, `#saved.` and `#uncosted.` keys of histograms.
        "sizes" => Sizes,
        /// `Origin` and `Site` lines.
        "origins" => Origins,
        /// `Hoist` lines, and the counts of what lives at the top of a scope.
        "hoisting" => Hoisting,
        /// `Fingerprint` lines.
        "fingerprints" => Fingerprints,
        /// A `Span` line for every run of a pass or analysis.
        "timeline" => Timeline,
        /// A `.step` file for each compiler process, with clang's headers, templates and phases, or under
        /// `passtat run` rustc's phases and macros.
        "frontend" => Frontend,
        /// `Memory` lines.
        "memory" => Memory,
        /// A `.stacks` file for each compiler process.
        "stacks" => Stacks,
        /// `Position` and `Request` lines.
        "pipeline" => Pipeline,
        /// A recount after every pass, whatever it says that it preserved.
        "verify" => Verify,
        /// `Typed` lines.
        "types" => Types,
        /// Under `passtat run`, `Mnemonic` lines in each `.size` file.
        "machine" => Machine,
    }
}

/// A set of statistics. `Collect::default()` is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Statistic>", into = "Vec<Statistic>")]
pub struct Collect(u32);

impl Collect {
    /// Whether the set holds `statistic`.
    pub fn has(self, statistic: Statistic) -> bool {
        self.0 & Self::bit(statistic) != 0
    }

    /// The members, in the order of the documentation.
    pub fn iter(self) -> impl Iterator<Item = Statistic> {
        Statistic::ALL.iter().copied().filter(move |&statistic| self.has(statistic))
    }

    /// Reads a value of `PASSTAT_COLLECT`. Unknown words are left out of the set, and named in the
    /// message that comes with it.
    pub fn from_setting(setting: &str) -> (Self, Option<String>) {
        use Statistic::*;
        let mut named: Option<Self> = None;
        let mut adjustments = Vec::new();
        let mut unknown = Vec::new();
        for word in setting.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            let name = word.strip_prefix(['+', '-']).unwrap_or(word).to_ascii_lowercase();
            let bits = match (name.as_str(), Statistic::read(name.as_bytes())) {
                ("all", _) => Self::from(Statistic::ALL.to_vec()).0,
                ("none", _) => 0,
                (_, Some(statistic)) => Self::bit(statistic),
                (_, None) => {
                    unknown.push(format!("{word:?}"));
                    continue;
                }
            };
            match word.as_bytes()[0] {
                sign @ (b'+' | b'-') => adjustments.push((sign, bits)),
                _ => named.get_or_insert_default().0 |= bits,
            }
        }
        let mut set = named.unwrap_or_else(|| vec![Passes, Opcodes, Functions, Backend, Progress].into());
        for (sign, bits) in adjustments {
            set.0 = if sign == b'+' { set.0 | bits } else { set.0 & !bits };
        }
        let complaint = (!unknown.is_empty()).then(|| {
            let (setting, unknown) = (super::names::COLLECT, unknown.join(", "));
            format!("unknown {unknown} in {setting}: expected {}, all, none", Statistic::EXPECTED)
        });
        (set, complaint)
    }

    #[cfg(feature = "plugin")]
    pub(crate) fn remove(&mut self, statistic: Statistic) {
        self.0 &= !Self::bit(statistic);
    }

    fn bit(statistic: Statistic) -> u32 {
        1 << statistic as u32
    }
}

impl From<Vec<Statistic>> for Collect {
    fn from(statistics: Vec<Statistic>) -> Self {
        Self(statistics.into_iter().fold(0, |bits, statistic| bits | Self::bit(statistic)))
    }
}

impl From<Collect> for Vec<Statistic> {
    fn from(collect: Collect) -> Self {
        collect.iter().collect()
    }
}

impl Value<'_> for Collect {
    const EXPECTED: &'static str = "a list of statistics";

    fn write(&self, out: &mut Vec<u8>) {
        for (index, statistic) in self.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            statistic.write(out);
        }
    }

    /// Skips the statistics of later releases.
    fn read(bytes: &[u8]) -> Option<Self> {
        let known = bytes.split(|&byte| byte == b',').filter_map(Statistic::read);
        Some(known.collect::<Vec<_>>().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(setting: &str) -> String {
        let set = Collect::from_setting(setting).0;
        set.iter().map(Statistic::as_str).collect::<Vec<_>>().join(",")
    }

    #[test]
    fn plain_words_replace_the_default_and_signed_ones_adjust_it() {
        assert_eq!(words(""), "passes,opcodes,functions,backend,progress");
        assert_eq!(words(" Opcodes, passes,"), "passes,opcodes");
        assert_eq!(words("+timeline,-backend,-progress"), "passes,opcodes,functions,timeline");
        assert_eq!(words("-opcodes,passes,opcodes"), "passes");
        assert_eq!(words("none"), "");
        assert_eq!(words("all").split(',').count(), Statistic::ALL.len());
    }

    #[test]
    fn an_unknown_word_is_named_beside_the_valid_ones_and_changes_nothing() {
        let complaint = Collect::from_setting("passes,opcode").1.unwrap();
        assert!(complaint.contains("\"opcode\"") && complaint.contains("opcodes, functions"));
        assert_eq!(words("passes,opcode"), "passes");
        assert_eq!(words("typo"), words(""));
    }
}
