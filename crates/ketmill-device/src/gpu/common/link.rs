//! Large copies between a GPU and the host. They run in both directions at once, beside the kernels.

use std::sync::Mutex;

use super::Driver;
use crate::buffer::Run;
use crate::threads::{self, taken_from};
use crate::{Result, lock};

/// The most that a lane copies at a time. It is long against the wait that follows it.
pub const PIECE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    ToDevice,
}

/// The idle lanes of each direction.
pub struct Link<D: Driver>([Mutex<Vec<D::Lane>>; 2]);

impl<D: Driver> Link<D> {
    pub fn new() -> Self {
        Self(Default::default())
    }

    /// The runs start at offsets in bytes, and no queued work uses the memory.
    pub fn copy(
        &self,
        driver: &D,
        memory: &D::Memory,
        leaving: Vec<Run<&mut [u8]>>,
        arriving: Vec<Run<&[u8]>>,
    ) -> Result<()> {
        let offsets = |start: u64| (start..).step_by(PIECE_BYTES);
        let leaving = leaving.into_iter().flat_map(|(at, to)| offsets(at).zip(to.chunks_mut(PIECE_BYTES)));
        let arriving = arriving.into_iter().flat_map(|(at, from)| offsets(at).zip(from.chunks(PIECE_BYTES)));
        let (leaving, arriving): (Vec<_>, Vec<_>) = (leaving.collect(), arriving.collect());
        let lanes = |bytes: usize| bytes.div_ceil(PIECE_BYTES).min(D::LANES);
        let readers = lanes(leaving.iter().map(|piece| piece.1.len()).sum());
        let writers = lanes(arriving.iter().map(|piece| piece.1.len()).sum());
        let is_small =
            leaving.first().map_or(0, |piece| piece.1.len()) < PIECE_BYTES && readers.max(writers) < 2;

        let (leaving, arriving) = (Mutex::new(leaving.into_iter()), Mutex::new(arriving.into_iter()));
        let serve = |direction: Direction| {
            let idle = &self.0[direction as usize];
            let kept = lock(idle).pop();
            let mut lane = kept.map_or_else(|| driver.lane(direction), Ok)?;
            if direction == Direction::ToHost {
                taken_from(&leaving).try_for_each(|(at, to)| driver.read(&mut lane, memory, at, to))?;
            } else {
                taken_from(&arriving).try_for_each(|(at, from)| driver.write(&mut lane, memory, at, from))?;
            }
            lock(idle).push(lane);
            Ok(())
        };
        let mut directions =
            [vec![Direction::ToHost; readers], vec![Direction::ToDevice; writers]].concat().into_iter();
        if is_small { directions.try_for_each(serve) } else { threads::each(directions, serve).map(drop) }
    }
}
