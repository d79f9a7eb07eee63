//! What pages do for a batch of states, and for sums of Pauli strings.
//!
//! A state that is one buffer can have other *members* after it there. Any other is a batch of one.

use std::sync::Arc;

use ketmill_device::{Buffer, BufferSpec, threads};
use ketmill_kernel::{Pairing, PauliPass, Subcube};
use num_complex::Complex64;

use super::{Pager, Pages, Seat};
use crate::cluster::Topic;
use crate::plan::Sweep;
use crate::{Error, Result, lock};

/// What a pass that has probes gave on one page.
pub struct Sums {
    pub page: u64,
    /// The pass, among those of its round.
    pub shape: usize,
    pub pass: usize,
    pub sums: ketmill_device::Sums,
}

/// The members below a number, as few cubes of their numbers.
pub fn blocks(members: usize) -> impl Iterator<Item = Subcube> {
    let members = members as u64;
    let bits = (0..u64::BITS).rev().filter(move |bit| members >> bit & 1 == 1);
    bits.map(move |bit| Subcube { origin: members >> bit >> 1 << 1 << bit, ..Subcube::below(bit) })
}

impl Pager {
    pub fn is_one_buffer(&self) -> bool {
        !self.is_paged() && self.cluster.size() == 1
    }

    /// How many members a batch may have, up to those that are wanted, if there are to be so many such batches.
    pub fn members(&self, wanted: usize, batches: usize) -> Result<usize> {
        if !self.is_one_buffer() || self.paging.streams || wanted <= 1 {
            return Ok(1);
        }
        let (wanted, bytes) = (wanted.min(BufferSpec::MOST_MEMBERS) as u64, self.page_spec().bytes());
        let free = self.device.memory((2 * wanted * batches as u64).saturating_mul(bytes))?.free();
        Ok(
            wanted
                .min(free / 2 / batches as u64 / bytes)
                .min(self.device.info().largest_buffer / bytes)
                .max(1) as usize,
        )
    }

    /// The same addresses in some members.
    pub fn across(&self, cube: Subcube, members: Subcube) -> Subcube {
        let wires = self.paging.wires;
        Subcube { origin: cube.origin | members.origin << wires, free: cube.free | members.free << wires }
    }
}

impl Pages {
    /// With room for as many members as the pager [allows](Pager::members).
    pub fn for_batch(pager: &Arc<Pager>, members: usize) -> Result<Self> {
        if members == 1 {
            return Self::new(pager);
        }
        let buffer = pager.device.allocate(BufferSpec { members, ..pager.page_spec() })?;
        Ok(Self { buffers: vec![Some(buffer)], sums: Vec::new(), pager: Arc::clone(pager) })
    }

    /// Allocates all of this rank's pages, which would otherwise get their memory only when they first hold data.
    pub fn provide_all(&mut self) -> Result<()> {
        self.here(Subcube::below(self.pager.paging.wires))
            .into_iter()
            .try_for_each(|page| self.provide(page).map(drop))
    }

    /// See [`Buffer::fork`].
    pub fn fork(&mut self, cube: Subcube, pairs: &[[usize; 2]]) -> Result<()> {
        if pairs.is_empty() { Ok(()) } else { Ok(self.provide(0)?.fork(cube, pairs)?) }
    }

    /// Arithmetic on some members of one buffer.
    pub fn sweep_members(&mut self, sweep: &Sweep, members: &[Subcube]) -> Result<()> {
        let (pager, buffer) = (Arc::clone(&self.pager), self.provide(0)?);
        sweep.pair(sweep.cube, 0, |pairing| {
            let mut each = members
                .iter()
                .map(|&members| Pairing { cube: pager.across(pairing.cube, members), ..pairing.clone() });
            each.try_for_each(|pairing| Ok(buffer.pair(&pairing)?))
        })
    }

    /// The sum of what each rank has.
    pub fn added(&self, own: Vec<f64>) -> Result<Vec<f64>> {
        if self.pager.cluster.size() == 1 {
            return Ok(own);
        }
        let all = self.pager.cluster.meet(Topic::Weights, own.iter().map(|sum| sum.to_bits()).collect())?;
        Ok((0..own.len()).map(|place| all.iter().map(|words| f64::from_bits(words[place])).sum()).collect())
    }

    /// Runs the passes of its shape on each page in `cube`, and adds up what they give for each member. See [`Buffer::paulis`]. Passes
    /// after the first keep all of the target.
    pub fn paulis(
        &self,
        passes: &[Vec<PauliPass>],
        cube: Subcube,
        mut target: Option<(&mut Self, f64)>,
    ) -> Result<Vec<Complex64>> {
        let (pager, members) = (&*self.pager, passes[0][0].members);
        let (numbers, within) = (cube.runs(pager.paging.inner_bits), cube.within(pager.inner()));
        if let Some((target, _)) = &mut target {
            self.here(cube)
                .into_iter()
                .try_for_each(|page| Ok::<_, Error>(target.provide(page)?.reserve(within)?))?;
        }
        let kept = target.as_ref().map_or(0.0, |target| target.1);
        let mut rest = target.map(|(target, _)| &mut target.buffers[..]);
        let seats = pager
            .seats
            .iter()
            .map(|seat| (seat, rest.as_mut().and_then(|rest| rest.split_off_mut(..seat.pages().count()))));
        let on_seat = |(seat, mut targets): (&Seat, Option<&mut [Option<Buffer>]>)| {
            let mut sums = vec![Complex64::ZERO; members];
            let mut run = |state: &Buffer, mut target: Option<&mut Buffer>, page: u64| {
                for (number, pass) in passes[seat.shape].iter().enumerate() {
                    let target =
                        target.as_deref_mut().map(|target| (target, if number == 0 { kept } else { 1.0 }));
                    let parts = state.paulis(pass, page << pager.paging.inner_bits, target)?;
                    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
                }
                Ok::<_, Error>(())
            };
            for page in seat.pages_in(numbers) {
                let target =
                    targets.as_mut().and_then(|targets| targets[(page - seat.first) as usize].as_mut());
                let Some(device) = seat.device.as_ref().filter(|_| seat.streams(page)) else {
                    run(self.page(page), target, page)?;
                    continue;
                };
                let mut frames = lock(&seat.frames);
                for _ in frames.len()..2 {
                    frames.push(device.allocate(pager.page_spec())?);
                }
                let [for_state, for_target, ..] = &mut frames[..] else { unreachable!("there are two") };
                for_state.copy_from(self.page(page), within)?;
                target
                    .iter()
                    .filter(|_| kept != 0.0)
                    .try_for_each(|target| for_target.copy_from(target, within))?;
                run(for_state, target.is_some().then_some(&mut *for_target), page)?;
                target.into_iter().try_for_each(|target| target.copy_from(for_target, within))?;
            }
            Ok::<_, Error>(sums)
        };
        let by_seat = threads::each(seats.filter(|(seat, _)| seat.device.is_some()), on_seat)?;
        let own = (0..members).map(|member| by_seat.iter().map(|sums| sums[member]).sum::<Complex64>());
        let all = self.added(own.flat_map(|z| [z.re, z.im]).collect())?;
        Ok(all.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im)).collect())
    }
}
