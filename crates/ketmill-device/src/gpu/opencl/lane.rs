//! A queue for copies, and the pinned memory at which they stop.

use std::{ptr, slice};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use crate::Result;
use crate::gpu::common::link::PIECE_BYTES;

/// OpenCL cannot pin given memory, but drivers pin what they allocate on the host for a buffer that is mapped.
pub struct Lane {
    commands: CommandQueue,
    buffer: Buffer<u8>,
    mapped: cl_mem,
}

// SAFETY: the mapping is this lane's alone, and valid on any thread.
unsafe impl Send for Lane {}

impl Lane {
    pub fn new(context: &Context) -> Result<Self> {
        let (commands, mut mapped) = (CommandQueue::create_default(context, 0)?, ptr::null_mut());
        let (placement, access) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: there is no host pointer, and the whole buffer is mapped when the call returns.
        let buffer = unsafe {
            let buffer = Buffer::create(context, placement, PIECE_BYTES, ptr::null_mut())?;
            commands.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, PIECE_BYTES, &mut mapped, &[])?;
            mapped.cast::<u8>().write_bytes(0, PIECE_BYTES);
            buffer
        };
        Ok(Self { commands, buffer, mapped })
    }

    /// The queue, and so many bytes of the memory.
    pub fn parts(&mut self, bytes: usize) -> (&CommandQueue, &mut [u8]) {
        // SAFETY: it is mapped and initialised until this lane is dropped.
        (&self.commands, &mut unsafe { slice::from_raw_parts_mut(self.mapped.cast(), PIECE_BYTES) }[..bytes])
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: this is the buffer's mapping, and nothing uses it any more.
        let _ = unsafe { self.commands.enqueue_unmap_mem_object(self.buffer.get(), self.mapped, &[]) };
        let _ = self.commands.finish();
    }
}
