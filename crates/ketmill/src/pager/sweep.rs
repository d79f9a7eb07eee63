//! Runs arithmetic on the pages.

use ketmill_kernel::{Subcube, deposit, extract, ones, subsets};

use super::Pages;
use crate::plan::Sweep;
use crate::{Error, Result};

/// The host holds at most so many bits' worth of amplitudes for a register that spans pages.
const MOST_SPANNED_BITS: u32 = 28;

/// The addresses whose partners it finds at once.
const BLOCK: u64 = 1 << 10;

impl Pages {
    pub(super) fn sweep(&mut self, sweep: &Sweep) -> Result<()> {
        let (inner, inner_bits) = (self.pager.inner(), self.pager.paging.inner_bits);
        if sweep.changed() & !inner != 0 {
            return self.sweep_on_host(sweep);
        }
        let data = sweep.data.within(inner);
        self.on_each(sweep.cube.runs(inner_bits), [data; 2], |_, buffer, first| {
            let Subcube { origin, free } = sweep.cube.within(inner);
            sweep.pair(Subcube { origin: origin | first, free }, !inner, |pairing| Ok(buffer.pair(pairing)?))
        })
    }

    /// For a register that has every bit within the pages, and more. The pages that it spans meet in host memory.
    fn sweep_on_host(&mut self, sweep: &Sweep) -> Result<()> {
        let (spanned, inner) = (sweep.changed(), self.pager.inner());
        if spanned.count_ones() > MOST_SPANNED_BITS {
            return Err(Error::input(format_args!(
                "a register of {} qubits spans several pages, and is then past the limit of {MOST_SPANNED_BITS}",
                spanned.count_ones()
            )));
        }
        for origin in sweep.cube.within(!spanned).addresses() {
            let mut amplitudes = self.gather(origin, &Vec::from_iter(ones(spanned).map(|bit| 1 << bit)))?;
            let number = |address: u64| (extract(address & !inner, spanned) | address & inner) as usize;
            sweep.pair(Subcube { origin, free: spanned }, 0, |pairing| {
                // A change of signs moves nothing, so it never spans pages.
                let block = deposit(BLOCK - 1, spanned);
                let (partners, mut found) = (pairing.partners(block), Vec::new());
                for first in pairing.cube.within(!block).addresses() {
                    for &[own, other] in partners.find(first, &mut found) {
                        amplitudes.swap(number(own), number(other));
                    }
                }
                Ok(())
            })?;
            for (page, amplitudes) in subsets(spanned & !inner).zip(amplitudes.chunks(inner as usize + 1)) {
                self.put(origin | page, amplitudes)?;
            }
        }
        Ok(())
    }
}
