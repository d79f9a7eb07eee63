//! Calls of gates and subroutines.
//!
//! A defined gate runs like a subroutine, so its expansion takes no memory. Under `inv` or `pow` its gates
//! are recorded instead of applied, and then replayed in their new form.

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

use super::program::{Application, Callee};
use super::{Machine, Step};
use crate::classical::{Eval, Type, Value, check_weight};
use crate::error::bail;
use crate::gate::{Control, Exponent, GateOp, Sequence, check_distinct};
use crate::limits;
use crate::noise::Noise;
use crate::parameter::Expression;

#[derive(Clone, Debug)]
pub(super) struct Frame {
    /// The address of the first local variable.
    pub base: usize,
    /// The bytes of local variables, in this call and those that led to it.
    weight: usize,
    /// The instruction and the lane at which the caller goes on.
    resume: (usize, usize),
    /// How many controls the caller had.
    outer_controls: usize,
    modified: Option<Box<Modified>>,
    /// If the noise model names the gate, its noise.
    noise: Option<Option<Noise>>,
}

impl Frame {
    /// Where the caller goes on.
    pub fn caller(&self) -> usize {
        self.resume.0
    }
}

/// What is to be done with the gates that a call records.
#[derive(Clone, Debug)]
struct Modified {
    exponents: Vec<Exponent>,
    /// The caller's controls and those of the call, set aside since they play no part in the power.
    controls: Vec<Control>,
}

#[derive(Clone, Debug)]
pub(super) struct Replay {
    gates: Arc<Sequence>,
    controls: Vec<Control>,
    position: usize,
}

impl<'c> Machine<'c> {
    /// Does the next part of a gate call: a gate that is being replayed, or the next lane.
    pub(super) fn apply(&mut self, application: &Application) -> Eval<Option<Step<'c>>> {
        if let Some(replay) = &mut self.replay {
            if let Some(gate) = replay.gates.get(replay.position) {
                replay.position += 1;
                let gate = gate.clone().under(&replay.controls);
                return self.emit(Cow::Owned(gate));
            }
            self.replay = None;
        }
        let first = self.stack.len() - application.arity();
        let values = &self.stack[first..];
        if self.lane == application.lanes(values)? {
            self.stack.truncate(first);
            return self.jump(self.counter + 1);
        }
        let arguments = application.arguments(values, self.lane)?;
        self.spend(values.len() + 64 * arguments.exponents.len())?;
        let routine = match application.callee {
            Callee::Defined(routine) => routine,
            Callee::Standard(gate) => {
                let gate = application.standard(gate, &arguments)?;
                self.lane += 1;
                return self.emit(Cow::Owned(gate.under(&self.controls)));
            }
        };

        check_distinct(&arguments.qubits)?;
        let (controls, targets) = arguments.qubits.split_at(application.controls.len());
        let mut frame = self.frame(routine, (self.counter, self.lane + 1))?;
        self.controls.extend(
            controls.iter().zip(&application.controls).map(|(&qubit, &value)| Control { qubit, value }),
        );
        if !arguments.exponents.is_empty() {
            let controls = mem::take(&mut self.controls);
            frame.modified = Some(Box::new(Modified { exponents: arguments.exponents, controls }));
            self.recordings.push(Vec::new());
        }
        if self.controls.is_empty()
            && self.recordings.is_empty()
            && let Some(name) = &self.program().routines[routine].gate
            && let Some(noise) = self.noise.take_if(|noise| noise.names(name))
        {
            frame.noise = Some(noise.after(name, targets.iter().copied())?);
        }
        let value =
            |angle: Expression| angle.constant().map_or(Value::Symbolic(angle, Type::FLOAT), Value::float);
        self.memory.extend(arguments.angles.into_iter().map(value));
        self.memory.extend(targets.iter().copied().map(Value::Qubit));
        self.enter(routine, frame)
    }

    pub(super) fn call(&mut self, routine: usize) -> Eval<Option<Step<'c>>> {
        let frame = self.frame(routine, (self.counter + 1, 0))?;
        let first = self.stack.len() - self.program().routines[routine].arguments;
        self.memory.extend(self.stack.drain(first..));
        self.enter(routine, frame)
    }

    fn frame(&mut self, routine: usize, resume: (usize, usize)) -> Eval<Frame> {
        if self.frames.len() == limits::CALL_DEPTH {
            bail!("calls are nested past the limit of {} levels", limits::CALL_DEPTH);
        }
        let routine = &self.program().routines[routine];
        self.spend(routine.locals)?;
        let weight = check_weight(routine.weight + self.frames.last().map_or(0, |frame| frame.weight))?;
        Ok(Frame {
            base: self.memory.len(),
            weight,
            resume,
            outer_controls: self.controls.len(),
            modified: None,
            noise: None,
        })
    }

    fn enter(&mut self, routine: usize, frame: Frame) -> Eval<Option<Step<'c>>> {
        let routine = &self.program().routines[routine];
        self.memory.resize(frame.base + routine.locals, Value::Absent);
        self.frames.push(frame);
        self.jump(routine.entry)
    }

    pub(super) fn leave(&mut self) -> Eval<Option<Step<'c>>> {
        let frame = self.frames.pop().expect("only a routine returns");
        self.memory.truncate(frame.base);
        (self.counter, self.lane) = frame.resume;
        if let Some(modified) = frame.modified {
            self.controls.clone_from(&modified.controls);
            let mut gates = Sequence::new(self.recordings.pop().expect("a modified call has a recording"));
            for exponent in modified.exponents {
                gates = gates.pow(exponent, |steps| self.spend(steps))?;
            }
            self.replay = Some(Replay { gates: Arc::new(gates), controls: modified.controls, position: 0 });
        }
        self.controls.truncate(frame.outer_controls);
        let Some(noise) = frame.noise else { return Ok(None) };
        self.noise = self.circuit.noise.as_deref();
        Ok(noise.map(Step::Noise))
    }

    /// Hands a gate to the simulator, or to the innermost recording.
    pub(super) fn emit(&mut self, gate: Cow<'c, GateOp>) -> Eval<Option<Step<'c>>> {
        self.spend(gate.controls().len())?;
        if self.recordings.is_empty() {
            if let Some(noise) = self.noise {
                self.due = noise.after_gate(&gate)?;
            }
            return Ok(Some(Step::Gate(gate)));
        }
        let innermost = self.recordings.len() - 1;
        self.recordings[innermost].push(gate.into_owned());
        // Counting is left to every so often, since recordings may be nested deeply.
        if self.recordings[innermost].len().is_multiple_of(256)
            && self.recordings.iter().map(Vec::len).sum::<usize>() > limits::MODIFIED_GATES
        {
            bail!("a gate under `inv` or `pow` expands past the limit of {} gates", limits::MODIFIED_GATES);
        }
        Ok(None)
    }
}
