//! How many bins can a sample support?

use pncrit::Options;
use pncrit::family::{Binning, Spacing, histogram};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let values: Vec<f64> = Beta::new(2.0, 3.0)?.sample_iter(generator).take(500).collect();
    for spacing in [Spacing::EqualWidth, Spacing::EqualCount] {
        let finest = histogram(&values, &Binning { spacing, ..Binning::default() }, &Options::default())?;
        for (ends, &count) in finest.edges.windows(2).zip(&finest.counts) {
            println!("{:.3} to {:.3} {}", ends[0], ends[1], "#".repeat(count as usize));
        }
        println!("\n{}\n", finest.report);
    }
    Ok(())
}
