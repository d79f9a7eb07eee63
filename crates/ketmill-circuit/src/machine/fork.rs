//! Passes a conditional statement without deciding the measurements that it reads.

use super::program::{Callee, Instruction};
use super::{Machine, Step, Ticket};
use crate::classical::Stop;
use crate::gate::GateOp;
use crate::noise::Noise;

/// A condition on eight bits has this many.
const MOST_PATHS: usize = 256;

/// Gates that act in the shots in which some measurements have given values.
#[derive(Clone, Debug, Default)]
pub struct Guarded {
    /// Those measurements and values.
    pub when: Vec<(Ticket, bool)>,
    /// The gates, in order.
    pub gates: Vec<GateOp>,
    /// The channels among them, in order.
    pub noise: Vec<Noise>,
}

/// Whether an instruction writes no variable, makes no call and goes forward.
fn is_plain(instruction: &Instruction, address: usize) -> bool {
    use Instruction::{
        Apply, Compute, Duplicate, Exchange, Gate, Jump, JumpIf, Load, Pop, Push, Read, Refer,
    };
    match instruction {
        Gate(_)
        | Instruction::Noise(_)
        | Push(_)
        | Pop
        | Duplicate
        | Exchange
        | Compute(_)
        | Load(_)
        | Refer(_)
        | Read => true,
        Apply(application) => matches!(application.callee, Callee::Standard(_)),
        Jump(to) | JumpIf(_, to) => *to > address,
        _ => false,
    }
}

impl Machine<'_> {
    /// Another answer to a [`Step::Need`]: tries each value of the measurements that are needed, until all paths meet
    /// again. If they do nothing but apply gates, this goes on from there with no ticket resolved, and gives each path.
    /// No two of those hold in one shot.
    ///
    /// Otherwise, or if there are more than 256 paths, it changes nothing and gives `None`.
    pub fn try_every_path(&mut self) -> Option<Vec<Guarded>> {
        let mut paths = vec![(self.clone(), Guarded::default())];
        loop {
            let position = |machine: &Self| (machine.counter, machine.stack.is_empty());
            let last = (0..paths.len()).min_by_key(|&path| position(&paths[path].0))?;
            let (counter, is_between_statements) = position(&paths[last].0);
            if is_between_statements && paths.iter().all(|(machine, _)| machine.counter == counter) {
                self.steps = paths.iter().map(|(machine, _)| machine.steps).max()?;
                (self.counter, self.lane) = (counter, 0);
                self.stack.clear();
                return Some(paths.into_iter().map(|(_, guarded)| guarded).collect());
            }
            let instruction = self.program().code.get(counter).filter(|&next| is_plain(next, counter))?;
            let (count, (machine, guarded)) = (paths.len(), &mut paths[last]);
            match machine.execute(instruction) {
                Ok(Some(Step::Gate(gate))) => {
                    guarded.gates.push(gate.into_owned());
                    guarded.noise.extend(machine.due.take());
                }
                Ok(Some(Step::Noise(noise))) => guarded.noise.push(noise),
                Ok(None) => {}
                Err(Stop::Need(ticket)) if count < MOST_PATHS => {
                    let mut other = (machine.clone(), guarded.clone());
                    for ((machine, guarded), value) in [(&mut paths[last], false), (&mut other, true)] {
                        machine.resolve(ticket, value);
                        guarded.when.push((ticket, value));
                    }
                    paths.push(other);
                }
                _ => return None,
            }
        }
    }
}
