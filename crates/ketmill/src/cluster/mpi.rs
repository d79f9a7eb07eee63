//! The network of MPI's world communicator.

use mpi::Threading;
use mpi::datatype::PartitionMut;
use mpi::environment::{self, Universe};
use mpi::point_to_point::send_receive_into;
use mpi::traits::{Communicator, CommunicatorCollectives};

use super::{Cluster, Network};
use crate::{Error, ErrorKind, Result};

struct Mpi {
    universe: Universe,
    position: [usize; 2],
}

/// The launcher has started `size` processes.
pub fn join(size: usize) -> Result<Cluster> {
    let failed = |cause: &str| Error::new(ErrorKind::Device, format_args!("cannot use MPI: {cause}"));
    let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized)
        .ok_or_else(|| failed("this process has started it before"))?;
    let position = [universe.world().rank(), universe.world().size()].map(|number| number as usize);
    if threading < Threading::Serialized {
        return Err(failed("the library does not allow threads"));
    } else if position[1] != size {
        return Err(failed(&format!(
            "it connects {} of the {size} processes; use the mpirun of the library that ketmill was built with, or srun --mpi=pmix",
            position[1]
        )));
    }
    Ok(Cluster::over(Mpi { universe, position }, environment::processor_name().ok()))
}

impl Network for Mpi {
    fn position(&self) -> [usize; 2] {
        self.position
    }

    /// Counts are signed and have 32 bits.
    fn most_bytes(&self) -> usize {
        1 << 30
    }

    fn all_gather(&self, words: &[u64], counts: &[usize]) -> Vec<u64> {
        let mut all = vec![0; counts.iter().sum()];
        let counts: Vec<i32> = counts.iter().map(|&count| count as i32).collect();
        let starts: Vec<i32> =
            counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect();
        self.universe
            .world()
            .all_gather_varcount_into(words, &mut PartitionMut::new(&mut all[..], counts, starts));
        all
    }

    fn trade(&self, peer: usize, sent: &[u8], received: &mut [u8]) {
        let world = self.universe.world();
        let peer = world.process_at_rank(peer as i32);
        send_receive_into(sent, &peer, received, &peer);
    }
}

impl Drop for Mpi {
    /// Finalising would wait for ranks that wait for this one.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.universe.world().abort(101);
        }
    }
}
