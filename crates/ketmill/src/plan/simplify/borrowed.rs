//! Takes out a wire that a compiler has only borrowed, as for a gate with many controls.
//!
//! While the wires that a stretch of one wire's chain reads have no turn, the stretch is a 2x2 matrix for each of their
//! values. If those differ only in their phases, it is one turn, and a diagonal on the other wires.

use ketmill_kernel::{Pattern, deposit, subsets};
use num_complex::Complex64;
use smallvec::SmallVec;

use super::Item;
use crate::plan::gate::{IDENTITY, Matrix2, Wire, product, rounds_to_zero, unit};

/// The most items in a stretch, and the most other wires that it reads.
const REACH: usize = 64;
const MOST_READ: u32 = 5;

type Term = (Complex64, Pattern);

/// What is known of a wire, by places among the items.
#[derive(Clone, Default)]
struct Trail {
    /// Its turns and the phases that read it, as far back as a stretch may go.
    chain: Vec<usize>,
    /// All that has changed it.
    changes: Vec<usize>,
}

/// The end of a wire's chain from some place in it on.
#[derive(Clone, Copy)]
struct Stretch {
    wire: Wire,
    start: usize,
    /// The other wires, and the place of an item at which all have the values that the stretch reads.
    read: u64,
    pivot: usize,
}

/// Replaces such stretches, and returns the phases that must come before the items at some places, in order. It leaves turns
/// that have nothing between them.
pub fn remove(items: &mut [Item], wires: usize) -> Option<Vec<(usize, Term)>> {
    let (mut trails, mut terms, mut has_changed) = (vec![Trail::default(); wires], Vec::new(), false);
    for place in 0..items.len() {
        match &items[place] {
            Item::Turn { wire, .. } => {
                trails[wire.index()].chain.push(place);
                trails[wire.index()].changes.push(place);
            }
            Item::Other(gate) => Wire::all_in(gate.wires()).for_each(|wire| {
                trails[wire.index()].chain.clear();
                trails[wire.index()].changes.push(place);
            }),
            item => {
                let read = Wire::all_in(item.tested());
                read.clone().for_each(|wire| trails[wire.index()].chain.push(place));
                let found = read.flat_map(|wire| stretches(items, &trails, wire)).find_map(|stretch| {
                    Some((
                        stretch,
                        unravel(items, &trails[stretch.wire.index()].chain[stretch.start..], stretch)?,
                    ))
                });
                if let Some((stretch, (matrix, diagonal))) = found {
                    terms.extend(diagonal.into_iter().map(|term| (stretch.pivot, term)));
                    replace(items, &mut trails, stretch, matrix);
                    has_changed = true;
                }
            }
        }
    }
    terms.sort_by_key(|term| term.0);
    has_changed.then_some(terms)
}

/// Those with a turn in them that read each other wire twice at least and within one segment, the shortest first.
fn stretches(items: &[Item], trails: &[Trail], wire: Wire) -> SmallVec<[Stretch; 4]> {
    let chain = &trails[wire.index()].chain;
    let (mut found, mut openings) = (SmallVec::new(), SmallVec::<[(Wire, usize); 8]>::new());
    let (mut read, mut twice, mut pivot, mut turned, mut since_pivot) = (0u64, 0, 0, false, 0);
    for (start, &place) in chain.iter().enumerate().rev().take(REACH) {
        let others = items[place].tested() & !wire.mask();
        turned |= items[place].is_turn();
        let has_turned = |&(other, opening): &(Wire, usize)| others & other.mask() != 0 && place < opening;
        if (read | others).count_ones() > MOST_READ || openings.iter().any(has_turned) {
            break;
        }
        for other in Wire::all_in(others & !read) {
            let changes = &trails[other.index()].changes;
            openings.push((
                other,
                changes[..changes.partition_point(|&at| at < place)].last().map_or(0, |&at| at),
            ));
            (pivot, since_pivot) = (place, 0);
        }
        (twice, read, since_pivot) = (twice | read & others, read | others, since_pivot | others);
        // No wire's last read is before the pivot, so if none's first is after it, all are in their segments there.
        if turned && others != 0 && twice == read && since_pivot == read {
            found.push(Stretch { wire, start, read, pivot });
        }
    }
    found
}

/// The one matrix and the diagonal of a stretch, if it is no more than that and they are fewer items.
fn unravel(
    items: &[Item],
    places: &[usize],
    Stretch { wire, read, .. }: Stretch,
) -> Option<(Matrix2, Vec<Term>)> {
    let matrix_at = |values: u64| {
        places.iter().fold(IDENTITY, |m, &place| match &items[place] {
            Item::Turn { matrix, .. } => product(matrix, &m),
            item => {
                let [zero, one] = [values, values | wire.mask()].map(|values| item.factor_at(values));
                [m[0] * zero, m[1] * zero, m[2] * one, m[3] * one]
            }
        })
    };
    // Each item has a rounding error of its own.
    let (first, slack) = (matrix_at(0), (places.len() as f64).sqrt());
    let phase_at = |values: u64| {
        let matrix = matrix_at(values);
        let phase = unit(matrix[0] * first[0].conj() + matrix[1] * first[1].conj());
        (0..4).all(|i| rounds_to_zero((matrix[i] - phase * first[i]) / slack)).then_some(phase)
    };
    // All ones is the likeliest to differ.
    phase_at(read)?;
    let phases: Vec<Complex64> = subsets(read).map(phase_at).collect::<Option<_>>()?;

    let (mut best, mut fewest) = (None, places.iter().filter(|&&place| items[place].tested() != 0).count());
    for inverted in 0..phases.len() {
        let terms = terms_of(&phases, inverted, read, slack);
        let count = terms.iter().filter(|term| term.1.mask.count_ones() > 1).count();
        if count < fewest {
            (best, fewest) = (Some(terms), count);
        }
        if fewest <= 1 {
            break;
        }
    }
    Some((first, best?))
}

/// A diagonal as controlled phases, which test for zero the wires whose bits in its index are `inverted`.
fn terms_of(phases: &[Complex64], inverted: usize, wires: u64, slack: f64) -> Vec<Term> {
    let mut factors = SmallVec::<[(usize, Complex64); 8]>::new();
    for set in 0..phases.len() {
        let within = factors.iter().filter(|(subset, _)| subset & !set == 0);
        let factor = within.fold(phases[set ^ inverted], |rest, (_, factor)| rest * factor.conj());
        match [1.0, -1.0].map(|x| rounds_to_zero((factor - x) / slack)) {
            [true, _] => {}
            [_, is_sign] => factors.push((set, if is_sign { -Complex64::ONE } else { unit(factor) })),
        }
    }
    let spread = |bits: usize| deposit(bits as u64, wires);
    let term =
        |(set, factor): (usize, _)| (factor, Pattern { mask: spread(set), value: spread(set & !inverted) });
    factors.into_iter().map(term).collect()
}

fn replace(
    items: &mut [Item],
    trails: &mut [Trail],
    Stretch { wire, start, read, .. }: Stretch,
    matrix: Matrix2,
) {
    let places = trails[wire.index()].chain.split_off(start);
    for other in Wire::all_in(read) {
        // Its chain lacks the new phases, so no stretch may go back so far.
        let last = places.iter().rfind(|&&place| items[place].tested() & other.mask() != 0);
        trails[other.index()].chain.retain(|place| Some(place) > last);
    }
    let turn = places.iter().copied().find(|&place| items[place].is_turn()).expect("a stretch has a turn");
    places.into_iter().for_each(|place| items[place] = Item::Gone);
    items[turn] = Item::Turn { wire, matrix };
    trails[wire.index()].chain.push(turn);
}
