//! Writes the steps whose targets are in the registers as operations, each in its cheapest form.

use ketmill_kernel::{Op, Pattern, Precision, footprint};
use num_complex::Complex64;

use super::draft::{Draft, Full};
use super::gate::{Matrix4, Wire, rounds_to_zero, unit, with_wires_swapped};
use super::layout::Layout;
use super::lean::{self, LeanDense};
use super::owed::Owed;
use super::queue::{Action, Step};

type Phases = Vec<(Pattern, Complex64)>;

/// More waiting phases than this are run, so that looking through them stays cheap.
const MOST_PHASES: usize = 1024;

/// The most that one phase can take.
const PHASE_FOOTPRINT: usize = footprint::SMALL + footprint::TERM;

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
    /// Phases that could run. Each waits until one of its wires is a target, where it often costs nothing:
    /// it joins the factor of that wire's rotation.
    phases: Phases,
    owed: Owed,
    /// The phases that the current step must come after.
    due: Phases,
}

impl Writer {
    /// Lean forms take longer to plan, and more range than `f16` has.
    pub fn new(precision: Precision, capacity: usize, is_large: bool) -> Self {
        let uses_lean_forms = is_large && precision != Precision::F16;
        Self {
            precision,
            capacity,
            uses_lean_forms,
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
        match *action {
            Action::Phase(factor) => {
                if self.phases.len() >= MOST_PHASES {
                    self.drain_phases(draft, layout)?;
                }
                self.phases.push((when, factor));
                return Ok(());
            }
            Action::Parity(factor) => {
                draft.require_room(footprint::SMALL)?;
                let (registers, when) = (draft.register_test(when), draft.condition(when, layout));
                let op = Op::Parity { registers, when, factor: draft.coefficients(&[factor]) };
                draft.push(op, footprint::SMALL);
                return Ok(());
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
            _ => {
                self.due.extend(self.owed.take_all(targets));
                self.write_due(draft, layout);
                let (slot, registers, when) =
                    (draft.slot(first), draft.register_test(when), draft.condition(when, layout));
                if let Action::Matrix(matrix) = action {
                    let matrix = draft.coefficients(&matrix[..]);
                    draft.push(Op::Matrix { slot, registers, when, matrix }, footprint::MATRIX);
                } else {
                    draft.push(Op::Flip { slot, registers, when }, footprint::SMALL);
                }
            }
        }
        Ok(())
    }

    /// Makes sure that the pass has room for a step and for its phases, which become due.
    fn make_way(&mut self, draft: &mut Draft, layout: &mut Layout, targets: u64) -> Result<(), Full> {
        let is_due = |phase: &(Pattern, Complex64)| phase.0.mask & targets != 0;
        let needed = footprint::DENSE
            + (self.phases.iter().filter(|phase| is_due(phase)).count() + 1) * PHASE_FOOTPRINT;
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

    fn rotate(
        &mut self,
        draft: &mut Draft,
        layout: &mut Layout,
        wire: Wire,
        phase: Complex64,
        tangent: f64,
        may_owe: bool,
    ) {
        // The phases that test no other register come last, and join the rotation.
        let joins = |when: Pattern| when.within(draft.registers) == wire.is(true);
        self.due.sort_by_key(|&(when, _)| (joins(when), when.within(draft.registers), when));
        let (apart, joined) = self.due.split_at(self.due.partition_point(|phase| !joins(phase.0)));
        write_phases(draft, layout, apart);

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
        self.due.sort_by_key(|&(when, _)| (when.within(draft.registers), when));
        write_phases(draft, layout, &self.due);
        self.due.clear();
    }

    fn drain_phases(&mut self, draft: &mut Draft, layout: &Layout) -> Result<(), Full> {
        while !self.phases.is_empty() {
            draft.require_room(PHASE_FOOTPRINT)?;
            self.due
                .extend(self.phases.drain(self.phases.len().saturating_sub(draft.room / PHASE_FOOTPRINT)..));
            self.write_due(draft, layout);
        }
        Ok(())
    }

    /// Ends the arithmetic of a pass. After the last step, all that waits follows as far as it fits.
    pub fn finish(&mut self, draft: &mut Draft, layout: &mut Layout, is_last: bool) {
        if is_last {
            self.phases.extend(self.owed.take_all(u64::MAX));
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
fn signs_of(wire: Wire, phases: &[(Pattern, Complex64)]) -> Option<(Complex64, u64)> {
    phases.iter().try_fold((Complex64::ONE, 0), |(own, signs), &(when, factor)| {
        match when.mask ^ wire.mask() {
            0 => Some((own * factor, signs)),
            other => (other.is_power_of_two() && when.value == when.mask && rounds_to_zero(factor + 1.0))
                .then_some((own, signs ^ other)),
        }
    })
}

/// One operation for each test of the registers, by which the phases are sorted.
fn write_phases(draft: &mut Draft, layout: &Layout, phases: &[(Pattern, Complex64)]) {
    let registers = draft.registers;
    for group in phases.chunk_by(|a, b| a.0.within(registers) == b.0.within(registers)) {
        let factor = draft.factor(Complex64::ONE, group, layout);
        draft.push(Op::Scale { registers: draft.register_test(group[0].0), factor }, footprint::SMALL);
    }
}

fn scale_all(draft: &mut Draft, layout: &mut Layout, gain: f64, footprint: usize) {
    layout.scale /= gain;
    draft.scale(gain.into(), layout, footprint);
}
