//! The sums of a pass, which a device may still be working out.

use crate::Result;

/// Those of one member after another. Reading those of many passes only after the last saves a wait for each.
pub struct Sums(Box<dyn FnOnce() -> Result<Vec<f64>> + Send + Sync>);

impl Sums {
    pub(crate) fn ready(sums: Vec<f64>) -> Self {
        Self::later(|| Ok(sums))
    }

    pub(crate) fn later(read: impl FnOnce() -> Result<Vec<f64>> + Send + Sync + 'static) -> Self {
        Self(Box::new(read))
    }

    /// Waits for them.
    pub fn read(self) -> Result<Vec<f64>> {
        self.0()
    }
}
