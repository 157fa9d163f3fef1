//! The multinomial from the cell of each row, which lets the rows have clusters and sampling weights.

use super::{Multinomial, direction, empty_cells};
use crate::error::{Error, check_limit};
use crate::fit::{Estimate, Model, Request, Then, Units};
use crate::models::family::MAX_PARAMETERS;
use crate::models::family::estimate::estimate;
use crate::pn_model;

/// The most cells, empty ones included, whose counts take 2 GiB.
const MAX_CELLS: usize = 1 << 28;

/// A table as an exponential family, in the logarithms of the odds against its first occupied cell.
struct Cells {
    occupied: Vec<u32>,
}

#[pn_model]
impl Cells {
    const NAME: &str = "multinomial";

    fn statistics(&self, cell: u32) -> impl Iterator<Item = f64> {
        self.occupied[1..].iter().map(move |&other| f64::from(other == cell))
    }
    fn log_partition(theta: &[f64]) -> f64 {
        (1.0 + theta.iter().map(|t| t.exp()).sum::<f64>()).ln()
    }
    fn start(mean: &[f64]) -> Vec<f64> {
        let first = 1.0 - mean.iter().sum::<f64>();
        mean.iter().map(|share| (share / first).ln()).collect()
    }
    fn parameters(theta: &[f64]) -> Vec<f64> {
        let first = 1.0 / (1.0 + theta.iter().map(|t| t.exp()).sum::<f64>());
        let mut shares = vec![first];
        for t in theta {
            shares.push(t.exp() * first);
        }
        shares
    }
}

/// The rows are the indices of their cells. With clusters or sampling weights the closed forms no longer hold,
/// and the table is an exponential family like any other, with that limit on its size.
impl Model<[u32]> for Multinomial<'_> {
    type Error = Error;

    fn estimate(&self, cells: &[u32], request: &Request<'_>, then: Then<'_>) -> Result<(), Error> {
        let checked = request.units.check(cells.len())?;
        let sample = checked.sample();
        let size = sample.present().map(|row| cells[row] as usize + 1).max().unwrap_or(0);
        check_limit("the number of cells", size, MAX_CELLS)?;
        let mut counts = vec![0.0; size];
        sample.present().for_each(|row| counts[cells[row] as usize] += sample.count(row) as f64);
        let occupied = Vec::from_iter((0..size as u32).filter(|&cell| counts[cell as usize] > 0.0));
        if sample.grouping.is_none() || occupied.len() < 2 {
            let rows = Some(sample.present().count() as u64);
            let then: Then<'_> = &mut |estimate| then(Estimate { rows, ..estimate });
            return Model::<[f64]>::estimate(self, &counts, &request.in_units(Units::new()), then);
        }
        let what = "the number of occupied cells, with clusters or sampling weights,";
        check_limit(what, occupied.len(), MAX_PARAMETERS + 1)?;
        sample
            .clusters()
            .map_or(Ok(()), |it| it.check_factor("the cell", size, |row| cells[row] as usize))?;
        let name = |cell: usize| self.names.map_or_else(|| format!("cell {cell}"), |name| name(cell));
        let (family, request) =
            (Cells { occupied }, Request { divergence: Some(direction(request.divergence)), ..*request });
        let then: Then<'_> = &mut |mut estimate| {
            for (parameter, &cell) in estimate.parameters.iter_mut().zip(&family.occupied) {
                parameter.name = name(cell as usize);
            }
            estimate.warnings.extend(empty_cells(&counts, size - family.occupied.len(), &name, "cell"));
            then(estimate)
        };
        estimate(&family, cells, None, &request, then).map(drop)
    }
}
