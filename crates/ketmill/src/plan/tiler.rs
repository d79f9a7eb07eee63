//! Turns steps whose targets are all within the pages into the passes of one kind of device.

use ketmill_kernel::{Pass, Shape, Subcube};

use super::Blanks;
use super::draft::Draft;
use super::gate::{Wire, set_of};
use super::layout::Layout;
use super::queue::Queue;
use super::search::{Effort, Limits, choose};
use super::stages::Stages;
use super::writer::Writer;

/// While this many wires are still untouched, a pass costs an eighth or less.
const HELD_BACK: usize = 3;

/// About so many steps take as long as moving the state.
const STEPS_WORTH_A_PASS: u32 = 32;

/// The steps from one exchange to the next.
#[derive(Clone)]
pub struct Stint {
    pub steps: Queue,
    /// The wires within the pages.
    pub wires: u64,
    /// Those of them that the next exchange takes out. They should end at address bits from `run_bits` on.
    pub leaving: u64,
    pub run_bits: u32,
    /// Whether nothing may be left to the next stint: no step, and nothing that waits in the writer.
    pub is_last: bool,
}

pub struct Tiler<'a> {
    pub shape: Shape,
    pub layout: &'a mut Layout,
    pub writer: &'a mut Writer,
}

impl Tiler<'_> {
    /// Each pass goes to `emit` as soon as it is known, with the number of steps that are left. The last one
    /// prepares for the `next` stint, which gets the steps that can wait, so that no pass is left half empty.
    pub fn run<E>(
        &mut self,
        mut stint: Stint,
        mut next: Option<&mut Stint>,
        mut emit: impl FnMut((Pass, Blanks), usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut open = None::<Draft>;
        if !stint.is_last {
            stint.steps.hurry(stint.leaving);
        }
        while match stint.is_last {
            true => !(stint.steps.is_empty() && self.writer.is_done()),
            false => stint.steps.changes(stint.leaving),
        } {
            let tile = match open.take() {
                Some(draft) => {
                    let tile = self.choose_tile(&stint, draft.tile);
                    emit(draft.close(tile, stint.leaving, &stint.steps, self.layout), stint.steps.len())?;
                    tile
                }
                None => self.first_tile(&stint),
            };
            let (shape, effort) = (self.shape, self.effort(self.layout.live | tile));
            let mut stages = Stages { shape, effort, layout: self.layout, writer: self.writer };
            open = Some(stages.fill(&mut stint.steps, tile, stint.is_last));
        }
        let left = stint.steps.len();
        if let Some(next) = &mut next {
            next.steps.prepend(std::mem::take(&mut stint.steps));
        }
        let Some(draft) = open else { return Ok(()) };
        let anchors = draft.tile & !stint.leaving;
        let (tile, steps) = match next.filter(|_| anchors.count_ones() >= self.shape.low_bits) {
            Some(next) => (self.choose_tile(next, anchors), &next.steps),
            None => (u64::MAX, &stint.steps),
        };
        emit(draft.close(tile, stint.leaving, steps, self.layout), left)
    }

    fn effort(&self, wires: u64) -> Effort {
        match wires.count_ones().checked_sub(self.shape.search_bits) {
            None => Effort::FirstFit,
            Some(0..3) => Effort::Greedy,
            Some(_) => Effort::Thorough,
        }
    }

    fn first_tile(&mut self, stint: &Stint) -> u64 {
        let (queue, all) = (&stint.steps, stint.wires);
        if self.layout.cube() != Subcube::default() {
            return self
                .choose_tile(stint, set_of(self.layout.by_address(all).take(self.shape.low_bits as usize)));
        }
        // Only address zero holds data, so the wires can still have any address bits.
        let tile = self.choose_tile(stint, all);
        let (mut order, mut rest) = (Vec::new(), tile);
        for _ in 0..self.shape.coalesced_bits {
            order.push(queue.needed_last(rest));
            rest &= !set_of(order.iter().copied());
        }
        order.extend(Wire::all_in(rest).chain(Wire::all_in(all & !tile)));
        self.layout.reassign(&order);
        tile
    }

    /// A tile with enough wires of `anchors` to fill the low address bits.
    fn choose_tile(&self, stint: &Stint, anchors: u64) -> u64 {
        let (shape, live, queue, all) = (&self.shape, self.layout.live, &stint.steps, stint.wires);
        let limits = Limits::new(shape.max_tile_bits, anchors, shape.low_bits);
        let effort = self.effort(live | queue.targets());
        let mut best = None;
        let mut unbounded = || *best.get_or_insert_with(|| choose(queue, &limits, effort));
        // First do what can be done while the state is a fraction of its final size.
        let has_choice = effort > Effort::FirstFit && queue.targets() & !live != 0;
        let held = if has_choice { queue.least_awaited(!live, HELD_BACK) } else { Vec::new() };
        let early = (1..=held.len()).rev().find_map(|count| {
            let limits = limits.at_most(0, set_of(held[..count].iter().copied()));
            let choice = choose(queue, &limits, Effort::Greedy);
            // A pass must be worth its traffic, and do as much for that as a whole one would.
            let pays = choice.steps >= STEPS_WORTH_A_PASS >> count
                && (count == HELD_BACK || choice.steps << count >= unbounded().steps);
            pays.then_some(choice)
        });
        let mut tile = early.unwrap_or_else(unbounded).wires;

        let top_up = |tile: &mut u64, from: u64, counted: u64, to: u32| {
            let missing = to.saturating_sub((*tile & counted).count_ones()) as usize;
            *tile |= set_of(self.layout.by_address(from & all & !*tile).take(missing));
        };
        top_up(&mut tile, anchors & live, anchors, shape.low_bits);
        top_up(&mut tile, anchors, anchors, shape.low_bits);
        if stint.leaving != 0 {
            // Room that is left lifts the leaving wires, which saves a pass for that alone.
            let low = self.layout.below(stint.run_bits);
            top_up(&mut tile, stint.leaving & low, all, shape.max_tile_bits);
            let (high, room) = (all & !stint.leaving & !low, shape.max_tile_bits - tile.count_ones());
            let wanted = (tile & stint.leaving & low).count_ones().min((tile & high).count_ones() + room);
            top_up(&mut tile, high & live, high, wanted);
        }
        top_up(&mut tile, anchors & live, all, shape.max_tile_bits);
        top_up(&mut tile, live, all, shape.max_tile_bits);
        top_up(&mut tile, all, all, shape.min_tile_bits);
        tile
    }
}
