//! c2 of a fitted regression.

use super::first_order::Fitted;
use super::sample::Block;
use crate::Error;
use crate::likelihood::sandwich::Sandwich;

impl Fitted<'_> {
    pub fn c2(&self, block: &mut Block, _sandwich: &Sandwich) -> Result<f64, Error> {
        self.expectations.load_higher(self.sample.model, block);
        Ok(0.0)
    }
}
