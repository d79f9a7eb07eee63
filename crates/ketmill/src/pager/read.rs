//! Reads a paged state. The methods are those of a [`Buffer`](ketmill_device::Buffer).

use ketmill_device::{Target, threads};
use ketmill_kernel::{Subcube, extract, ones, subsets};
use num_complex::Complex64;

use super::Pages;
use crate::cluster::Topic;
use crate::{Error, Result};

/// Amplitudes in the form in which ranks meet.
pub fn words_of(amplitudes: &[Complex64]) -> Vec<u64> {
    amplitudes.iter().flat_map(|z| [z.re, z.im].map(f64::to_bits)).collect()
}

pub fn amplitudes_of(words: &[u64]) -> impl Iterator<Item = Complex64> {
    words.as_chunks().0.iter().map(|&[re, im]| Complex64::new(f64::from_bits(re), f64::from_bits(im)))
}

impl Pages {
    pub fn is_one_buffer(&self) -> bool {
        self.pager.is_one_buffer()
    }

    /// Every rank gets the same sums.
    pub fn weights(&self, cube: Subcube, kept: u64) -> Result<Vec<f64>> {
        if self.is_one_buffer() {
            return Ok(self.page(0).weights(cube, kept)?);
        }
        let (pager, inner) = (&self.pager, self.pager.inner());
        let numbers = cube.runs(pager.paging.inner_bits);
        let seats = pager
            .seats
            .iter()
            .filter(|seat| seat.device.is_some() && seat.pages_in(numbers).next().is_some());
        let own = threads::each(seats, |seat| {
            let mut words = Vec::new();
            for page in seat.pages_in(numbers) {
                words.extend(
                    self.page(page).weights(cube.within(inner), kept & inner)?.into_iter().map(f64::to_bits),
                );
            }
            Ok::<_, Error>(words)
        })?;
        let (all, mut sums) =
            (pager.cluster.pooled(Topic::Weights, own.concat())?, vec![0.0; 1 << kept.count_ones()]);
        for (page, words) in numbers.addresses().zip(all.chunks(1 << (kept & inner).count_ones())) {
            let first = extract(page << pager.paging.inner_bits, kept) as usize;
            sums[first..].iter_mut().zip(words).for_each(|(sum, &word)| *sum += f64::from_bits(word));
        }
        Ok(sums)
    }

    /// The scanned bits are within a page. Targets on other ranks are left out, and those ranks need not call.
    pub fn locate(&self, scanned: u64, targets: &[Target]) -> Result<Vec<u64>> {
        if self.is_one_buffer() {
            return Ok(self.page(0).locate(scanned, targets)?);
        }
        let (inner_bits, inner, mut found) = (self.pager.paging.inner_bits, self.pager.inner(), Vec::new());
        for targets in targets.chunk_by(|a, b| a.origin & !inner == b.origin & !inner) {
            let page = targets[0].origin >> inner_bits;
            if self.pager.is_here(page) {
                let within: Vec<_> = targets
                    .iter()
                    .map(|&target| Target { origin: target.origin & inner, ..target })
                    .collect();
                found.extend(
                    self.page(page)
                        .locate(scanned, &within)?
                        .into_iter()
                        .map(|address| page << inner_bits | address),
                );
            }
        }
        Ok(found)
    }

    /// No two masks share a bit. Every rank gets all the amplitudes.
    pub fn gather(&self, origin: u64, masks: &[u64]) -> Result<Vec<Complex64>> {
        if self.is_one_buffer() {
            return Ok(self.page(0).gather(origin, masks)?);
        }
        let (pager, inner) = (&self.pager, self.pager.inner());
        // The bits of a result's number that stay within a page, and the others.
        let within =
            (0..).zip(masks).fold(0, |bits, (bit, mask)| bits | u64::from(mask & !inner == 0) << bit);
        let across = Subcube::below(masks.len() as u32).free & !within;
        let address_of = |number| ones(number).fold(origin, |address, bit| address ^ masks[bit as usize]);
        let page_of = |number| address_of(number) >> pager.paging.inner_bits;
        let (inner_masks, mut own) =
            (Vec::from_iter(ones(within).map(|bit| masks[bit as usize])), Vec::new());
        for first in subsets(across).filter(|&first| pager.is_here(page_of(first))) {
            own.extend(words_of(&self.page(page_of(first)).gather(address_of(first) & inner, &inner_masks)?));
        }
        let by_rank = pager.cluster.meet(Topic::Amplitudes, own)?;
        let mut by_rank: Vec<_> = by_rank.iter().map(|words| amplitudes_of(words)).collect();
        let mut all = vec![Complex64::ZERO; 1 << masks.len()];
        for first in subsets(across) {
            for (number, amplitude) in
                subsets(within).zip(&mut by_rank[pager.seat_of(page_of(first)).share.rank])
            {
                all[(first | number) as usize] = amplitude;
            }
        }
        Ok(all)
    }
}
