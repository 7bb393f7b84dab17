// SPDX-License-Identifier: GPL-2.0
//! Counts words, with generics, closures and a trait.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{stdin, BufRead};

struct Ranking<T>(Vec<(T, usize)>);

impl<T: fmt::Display> fmt::Display for Ranking<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|(word, count)| writeln!(out, "{word} {count}"))
    }
}

#[inline(never)]
fn rank<T: Ord>(words: impl Iterator<Item = T>) -> Ranking<T> {
    let mut counts = BTreeMap::new();
    words.for_each(|word| *counts.entry(word).or_insert(0) += 1);
    let mut all: Vec<_> = counts.into_iter().collect();
    all.sort_by_key(|entry| entry.1);
    Ranking(all)
}

fn main() {
    let lines = stdin().lock().lines().map(|line| line.unwrap());
    print!("{}", rank(lines.map(|line| line.trim().to_lowercase())));
}
