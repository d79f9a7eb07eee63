//! Takes qubits out of a factored state, and puts others in.

use std::collections::HashSet;

use ketmill_kernel::Precision;
use num_complex::Complex64;

use super::{Factored, Site};
use crate::layers::group::Group;
use crate::layers::lone::Lone;
use crate::layers::vector::Vector;
use crate::layers::{Home, PIECE_BITS, each_subset, subset};
use crate::plan::gate::unit;
use crate::{Error, Result};

/// The distance from a product that rounding alone can give to a vector.
fn separability(precision: Precision) -> f64 {
    match precision {
        Precision::F16 => 1e-2,
        Precision::F32 => 1e-4,
        _ => 1e-10,
    }
}

fn entangled(qubit: usize, with: &str) -> Error {
    Error::input(format_args!("qubit {qubit} and those given with it are entangled with the rest{with}"))
}

fn weight(amplitudes: &[Complex64]) -> f64 {
    amplitudes.iter().map(Complex64::norm_sqr).sum()
}

impl Factored {
    /// Makes whole factors of some qubits, or fails if they are entangled with the others.
    pub fn isolate(&mut self, home: &mut Home, qubits: &[usize]) -> Result<()> {
        let chosen: HashSet<usize> = qubits.iter().copied().collect();
        let straddling = |state: &Self| {
            let is_cut = |group: usize, inside: usize| inside < state.groups[group].len();
            let cut = state
                .shares(qubits)
                .into_iter()
                .filter(|share| share.group.is_some_and(|group| is_cut(group, share.slots.len())));
            Vec::from_iter(cut.map(|share| qubits[share.places[0]]))
        };
        let mut cut = straddling(self);
        while self.loosen(home, &cut)? {
            cut = straddling(self);
        }
        if let Some(&qubit) = cut.iter().find(|&&qubit| !self.is_in_vector(qubit)) {
            return Err(entangled(qubit, ""));
        }
        self.flush(home, &cut)?;
        for qubit in cut {
            let members = self.group_of(qubit).into_iter().flat_map(|group| self.groups[group].qubits());
            let (inside, outside): (Vec<_>, Vec<_>) = members.partition(|member| chosen.contains(member));
            let [small, large] =
                if inside.len() <= outside.len() { [inside, outside] } else { [outside, inside] };
            if let Some(distance) = self.divide(home, &small, &large)? {
                return Err(entangled(qubit, &format!(": the state is {distance:.1e} from a product")));
            }
        }
        Ok(())
    }

    /// Makes two factors of a vector, or gives its distance from their product if that is too large.
    fn divide(&mut self, home: &mut Home, small: &[usize], large: &[usize]) -> Result<Option<f64>> {
        let (whole, mut probe, mut likely) = ([small, large].concat(), self.clone(), Vec::new());
        for &qubit in large {
            let weights = probe.marginal(&[qubit])?;
            let value = weights[1] > weights[0];
            probe.collapse(qubit, value, weights[usize::from(value)])?;
            likely.extend(value.then_some(qubit));
        }
        // If it is a product, the small part is the same beside every value of the large one.
        let mut first = self.product(&whole, &likely, small)?;
        let length = weight(&first).sqrt();
        first.iter_mut().for_each(|z| *z /= length);
        let project = |set: &[usize], varying: &[usize], stray: &mut f64| -> Result<Vec<Complex64>> {
            let (near, far) = varying.split_at(varying.len().min(PIECE_BITS.saturating_sub(small.len())));
            let mut second = Vec::with_capacity(1 << varying.len());
            for more in each_subset(far) {
                for part in
                    self.product(&whole, &[set, &more].concat(), &[small, near].concat())?.chunks(first.len())
                {
                    let along: Complex64 = first.iter().zip(part).map(|(a, b)| a.conj() * b).sum();
                    *stray += first.iter().zip(part).map(|(a, b)| (b - along * a).norm_sqr()).sum::<f64>();
                    second.push(along);
                }
            }
            Ok(second)
        };

        let mut stray = 0.0;
        let second = Factor::filled(home, large.len(), |start, piece| {
            let (varying, fixed) = large.split_at(piece.len().ilog2() as usize);
            piece.copy_from_slice(&project(&subset(fixed, start >> varying.len()), varying, &mut stray)?);
            Ok(())
        })?;
        if !(0.0..=separability(home.precision)).contains(&stray.sqrt()) {
            return Ok(Some(stray.sqrt()));
        }
        let first = Factor::of(home, &first)?;
        self.forget(&whole);
        self.put(small, first);
        self.put(large, second);
        Ok(None)
    }

    /// Replaces some whole factors with a state of norm one, but for the phase that they had.
    pub fn set(
        &mut self,
        home: &mut Home,
        qubits: &[usize],
        fill: impl FnMut(u64, &mut [Complex64]) -> Result<()>,
    ) -> Result<()> {
        let factor = Factor::filled(home, qubits.len(), fill)?;
        for &qubit in qubits {
            // The phase of a basis state belongs to the rest as well.
            self.set_known(qubit, false);
        }
        self.forget(qubits);
        if qubits.len() == self.qubits() {
            self.phase = Complex64::ONE;
        }
        self.put(qubits, factor);
        Ok(())
    }

    fn put(&mut self, qubits: &[usize], factor: Factor) {
        match factor {
            Factor::Phase(phase) => self.phase *= phase,
            Factor::Lone(lone) => self.sites[qubits[0]] = Site::Lone(lone),
            Factor::Vector(vector) => drop(self.replace(qubits, vector)),
        }
    }

    /// Takes out some whole factors, whose qubits are numbered in the order given. The others keep their order, and the
    /// global phase.
    pub fn split_off(&mut self, qubits: &[usize]) -> Self {
        let chosen: HashSet<usize> = qubits.iter().copied().collect();
        let rest = Vec::from_iter((0..self.qubits()).filter(|qubit| !chosen.contains(qubit)));
        let [mut taken, mut kept] = [0; 2].map(Self::new);
        taken.adopt(self, qubits);
        kept.adopt(self, &rest);
        *self = Self { phase: self.phase, ..kept };
        taken
    }

    /// Adds the qubits of another after its own.
    pub fn append(&mut self, mut other: Self) {
        self.phase *= other.phase;
        let qubits = Vec::from_iter(0..other.qubits());
        self.adopt(&mut other, &qubits);
    }

    /// Adds the qubits of some whole factors of another, which loses their groups.
    fn adopt(&mut self, other: &mut Self, qubits: &[usize]) {
        let (first, mut numbers) = (self.qubits(), vec![0; other.qubits()]);
        (first..).zip(qubits).for_each(|(number, &qubit)| numbers[qubit] = number);
        self.sites.extend(qubits.iter().map(|&qubit| other.sites[qubit]));
        for &qubit in qubits {
            if let Some(group) = other.group_of(qubit).and_then(|group| other.groups.try_remove(group)) {
                let slots = group.slots.iter().map(|qubit| qubit.map(|qubit| numbers[qubit])).collect();
                self.insert(Group { slots, ..group });
            }
        }
        self.queued += other.queued;
    }
}

/// A state of some qubits that has no place yet.
enum Factor {
    Phase(Complex64),
    Lone(Lone),
    Vector(Vector),
}

impl Factor {
    fn filled(
        home: &mut Home,
        qubits: usize,
        mut fill: impl FnMut(u64, &mut [Complex64]) -> Result<()>,
    ) -> Result<Self> {
        let mut few = [Complex64::ZERO; 2];
        Ok(match qubits {
            0 => fill(0, &mut few[..1]).map(|()| Self::Phase(unit(few[0])))?,
            1 => fill(0, &mut few).map(|()| Self::Lone(Lone::new(few)))?,
            _ => Self::Vector(Vector::filled(home, qubits, fill)?),
        })
    }

    fn of(home: &mut Home, amplitudes: &[Complex64]) -> Result<Self> {
        Self::filled(home, amplitudes.len().ilog2() as usize, |first, piece| {
            piece.copy_from_slice(&amplitudes[first as usize..][..piece.len()]);
            Ok(())
        })
    }
}
