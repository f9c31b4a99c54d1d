//! Rewrites a C++ symbol into one that the demangler reads rightly. It knows only a few of C++20's constraints,
//! so they go. It takes a constructor template's first parameter for a return type, so that gets one.
//!
//! The rest of a symbol may refer back to a type that a constraint was first to name. So this follows the
//! whole grammar of the Itanium ABI, and spells each such substitution out.

use super::syntax::{MOST_DEPTH, MOST_NAME_BYTES};

/// `None` if the symbol can't be read.
pub fn simplified(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z").filter(|rest| rest.is_ascii())?;
    let mut reader = Reader { rest, substitutions: Vec::new(), depth: 0, copied_bytes: 0 };
    let encoding = reader.encoding()?;
    Some(format!("_Z{encoding}{}", reader.rest))
}

#[derive(Clone, Default)]
struct Part {
    /// Of a local name, the function that it is in: `Z…E`.
    function: String,
    text: String,
    /// Whether it needs `N…E` to stand alone.
    is_nested: bool,
    is_a_constructor_template: bool,
}

impl Part {
    fn simple(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    fn whole(&self) -> String {
        let [open, close] = if self.is_nested { ["N", "E"] } else { ["", ""] };
        format!("{}{open}{}{close}", self.function, self.text)
    }
}

/// Each method reads one production, and gives it back rewritten.
struct Reader<'a> {
    rest: &'a str,
    substitutions: Vec<Part>,
    depth: usize,
    copied_bytes: usize,
}

type Production<'a> = fn(&mut Reader<'a>) -> Option<String>;

impl<'a> Reader<'a> {
    fn at(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.rest.starts_with(start))
    }

    fn at_digit(&self) -> bool {
        self.rest.starts_with(|c: char| c.is_ascii_digit())
    }

    fn take(&mut self, length: usize) -> Option<String> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken.to_owned())
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> Option<String> {
        self.take(self.rest.len() - self.rest.trim_start_matches(wanted).len())
    }

    fn through(&mut self, end: char) -> Option<String> {
        self.take(self.rest.find(end)? + 1)
    }

    /// Any number of `item`, and then `end`.
    fn list(&mut self, item: Production<'a>, end: &str) -> Option<String> {
        let mut text = String::new();
        while !self.eat(end) {
            text += &item(self)?;
        }
        Some(text + end)
    }

    fn deeper<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= 2 * MOST_DEPTH { read(self) } else { None };
        self.depth -= 1;
        result
    }

    /// Bounds the memory that a symbol can ask for.
    fn count(&mut self, part: &Part) -> Option<()> {
        self.copied_bytes += part.function.len() + part.text.len();
        (self.copied_bytes <= 64 * MOST_NAME_BYTES && part.text.len() <= MOST_NAME_BYTES).then_some(())
    }

    fn remember(&mut self, part: &Part) -> Option<()> {
        self.count(part).map(|()| self.substitutions.push(part.clone()))
    }

    fn substitution(&mut self) -> Option<Part> {
        if self.rest.as_bytes().get(1)?.is_ascii_lowercase() {
            return self.take(2).map(Part::simple);
        }
        let index = match self.through('_')?[1..].trim_end_matches('_') {
            "" => 0,
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
        };
        let part = self.substitutions.get(index)?.clone();
        self.count(&part).map(|()| part)
    }

    fn encoding(&mut self) -> Option<String> {
        if self.at(&["TV", "TT", "TI", "TS"]) {
            return Some(self.take(2)? + &self.type_()?);
        }
        let special = match () {
            () if self.at(&["GV", "TH", "TW"]) => self.take(2)?,
            () if self.at(&["Th"]) => self.through('_')?,
            () if self.at(&["Tv"]) => self.through('_')? + &self.through('_')?,
            () => String::new(),
        };
        let name = self.name()?;
        let mut text = special + &name.whole() + if name.is_a_constructor_template { "v" } else { "" };
        while !self.rest.is_empty() && !self.at(&["E", ".", "Q"]) {
            text += &self.type_()?;
        }
        self.skip_requires_clause().map(|()| text)
    }

    fn skip_requires_clause(&mut self) -> Option<()> {
        if self.eat("Q") { self.expression().map(drop) } else { Some(()) }
    }

    fn name(&mut self) -> Option<Part> {
        self.deeper(|this| {
            if this.eat("N") {
                return this.nested_name();
            }
            if this.eat("Z") {
                return this.local_name();
            }
            let is_known = this.at(&["S"]) && !this.at(&["St"]);
            let mut name = if is_known {
                this.substitution()?
            } else {
                Part::simple(if this.eat("St") { "St" } else { "" }.to_owned() + &this.unqualified_name()?)
            };
            if this.at(&["I"]) {
                if !is_known {
                    this.remember(&name)?;
                }
                name.text += &this.arguments()?;
            }
            Some(name)
        })
    }

    fn nested_name(&mut self) -> Option<Part> {
        let qualifiers = self.take_while(|c| "rVKROH".contains(c))?;
        let mut name = Part::default();
        while !self.eat("E") {
            if self.at(&["S"]) {
                name = self.substitution()?;
                continue;
            }
            if self.eat("M") {
                name.text += "M";
                continue;
            }
            name.is_a_constructor_template =
                self.at(&["C1I", "C2I"]) || name.is_a_constructor_template && self.at(&["I"]);
            name.is_nested |= !self.at(&["I"]) && !name.text.is_empty();
            name.text += &match () {
                () if self.at(&["I"]) => self.arguments()?,
                () if self.at(&["T"]) => self.parameter()?,
                () if self.at(&["Dt", "DT"]) => self.take(2)? + &self.list(Self::expression, "E")?,
                () => self.unqualified_name()?,
            };
            if !self.at(&["E"]) {
                self.remember(&name)?;
            }
        }
        Some(Part { text: qualifiers + &name.text, is_nested: true, ..name })
    }

    fn local_name(&mut self) -> Option<Part> {
        let mut function = format!("Z{}{}", self.encoding()?, self.take(1)?);
        if self.at(&["d_"]) || self.at(&["d"]) && self.rest[1..].starts_with(|c: char| c.is_ascii_digit()) {
            function += &self.through('_')?;
        }
        let name = self.name()?;
        // Which of the function's namesakes it is goes unsaid in a demangled name.
        if self.eat("__") {
            self.through('_')?;
        } else if self.at(&["_"]) && self.rest[1..].starts_with(|c: char| c.is_ascii_digit()) {
            self.take(2)?;
        }
        Some(Part { function: if name.function.is_empty() { function } else { name.function }, ..name })
    }

    fn source_name(&mut self) -> Option<String> {
        let digits = self.take_while(|c| c.is_ascii_digit())?;
        let text = self.take(digits.parse().ok()?)?;
        Some(digits + &text)
    }

    fn unqualified_name(&mut self) -> Option<String> {
        // A constrained friend, and internal linkage.
        self.eat("F");
        self.eat("L");
        let mut text = match () {
            () if self.at_digit() => self.source_name()?,
            () if self.at(&["Ut"]) => self.through('_')?,
            () if self.eat("Ul") => {
                self.skip_declarations()?;
                self.skip_requires_clause()?;
                let mut text = "Ul".to_owned();
                while !self.at(&["E", "Q"]) {
                    text += &self.type_()?;
                }
                self.skip_requires_clause()?;
                text + &self.through('_')?
            }
            () if self.at(&["CI"]) => self.take(3)? + &self.type_()?,
            () if self.at(&["cv"]) => self.take(2)? + &self.type_()?,
            () if self.at(&["li"]) => self.take(2)? + &self.source_name()?,
            () => self.take(2)?,
        };
        while self.at(&["B"]) {
            text += &(self.take(1)? + &self.source_name()?);
        }
        Some(text)
    }

    /// Those of template parameters, which is where a concept stands in for `typename`.
    fn skip_declarations(&mut self) -> Option<()> {
        while self.at(&["Ty", "Tk", "Tn", "Tt", "Tp"]) {
            match self.take(2)?.as_str() {
                "Tk" => drop(self.name()?),
                "Tn" => drop(self.type_()?),
                "Tt" => {
                    self.deeper(Self::skip_declarations)?;
                    self.skip_requires_clause()?;
                    self.take(1)?;
                }
                _ => {}
            }
        }
        Some(())
    }

    /// The demangler knows of no levels, which only constraints and lambdas have.
    fn parameter(&mut self) -> Option<String> {
        let text = self.through('_')?;
        if text.starts_with("TL") { Some(format!("T{}", self.through('_')?)) } else { Some(text) }
    }

    /// Nothing, if none follow.
    fn arguments(&mut self) -> Option<String> {
        if !self.eat("I") {
            return Some(String::new());
        }
        let mut text = "I".to_owned();
        while !self.at(&["E", "Q"]) {
            text += &self.argument()?;
        }
        self.skip_requires_clause()?;
        Some(text + &self.take(1)?)
    }

    fn argument(&mut self) -> Option<String> {
        self.deeper(|this| {
            this.skip_declarations()?;
            match () {
                () if this.at(&["X"]) => Some(this.take(1)? + &this.list(Self::expression, "E")?),
                () if this.at(&["J"]) => Some(this.take(1)? + &this.list(Self::argument, "E")?),
                () if this.at(&["L"]) => this.expression(),
                () => this.type_(),
            }
        })
    }

    fn type_(&mut self) -> Option<String> {
        self.deeper(|this| {
            let part = match this.rest.as_bytes() {
                [b'r' | b'V' | b'K', ..] => {
                    let qualifiers = this.take_while(|c| "rVK".contains(c))?;
                    // A member function's qualifiers are part of its type.
                    let inner =
                        if this.at(&["F", "Do", "DO"]) { this.function_type()? } else { this.type_()? };
                    Part::simple(qualifiers + &inner)
                }
                [b'u', ..] => Part::simple(this.take(1)? + &this.source_name()? + &this.arguments()?),
                [b'a'..=b'z', ..] => return this.take(1),
                [b'P' | b'R' | b'O' | b'C' | b'G', ..] => Part::simple(this.take(1)? + &this.type_()?),
                [b'F', ..] | [b'D', b'o' | b'O', ..] => Part::simple(this.function_type()?),
                [b'M', ..] => Part::simple(this.take(1)? + &this.type_()? + &this.type_()?),
                [b'A', b'0'..=b'9' | b'_', ..] | [b'D', b'v', ..] => {
                    Part::simple(this.through('_')? + &this.type_()?)
                }
                [b'A', ..] => {
                    Part::simple(this.take(1)? + &this.list(Self::expression, "_")? + &this.type_()?)
                }
                [b'D', b'p', ..] => Part::simple(this.take(2)? + &this.type_()?),
                [b'D', b't' | b'T', ..] => Part::simple(this.take(2)? + &this.list(Self::expression, "E")?),
                [b'D', b'k' | b'K', ..] => {
                    let placeholder = if this.take(2)? == "Dk" { "Da" } else { "Dc" };
                    this.name().map(|_| Part::simple(placeholder.to_owned()))?
                }
                [b'D', b'F' | b'B' | b'U', ..] => return this.through('_'),
                [b'D', ..] => return this.take(2),
                [b'T', ..] => {
                    let mut part = Part::simple(this.parameter()?);
                    if this.at(&["I"]) {
                        this.remember(&part)?;
                        part.text += &this.arguments()?;
                    }
                    part
                }
                [b'S', second, ..] if *second != b't' => {
                    let mut part = this.substitution()?;
                    if !this.at(&["I"]) {
                        return Some(part.whole());
                    }
                    part.text += &this.arguments()?;
                    part
                }
                [b'N' | b'Z' | b'S' | b'0'..=b'9', ..] => this.name()?,
                _ => return None,
            };
            this.remember(&part).map(|()| part.whole())
        })
    }

    fn function_type(&mut self) -> Option<String> {
        let mut text = String::new();
        if self.at(&["DO"]) {
            text += &(self.take(2)? + &self.list(Self::expression, "E")?);
        }
        text += &self.through('F')?;
        while !self.at(&["E", "RE", "OE"]) {
            text += &self.type_()?;
        }
        Some(text + &self.through('E')?)
    }

    fn expression(&mut self) -> Option<String> {
        self.deeper(|this| match this.rest.as_bytes() {
            [b'L', b'_', b'Z', ..] => Some(this.take(3)? + &this.encoding()? + &this.take(1)?),
            [b'L', ..] => Some(this.take(1)? + &this.type_()? + &this.through('E')?),
            [b'T', ..] => Some(this.parameter()? + &this.arguments()?),
            [b'f', b'p', b'T', ..] => this.take(3),
            [b'f', b'p', ..] | [b'f', b'L', b'0'..=b'9', ..] => this.through('_'),
            [b'0'..=b'9', ..] | [b'o' | b'd', b'n', ..] => this.unresolved_name(),
            [b's', b'r', ..] => this.scoped_name(),
            [b'r', b'q' | b'Q', ..] => this.requires_expression(),
            [b'u', ..] => Some(this.take(1)? + &this.source_name()? + &this.list(Self::argument, "E")?),
            _ => this.operation(),
        })
    }

    fn operation(&mut self) -> Option<String> {
        let code = self.take(2)?;
        let operands = match code.as_str() {
            "tr" => String::new(),
            "st" | "at" | "ti" => self.type_()?,
            "dc" | "sc" | "cc" | "rc" => self.type_()? + &self.expression()?,
            "cl" | "il" => self.list(Self::expression, "E")?,
            "tl" => self.type_()? + &self.list(Self::expression, "E")?,
            "sP" => self.list(Self::argument, "E")?,
            "cv" => {
                let target = self.type_()?;
                target
                    + &if self.at(&["_"]) {
                        self.take(1)? + &self.list(Self::expression, "E")?
                    } else {
                        self.expression()?
                    }
            }
            "nw" | "na" => {
                let text = self.list(Self::expression, "_")? + &self.type_()?;
                text + &if self.at(&["pi"]) {
                    self.take(2)? + &self.list(Self::expression, "E")?
                } else {
                    self.take(1)?
                }
            }
            "pp" | "mm" => self.take_while(|c| c == '_')? + &self.expression()?,
            "fl" | "fr" => self.take(2)? + &self.expression()?,
            "fL" | "fR" => self.take(2)? + &self.expression()? + &self.expression()?,
            "ps" | "ng" | "ad" | "de" | "co" | "nt" | "sz" | "az" | "te" | "nx" | "sp" | "sZ" | "tw"
            | "dl" | "da" | "gs" | "aw" => self.expression()?,
            "qu" => self.expression()? + &self.expression()? + &self.expression()?,
            _ => self.expression()? + &self.expression()?,
        };
        Some(code + &operands)
    }

    fn unresolved_name(&mut self) -> Option<String> {
        let name = match () {
            () if self.at(&["on"]) => self.take(2)? + &self.unqualified_name()?,
            () if self.eat("dn") => {
                "dn".to_owned() + &if self.at_digit() { self.source_name()? } else { self.type_()? }
            }
            () => self.source_name()?,
        };
        Some(name + &self.arguments()?)
    }

    fn scoped_name(&mut self) -> Option<String> {
        let code = self.take(2)?;
        let scope = match () {
            () if self.at(&["N"]) => {
                self.take(1)? + &self.type_()? + &self.list(Self::unresolved_name, "E")?
            }
            () if self.at_digit() => self.list(Self::unresolved_name, "E")?,
            () => self.type_()?,
        };
        Some(code + &scope + &self.unresolved_name()?)
    }

    /// It was met, or there would be no symbol, so it comes back as `true`.
    fn requires_expression(&mut self) -> Option<String> {
        if self.take(2)? == "rQ" {
            self.list(Self::type_, "_")?;
        }
        while !self.eat("E") {
            match self.take(1)?.as_str() {
                "T" => drop(self.type_()?),
                "X" | "Q" => drop(self.expression()?),
                "R" => drop(self.name()?),
                "N" => {}
                _ => return None,
            }
        }
        Some("Lb1E".to_owned())
    }
}
