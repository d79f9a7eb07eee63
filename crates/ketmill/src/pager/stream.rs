//! Runs passes on the pages that wait in host memory, by moving each through a frame on its device.

use std::sync::Mutex;

use ketmill_device::{Buffer, threads};
use ketmill_kernel::{Pass, Subcube};

use super::deal::FRAMES;
use super::{Pager, Seat};
use crate::{Result, lock};

impl Pager {
    /// Allocates the frames that the pages of these numbers need.
    pub(super) fn provide_frames(&self, numbers: Subcube) -> Result<()> {
        for (seat, device) in self.seats.iter().filter_map(|seat| Some((seat, seat.device.as_ref()?))) {
            let (mut frames, pages) =
                (lock(&seat.frames), seat.pages_in(numbers).filter(|&page| seat.streams(page)));
            for _ in pages.take(FRAMES as usize).skip(frames.len()) {
                frames.push(device.allocate(self.page_spec())?);
            }
        }
        Ok(())
    }

    /// The passes, and the addresses that hold data `after` them, are within a page.
    pub(super) fn stream(
        &self,
        seat: &Seat,
        pages: Vec<(u64, &mut Buffer)>,
        passes: &[Pass],
        after: Subcube,
    ) -> Result<()> {
        let Some(first) = passes.first().filter(|_| !pages.is_empty()) else { return Ok(()) };
        let mut frames = lock(&seat.frames);
        assert!(!frames.is_empty(), "frames are provided before a round");
        // Taking turns keeps the frames out of step, so that both directions and the device are busy at once.
        let [loading, running] = [(); 2].map(Mutex::new);
        threads::share(frames.iter_mut(), pages, |frame, (number, page)| {
            let turn = lock(&loading);
            frame.copy_from(page, first.source)?;
            drop(turn);
            let turn = lock(&running);
            passes.iter().try_for_each(|pass| frame.run(pass, number << self.paging.inner_bits))?;
            frame.wait()?;
            drop(turn);
            Ok(page.copy_from(frame, after)?)
        })
    }
}
