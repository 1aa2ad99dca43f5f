//! Lines and tables for people. Much of their text comes from hooks, so each piece is made safe before it is coloured.

use rehook_core::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Waiting,
    Bad,
}

pub struct Piece(String, Tone);

impl Tone {
    pub fn on(self, text: impl ToString) -> Piece {
        Piece(one_line(&text.to_string()), self)
    }

    fn code(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Heading => Some("1"),
            Self::Good => Some("32"),
            Self::Waiting => Some("33"),
            Self::Bad => Some("31"),
        }
    }
}

pub fn plain(text: impl ToString) -> Piece {
    Tone::Plain.on(text)
}

#[derive(Default)]
pub struct Page(Vec<Vec<Piece>>);

impl Page {
    pub fn line(&mut self, pieces: impl IntoIterator<Item = Piece>) {
        self.0.push(pieces.into_iter().collect());
    }

    pub fn heading(&mut self, text: impl ToString) {
        self.line([]);
        self.line([Tone::Heading.on(text)]);
    }

    pub fn table<const COLUMNS: usize>(&mut self, rows: Vec<[Piece; COLUMNS]>) {
        let width = |Piece(text, _): &Piece| text.chars().count();
        let widths: [usize; COLUMNS] =
            std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or_default());
        for row in rows {
            let padded = |(cell, widest): (Piece, usize)| {
                let gap = Piece(" ".repeat(widest - width(&cell) + 2), Tone::Plain);
                [cell, gap]
            };
            self.line(row.into_iter().zip(widths).flat_map(padded));
        }
    }

    pub fn text(&self, in_colour: bool) -> String {
        let piece = |Piece(text, tone): &Piece| match tone.code().filter(|_| in_colour && !text.is_empty()) {
            Some(code) => format!("\x1b[{code}m{text}\x1b[0m"),
            None => text.clone(),
        };
        self.0.iter().map(|line| format!("{}\n", line.iter().map(piece).collect::<String>().trim_end())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_with_or_without_colour_and_no_cell_brings_its_own() {
        let mut page = Page::default();
        page.table(vec![[Tone::Good.on("é"), plain("1")], [plain("long"), plain("")]]);
        assert_eq!(page.text(false), "é     1\nlong\n");
        assert_eq!(page.text(true), "\x1b[32mé\x1b[0m     1\nlong\n");
        page.line([plain("\x1b[2J\nhidden")]);
        assert!(!page.text(false).contains('\x1b') && page.text(false).lines().count() == 3);
    }
}
