//! Looks for some bytes in a stream that arrives in pieces.

use memchr::memmem::Finder;

pub struct Search {
    finder: Finder<'static>,
    /// The end of the stream so far, in which a match may have begun.
    tail: Vec<u8>,
    found: bool,
}

impl Search {
    pub fn new(needle: &'static [u8]) -> Self {
        Self { finder: Finder::new(needle), tail: Vec::new(), found: false }
    }

    pub fn feed(&mut self, piece: &[u8]) {
        if self.found {
            return;
        }
        let overlap = self.finder.needle().len();
        let edge = piece.len().min(overlap);
        self.tail.extend(&piece[..edge]);
        self.found = self.finder.find(&self.tail).or_else(|| self.finder.find(piece)).is_some();
        self.tail.extend(&piece[edge.max(piece.len() - edge)..]);
        self.tail.drain(..self.tail.len().saturating_sub(overlap));
    }

    pub fn found(&self) -> bool {
        self.found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_pieces_makes_no_difference() {
        for (stream, expected) in [("..nee..needle.......", true), ("...nee........dle..needl", false)] {
            for size in 1..=stream.len() {
                let mut search = Search::new(b"needle");
                stream.as_bytes().chunks(size).for_each(|piece| search.feed(piece));
                assert_eq!(search.found(), expected, "{stream} in pieces of {size}");
            }
        }
    }
}
