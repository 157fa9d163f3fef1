//! One study split over several processes or machines.
//!
//! `job_array run TASK` prints the replicates of one task as JSON. `job_array merge FILE...` joins
//! them and prints the results as CSV, which is what `job_array whole TASKS` prints from one process.

use pncrit::family::Gamma;
use pncrit::simulation::{Replicates, Study, Truth};
use rand::RngExt;
use rand_distr::StandardNormal;

const REPLICATES_PER_TASK: u64 = 5000;

fn run(tasks: std::ops::Range<u64>) -> Result<Replicates, pncrit::Error> {
    let truth = Truth::sampler(100_000, 1, |random| (0.5 * random.sample::<f64, _>(StandardNormal)).exp())?;
    let replicates = tasks.start * REPLICATES_PER_TASK..tasks.end * REPLICATES_PER_TASK;
    Study::new(&[50, 100]).replicates(replicates).family(&Gamma, &truth)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["run", task] => {
            let task = u64::from(task.parse::<u32>()?);
            println!("{}", serde_json::to_string(&run(task..task + 1)?)?);
        }
        ["whole", tasks] => print!("{}", run(0..tasks.parse::<u32>()?.into())?.summary().to_csv()),
        ["merge", ref files @ ..] => {
            let mut parts = Vec::new();
            for file in files {
                parts.push(serde_json::from_slice(&std::fs::read(file)?)?);
            }
            print!("{}", Replicates::merge(parts)?.summary().to_csv());
        }
        _ => return Err("usage: job_array run TASK | merge FILE... | whole TASKS".into()),
    }
    Ok(())
}
