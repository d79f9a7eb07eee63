//! Fills one pass: splits its steps into stages, and brings the targets of each into the registers.

use ketmill_kernel::{Shape, footprint};

use super::draft::{Draft, Full};
use super::gate::{Wire, set_of};
use super::layout::Layout;
use super::queue::Queue;
use super::search::{Effort, Limits, choose};
use super::writer::Writer;

pub struct Stages<'a> {
    pub shape: Shape,
    pub effort: Effort,
    pub layout: &'a mut Layout,
    pub writer: &'a mut Writer,
}

impl Stages<'_> {
    /// Moves as many steps as fit from the queue into a pass on `tile`. After the last of the last queue, all that
    /// waits in the writer follows.
    pub fn fill(&mut self, queue: &mut Queue, tile: u64, is_last: bool) -> Draft {
        let mut steps = queue.take(tile);
        let coalesced = set_of(self.layout.by_address(tile).take(self.shape.coalesced_bits as usize));
        let lanes = if self.shape.lane_bits == 0 { 0 } else { coalesced };
        let limits = self.limits(tile, lanes).at_most(0, coalesced & !lanes);
        let mut draft =
            Draft::new(self.shape, self.layout, tile, choose(&steps, &limits, self.effort).wires & !lanes);
        let filled = self.stages(&mut draft, &mut steps);
        queue.put_back(steps);
        self.writer.finish(&mut draft, self.layout, is_last && filled.is_ok() && queue.is_empty());
        draft
    }

    /// A stage has the registers and the lanes at hand.
    fn limits(&self, tile: u64, lanes: u64) -> Limits {
        Limits::new(self.shape.slots(tile.count_ones()) + self.shape.lane_bits, lanes, self.shape.lane_bits)
    }

    fn stages(&mut self, draft: &mut Draft, steps: &mut Queue) -> Result<(), Full> {
        loop {
            let mut stage = steps.take(draft.registers | draft.lowest(self.shape.lane_bits));
            let done = self.stage(draft, &mut stage);
            steps.put_back(stage);
            done?;
            if steps.is_empty() {
                return Ok(());
            }
            let lanes = draft.lowest(self.shape.lane_bits);
            let wanted = choose(steps, &self.limits(draft.tile, lanes), self.effort).wires & !lanes;
            if wanted & !draft.registers != 0 {
                draft.require_room(footprint::EXCHANGE + footprint::DENSE)?;
                draft.exchange(wanted);
            }
        }
    }

    /// Runs all that the registers allow, shuffles in the lanes of the first step left, and repeats.
    fn stage(&mut self, draft: &mut Draft, stage: &mut Queue) -> Result<(), Full> {
        loop {
            let mut ready = stage.take(draft.registers);
            let done = self.run(draft, &mut ready);
            stage.put_back(ready);
            done?;
            let Some(targets) = stage.front().map(|step| step.targets) else { return Ok(()) };
            for lane in Wire::all_in(targets & !draft.registers) {
                draft.require_room(footprint::SMALL)?;
                draft.shuffle(stage.needed_last(draft.registers & !targets), lane);
            }
        }
    }

    fn run(&mut self, draft: &mut Draft, ready: &mut Queue) -> Result<(), Full> {
        while let Some(step) = ready.front() {
            self.writer.write(draft, self.layout, step)?;
            ready.pop();
        }
        Ok(())
    }
}
