//! Runs passes on the pages that wait in host memory, by moving each through a frame on its device.

use std::sync::Mutex;

use ketmill_device::{Buffer, threads};
use ketmill_kernel::Subcube;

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

    /// Does some work on each page, by its number. Two cubes within a page hold the data before and after that.
    pub(super) fn stream(
        &self,
        seat: &Seat,
        pages: Vec<(u64, &mut Buffer)>,
        [before, after]: [Subcube; 2],
        work: impl Fn(&mut Buffer, u64) -> Result<()> + Sync,
    ) -> Result<()> {
        if pages.is_empty() {
            return Ok(());
        }
        let mut frames = lock(&seat.frames);
        assert!(!frames.is_empty(), "frames are provided before a round");
        // Taking turns keeps the frames out of step, so that both directions and the device are busy at once.
        let [loading, running] = [(); 2].map(Mutex::new);
        threads::share(frames.iter_mut(), pages, |frame, (number, page)| {
            let turn = lock(&loading);
            frame.copy_from(page, before)?;
            drop(turn);
            let turn = lock(&running);
            work(frame, number)?;
            frame.wait()?;
            drop(turn);
            Ok(page.copy_from(frame, after)?)
        })
    }
}
