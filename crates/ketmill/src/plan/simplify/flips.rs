//! Makes flips of the signs in a segment, by moving a Hadamard into each of the turns around it.
//!
//! A sign can flip only one of its wires, so the choices exclude each other. They start from the signs that are
//! known to have been flips, and spread to the neighbours of neighbours: in a circuit of flips, those are flips too.

use std::collections::VecDeque;

use num_complex::Complex64;
use smallvec::SmallVec;

use super::{Item, hadamard_towards, is_even};
use crate::plan::gate::{Gate, NOT, Wire, adjoint, product, superposes, unit};

/// More flips than this cost more than the two turns that they could save.
const MOST_FLIPS: usize = 4;

struct Segment {
    wire: Wire,
    /// The turn that starts it, as a place among the items.
    entry: usize,
    /// The items that read it.
    readers: SmallVec<[usize; MOST_FLIPS]>,
    /// The segments before and after it.
    beside: [Option<usize>; 2],
    /// Whether its neighbours have been queued.
    spread: bool,
}

struct Graph<'a> {
    items: &'a mut [Item],
    segments: Vec<Segment>,
    /// The segments that item `i` reads are `read[starts[i]..starts[i + 1]]`.
    read: Vec<usize>,
    starts: Vec<usize>,
    queue: VecDeque<usize>,
}

pub fn restore(items: &mut [Item]) {
    let mut graph = Graph::new(items);
    for segment in 0..graph.segments.len() {
        if graph.was_flipped(segment) {
            graph.try_flipping(segment);
        }
    }
    for segment in 0..graph.segments.len() {
        graph.queue.push_back(segment);
        while let Some(next) = graph.queue.pop_front() {
            graph.try_flipping(next);
        }
    }
}

impl<'a> Graph<'a> {
    fn new(items: &'a mut [Item]) -> Self {
        let (mut segments, mut current) = (Vec::<Segment>::new(), [None::<usize>; 64]);
        let (mut read, mut starts) = (Vec::new(), vec![0]);
        for (place, item) in items.iter().enumerate() {
            let wires = match item {
                &Item::Turn { wire, .. } => {
                    let (id, before) = (segments.len(), current[wire.index()].replace(segments.len()));
                    if let Some(before) = before {
                        segments[before].beside[1] = Some(id);
                    }
                    let (readers, beside) = (SmallVec::new(), [before, None]);
                    segments.push(Segment { wire, entry: place, readers, beside, spread: false });
                    0
                }
                Item::Other(gate) => gate.wires(),
                item => item.tested(),
            };
            for segment in Wire::all_in(wires).filter_map(|wire| current[wire.index()]) {
                segments[segment].readers.push(place);
                read.push(segment);
            }
            starts.push(read.len());
        }
        Self { items, segments, read, starts, queue: VecDeque::new() }
    }

    fn was_flipped(&self, segment: usize) -> bool {
        let Segment { wire, ref readers, .. } = self.segments[segment];
        let flipped = |&reader: &usize| matches!(self.items[reader], Item::Phase { target, .. } if target == Some(wire));
        readers.iter().any(flipped)
    }

    fn neighbours(&self, segment: usize) -> SmallVec<[usize; 8]> {
        let Segment { readers, beside, .. } = &self.segments[segment];
        let partners =
            readers.iter().flat_map(|&reader| &self.read[self.starts[reader]..self.starts[reader + 1]]);
        beside.iter().flatten().chain(partners).copied().filter(|&other| other != segment).collect()
    }

    fn try_flipping(&mut self, segment: usize) -> Option<()> {
        let Segment { wire, entry, ref readers, beside: [_, following], .. } = self.segments[segment];
        if readers.len() > MOST_FLIPS {
            return None;
        }
        let (exit, first) = (self.segments[following?].entry, self.items[*readers.first()?].sign()?);
        let (before, after) = (self.items[entry].matrix(), self.items[exit].matrix());
        let mut basis = hadamard_towards(match (is_even(&before), is_even(&after)) {
            (true, _) => unit(before[2] * before[0].conj()),
            (_, true) => unit(after[0] * after[1].conj()),
            _ => return None,
        });
        if first.value & wire.mask() == 0 {
            (basis[1], basis[3]) = (-basis[1], -basis[3]);
        }
        let turns = [product(&adjoint(&basis), &before), product(&after, &basis)];
        let [old, new] = [[before, after], turns].map(|turns| turns.into_iter().filter(superposes).count());
        let pays = new < old && (readers.len() == 1 || new == 0 || self.was_flipped(segment));
        if !pays || readers.iter().any(|&reader| self.items[reader].sign().is_none()) {
            return None;
        }

        for (place, matrix) in [entry, exit].into_iter().zip(turns) {
            self.items[place] = Item::Turn { wire, matrix };
        }
        for &reader in readers {
            let when = self.items[reader].sign()?;
            let sign = if (when.value ^ first.value) & wire.mask() == 0 { 1.0 } else { -1.0 };
            let matrix = NOT.map(|entry| entry * Complex64::from(sign));
            self.items[reader] =
                Item::Other(Gate::Single { target: wire, matrix, when: when.within(!wire.mask()) });
        }
        for neighbour in self.neighbours(segment) {
            if !std::mem::replace(&mut self.segments[neighbour].spread, true) {
                self.queue.extend(self.neighbours(neighbour));
            }
        }
        Some(())
    }
}
