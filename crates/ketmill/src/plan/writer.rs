//! Writes the steps whose targets are in the registers as operations, each in its cheapest form.

use ketmill_kernel::{Op, Pattern, Precision, Summand, footprint};
use num_complex::Complex64;

use super::blanks::Blank;
use super::draft::{Draft, Full, Phase, merged};
use super::gate::{Matrix4, Wire, rounds_to_zero, unit, with_wires_swapped};
use super::layout::Layout;
use super::lean::{self, LeanDense};
use super::owed::Owed;
use super::queue::{Action, Step};
use super::verbatim::{Effect, Form, renumbered, swapped};

type Phases = Vec<Phase>;

/// More waiting phases than this are run, so that looking through them stays cheap.
const MOST_PHASES: usize = 1024;

/// Rotations and collapses move the stored norm away from one. Within this factor, f32 is far from
/// overflow and from subnormal numbers.
const NORM_RANGE: f64 = (1u64 << 24) as f64;

/// The norm with which `f16` is stored. It is half of the largest number, so a drifting norm cannot overflow,
/// and amplitudes of `2^(-n/2)` stay clear of the subnormal numbers.
pub const HALF_NORM: f64 = (1 << 15) as f64;

/// Lasts for one flush.
pub struct Writer {
    precision: Precision,
    /// The capacity of a pass.
    capacity: usize,
    uses_lean_forms: bool,
    differentiates: bool,
    /// The most that one phase can take.
    phase_footprint: usize,
    /// Phases that could run. Each waits until one of its wires is a target, where it often costs nothing:
    /// it joins the factor of that wire's rotation.
    phases: Phases,
    owed: Owed,
    /// The phases that the current step must come after.
    due: Phases,
}

impl Writer {
    /// Lean forms take longer to plan, and more range than `f16` has. What they leave owed would skew a sum.
    pub fn new(precision: Precision, capacity: usize, is_large: bool, differentiates: bool) -> Self {
        let uses_lean_forms = is_large && !differentiates && precision != Precision::F16;
        Self {
            precision,
            capacity,
            uses_lean_forms,
            differentiates,
            phase_footprint: footprint::SMALL
                + footprint::TERM
                + usize::from(differentiates) * footprint::PROBE,
            phases: Phases::new(),
            owed: Owed::new(),
            due: Phases::new(),
        }
    }

    /// Whether all that it was given is written.
    pub fn is_done(&self) -> bool {
        self.phases.is_empty() && self.owed.is_empty()
    }

    pub fn write(&mut self, draft: &mut Draft, layout: &mut Layout, step: &Step) -> Result<(), Full> {
        let &Step { targets, when, ref action, .. } = step;
        match action {
            &Action::Phase(factor) => return self.wait(draft, layout, (when, factor).into()),
            &Action::Parity(factor) => return self.parity(draft, layout, (when, factor).into()),
            Action::Verbatim(effect) if let Effect::Phase(form) | Effect::Parity(form) = &**effect => {
                let phase = Phase { when, factor: Complex64::ONE, form: form.clone() };
                return if let Effect::Phase(_) = **effect {
                    self.wait(draft, layout, phase)
                } else {
                    self.parity(draft, layout, phase)
                };
            }
            _ => self.make_way(draft, layout, targets)?,
        }

        let (first, may_owe) = (Wire::first_in(targets), self.uses_lean_forms && !step.is_flipped_next);
        match action {
            &Action::Rotate { phase, tangent } => self.rotate(draft, layout, first, phase, tangent, may_owe),
            Action::Dense(matrix) => {
                self.write_due(draft, layout);
                self.dense(draft, layout, [first, Wire::first_in(targets ^ first.mask())], matrix, may_owe);
            }
            Action::Verbatim(effect) if let Effect::Turn(form) = &**effect => {
                self.turn(draft, layout, first, form)
            }
            _ => {
                self.due.extend(self.owed.take_all(targets).map(Phase::from));
                self.write_due(draft, layout);
                let slots = [first, Wire(targets.ilog2() as u8)].map(|wire| draft.slot(wire));
                let (slot, registers, when) =
                    (slots[0], draft.register_test(when), draft.condition(when, layout));
                let (op, footprint) = match action {
                    Action::Matrix(matrix) => (
                        Op::Matrix { slot, registers, when, matrix: draft.coefficients(&matrix[..]) },
                        footprint::MATRIX,
                    ),
                    Action::Verbatim(effect) if let Effect::Matrix(entries) = &**effect => match slots {
                        [low, high] if low == high => (
                            Op::Matrix { slot, registers, when, matrix: draft.entries(entries) },
                            footprint::MATRIX,
                        ),
                        [low, high] if low < high => {
                            (Op::Dense { slots, matrix: draft.entries(entries) }, footprint::DENSE)
                        }
                        [high, low] => (
                            Op::Dense {
                                slots: [low, high],
                                matrix: draft.entries(&renumbered(entries, swapped)),
                            },
                            footprint::DENSE,
                        ),
                    },
                    _ => (Op::Flip { slot, registers, when }, footprint::SMALL),
                };
                draft.push(op, footprint);
            }
        }
        Ok(())
    }

    fn wait(&mut self, draft: &mut Draft, layout: &Layout, phase: Phase) -> Result<(), Full> {
        if self.phases.len() >= MOST_PHASES {
            self.drain_phases(draft, layout)?;
        }
        self.phases.push(phase);
        Ok(())
    }

    fn parity(
        &mut self,
        draft: &mut Draft,
        layout: &Layout,
        Phase { when, factor, form }: Phase,
    ) -> Result<(), Full> {
        draft.require_room(self.phase_footprint - footprint::TERM)?;
        let registers = draft.register_test(when);
        // The odd half is the whole less the signed sum, over two. The whole is a global phase.
        draft.sum(
            Summand::Signed(registers),
            self.differentiates.then(|| (when, form.clone())),
            -0.5,
            layout,
        );
        let op =
            Op::Parity { registers, when: draft.condition(when, layout), factor: draft.phase(factor, form) };
        draft.push(op, footprint::SMALL);
        Ok(())
    }

    /// Makes sure that the pass has room for a step and for its phases, which become due.
    fn make_way(&mut self, draft: &mut Draft, layout: &mut Layout, targets: u64) -> Result<(), Full> {
        let is_due = |phase: &Phase| phase.when.mask & targets != 0;
        let needed = footprint::DENSE
            + (self.phases.iter().filter(|phase| is_due(phase)).count() + 1) * self.phase_footprint;
        if needed > draft.room && needed > self.capacity / 2 {
            // Not even a new pass would hold them all.
            self.drain_phases(draft, layout)?;
        }
        draft.require_room(needed)?;
        if !(1.0 / NORM_RANGE..NORM_RANGE).contains(&layout.scale) {
            // A power of two is exact. Operations let the norm grow, so it starts near the low end.
            let gain = (layout.scale * 4.0 / NORM_RANGE).log2().round().exp2();
            scale_all(draft, layout, gain, footprint::SMALL);
        }
        layout.live |= targets;
        self.due.extend(self.phases.extract_if(.., |phase| is_due(phase)));
        Ok(())
    }

    /// Leaves only the phases due that test no other register. They join the factor of the wire's rotation.
    fn write_apart(&mut self, draft: &mut Draft, layout: &Layout, wire: Wire) {
        let joins = |when: Pattern| when.within(draft.registers) == wire.is(true);
        self.due.sort_by_key(|&Phase { when, .. }| (joins(when), when.within(draft.registers), when));
        let apart = self.due.partition_point(|phase| !joins(phase.when));
        self.write_phases(draft, layout, &self.due[..apart]);
        self.due.drain(..apart);
        self.weigh(draft, layout, &self.due);
    }

    fn turn(&mut self, draft: &mut Draft, layout: &Layout, wire: Wire, form: &Form) {
        self.write_apart(draft, layout, wire);
        let (slot, factor) = (draft.slot(wire), draft.factor(self.owed.take(wire), &self.due, layout));
        let op = Op::Turn { slot, factor, shears: draft.blank(Blank::Shears(form.clone())) };
        draft.push(op, footprint::SMALL);
        // The generator is -Y.
        draft.sum(
            Summand::Current(slot),
            self.differentiates.then(|| (Pattern::default(), form.clone())),
            -2.0,
            layout,
        );
        self.due.clear();
    }

    fn rotate(
        &mut self,
        draft: &mut Draft,
        layout: &mut Layout,
        wire: Wire,
        phase: Complex64,
        tangent: f64,
        may_owe: bool,
    ) {
        self.write_apart(draft, layout, wire);
        let joined = &self.due;
        let (slot, phase) = (draft.slot(wire), phase * self.owed.take(wire));
        let lean = signs_of(wire, joined).filter(|_| may_owe).and_then(|(factor, signs)| {
            let mix = lean::mix([-phase * factor * tangent, phase * factor / tangent])?;
            self.owed.accept(&[(wire, tangent.into())]).then_some((mix, signs))
        });
        let (op, tangent) = if let Some((mix, signs)) = lean {
            let signs = draft.condition(Pattern { mask: signs, value: 0 }, layout);
            (Op::LeanRotate { slot, signs, mix: draft.coefficients(&mix.coefficients()) }, tangent)
        } else {
            let factor = draft.factor(phase, joined, layout);
            (
                Op::Rotate { slot, factor, tangent: draft.coefficients(&[tangent.into()]) },
                self.precision.round(tangent),
            )
        };
        layout.scale /= (tangent * tangent + 1.0).sqrt();
        draft.push(op, footprint::SMALL);
        self.due.clear();
    }

    fn dense(
        &mut self,
        draft: &mut Draft,
        layout: &mut Layout,
        mut wires: [Wire; 2],
        matrix: &Matrix4,
        may_owe: bool,
    ) {
        let mut matrix = *matrix;
        if draft.slot(wires[0]) > draft.slot(wires[1]) {
            (wires, matrix) = ([wires[1], wires[0]], with_wires_swapped(&matrix));
        }
        let (slots, [low, high]) =
            (wires.map(|wire| draft.slot(wire)), wires.map(|wire| self.owed.take(wire)));
        let lean = may_owe.then(|| LeanDense::new(&matrix, [low, high])).flatten();
        let op = match lean.filter(|lean| self.owed.accept(&[0, 1].map(|i| (wires[i], lean.owed[i])))) {
            Some(LeanDense { coefficients, common, .. }) => {
                (layout.scale, layout.phase) =
                    (layout.scale * common.norm_sqr().sqrt(), layout.phase * unit(common));
                Op::LeanDense { slots, mixes: draft.coefficients(&coefficients) }
            }
            None => {
                let columns = [Complex64::ONE, low, high, low * high];
                matrix.iter_mut().zip(columns.iter().cycle()).for_each(|(entry, factor)| *entry *= factor);
                Op::Dense { slots, matrix: draft.coefficients(&matrix) }
            }
        };
        draft.push(op, footprint::DENSE);
    }

    fn write_due(&mut self, draft: &mut Draft, layout: &Layout) {
        self.due.sort_by_key(|&Phase { when, .. }| (when.within(draft.registers), when));
        self.write_phases(draft, layout, &self.due);
        self.due.clear();
    }

    /// One operation for each test of the registers, by which the phases are sorted.
    fn write_phases(&self, draft: &mut Draft, layout: &Layout, phases: &[Phase]) {
        let registers = draft.registers;
        for group in phases.chunk_by(|a, b| a.when.within(registers) == b.when.within(registers)) {
            self.weigh(draft, layout, group);
            let factor = draft.factor(Complex64::ONE, group, layout);
            draft.push(Op::Scale { registers: draft.register_test(group[0].when), factor }, footprint::SMALL);
        }
    }

    /// Takes the means for phases that have one test of the registers.
    fn weigh(&self, draft: &mut Draft, layout: &Layout, phases: &[Phase]) {
        if let (true, Some(first)) = (self.differentiates, phases.first()) {
            draft.sum(
                Summand::Weight(draft.register_test(first.when)),
                merged(phases).map(|phase| (phase.when, phase.form)),
                1.0,
                layout,
            );
        }
    }

    fn drain_phases(&mut self, draft: &mut Draft, layout: &Layout) -> Result<(), Full> {
        while !self.phases.is_empty() {
            draft.require_room(self.phase_footprint)?;
            self.due.extend(
                self.phases.drain(self.phases.len().saturating_sub(draft.room / self.phase_footprint)..),
            );
            self.write_due(draft, layout);
        }
        Ok(())
    }

    /// Ends the arithmetic of a pass. After the last step, all that waits follows as far as it fits.
    pub fn finish(&mut self, draft: &mut Draft, layout: &mut Layout, is_last: bool) {
        if is_last {
            self.phases.extend(self.owed.take_all(u64::MAX).map(Phase::from));
            let _ = self.drain_phases(draft, layout);
        }
        let gain = self.precision.round(HALF_NORM * layout.scale);
        if self.precision == Precision::F16 && (gain - 1.0).abs() > 1e-6 {
            scale_all(draft, layout, gain, 0);
        }
    }
}

/// If the phases on a wire's ones are only its own and signs that each test one other wire: the product of the
/// former, and the wires of the latter.
fn signs_of(wire: Wire, phases: &[Phase]) -> Option<(Complex64, u64)> {
    phases.iter().try_fold((Complex64::ONE, 0), |(own, signs), &Phase { when, factor, ref form }| {
        match when.mask ^ wire.mask() {
            _ if !form.is_zero() => None,
            0 => Some((own * factor, signs)),
            other => (other.is_power_of_two() && when.value == when.mask && rounds_to_zero(factor + 1.0))
                .then_some((own, signs ^ other)),
        }
    })
}

fn scale_all(draft: &mut Draft, layout: &mut Layout, gain: f64, footprint: usize) {
    layout.scale /= gain;
    draft.scale(gain.into(), layout, footprint);
}
