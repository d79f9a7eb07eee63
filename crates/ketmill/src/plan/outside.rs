//! Chooses the wires that number the pages until the next exchange, so that little has to move in all.
//!
//! Steps only read those wires, so the best are the ones that the fewest steps wait for. Where moving the state
//! takes longer than a search, each of several choices is followed for some exchanges more.

use std::cmp::Reverse;

use super::gate::Wire;
use super::layout::Layout;
use super::paging::Paging;
use super::queue::{Queue, awaited};

/// The steps and the exchanges that are looked ahead.
const WINDOW: usize = 4096;
const HORIZON: usize = 8;

/// What each exchange costs beside the share of the data that it moves: the passes that it cuts short, or a
/// trip of all pages to the devices and back.
const INTERRUPTION: f64 = 0.25;
const ROUND_TRIP: f64 = 4.0;

/// The wires that each step changes, and those that it reads.
type Outline = Vec<[u64; 2]>;

#[derive(Clone, Copy)]
struct Chooser<'a> {
    paging: &'a Paging,
    layout: &'a Layout,
    /// The wires that are outside, and that take both values, at the point in question.
    outside: u64,
    live: u64,
}

/// The first step's targets are not among them. If the wires have no places yet, any may be taken.
pub fn choose(queue: &Queue, paging: &Paging, layout: &Layout, is_free: bool, searches: bool) -> u64 {
    let outside = if is_free { 0 } else { layout.all() & !layout.below(paging.inner_bits) };
    let (chooser, steps) =
        (Chooser { paging, layout, outside, live: layout.live }, queue.outline().take(WINDOW));
    let steps: Outline = steps.collect();
    let awaits = chooser.awaits(&steps);
    let (allowed, most) = (chooser.allowed(&steps), chooser.most_leaving());
    let mut choices = vec![chooser.greedy(&awaits, allowed, 0, most)];
    if !searches {
        return choices[0];
    }
    let seeded = Wire::all_in(allowed).map(|seed| chooser.greedy(&awaits, allowed, seed.mask(), most));
    let least = (outside & !allowed).count_ones().max(1);
    let modest = (least..most).filter(|_| !is_free).map(|most| chooser.greedy(&awaits, allowed, 0, most));
    for choice in seeded.chain(modest).collect::<Vec<_>>() {
        choices.extend((!choices.contains(&choice)).then_some(choice));
    }
    let rated =
        choices.into_iter().map(|choice| (chooser.rate(steps.clone(), awaits.clone(), choice), choice));
    rated.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1)
}

impl Chooser<'_> {
    fn count(&self) -> u32 {
        self.paging.wires - self.paging.inner_bits
    }

    fn most_leaving(&self) -> u32 {
        if self.outside == 0 {
            self.count()
        } else {
            self.count().min(self.paging.inner_bits - self.paging.run_bits)
        }
    }

    fn allowed(&self, steps: &Outline) -> u64 {
        self.layout.all() & !steps.first().map_or(0, |step| step[0])
    }

    /// The wires that must be within the pages for each of the first steps. No later one can run before an exchange.
    fn awaits(&self, steps: &Outline) -> Vec<[u64; 2]> {
        let (mut awaits, mut open) = (Vec::new(), steps.iter().fold(0, |all, step| all | step[0]));
        for ([targets, reads], wires) in steps.iter().zip(awaited(steps.iter().copied(), u64::MAX)) {
            if open == 0 {
                break;
            }
            open &= if wires.count_ones() > self.paging.inner_bits { !(targets | reads) } else { u64::MAX };
            awaits.push([*targets, wires]);
        }
        awaits
    }

    /// Adds to `chosen`, one by one, the allowed wire that holds up the fewest more steps. At most so many leave the pages.
    fn greedy(&self, awaits: &[[u64; 2]], allowed: u64, mut chosen: u64, most_leaving: u32) -> u64 {
        let can_run = |step: &&[u64; 2]| step[0] != 0 && step[1].count_ones() <= self.paging.inner_bits;
        let mut running: Vec<u64> = awaits.iter().filter(can_run).map(|step| step[1]).collect();
        while chosen.count_ones() < self.count() {
            running.retain(|wires| wires & chosen == 0);
            let may_leave = (chosen & !self.outside).count_ones() < most_leaving;
            let candidates = allowed & !chosen & if may_leave { u64::MAX } else { self.outside };
            // Of equals, one that need not move, or that has no data in half of its pages, or that has long runs.
            let rank = |&wire: &Wire| {
                let held_up = running.iter().filter(|&wires| wires & wire.mask() != 0).count();
                (
                    held_up,
                    self.outside & wire.mask() == 0,
                    self.live & wire.mask() != 0,
                    Reverse(self.layout.bit(wire)),
                )
            };
            chosen |=
                Wire::all_in(candidates).min_by_key(rank).expect("two wires may leave for a step").mask();
        }
        chosen
    }

    /// The cost for each step, if a choice is followed by greedy ones.
    fn rate(mut self, mut steps: Outline, mut awaits: Vec<[u64; 2]>, mut choice: u64) -> f64 {
        let (all, mut cost) = (steps.len(), 0.0);
        for _ in 0..HORIZON {
            if self.outside != 0 {
                let moved = 1.0 - 0.5f64.powi((choice & !self.outside).count_ones() as i32);
                let size = 0.5f64.powi((self.paging.wires - self.live.count_ones()) as i32);
                cost += (moved + if self.paging.streams { ROUND_TRIP } else { INTERRUPTION }) * size;
            }
            self.outside = choice;
            let mut runs = awaits.iter().map(|step| step[1] & choice == 0);
            let done = steps.extract_if(.., |_| runs.next().unwrap_or(false));
            self.live = done.fold(self.live, |live, step| live | step[0]);
            if steps.iter().all(|step| step[0] == 0) {
                steps.clear();
                break;
            }
            awaits = self.awaits(&steps);
            choice = self.greedy(&awaits, self.allowed(&steps), 0, self.most_leaving());
        }
        cost / (all - steps.len()).max(1) as f64
    }
}
