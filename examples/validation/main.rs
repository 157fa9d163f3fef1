//! Tests the expansion against the simulated risk: `validation [REPLICATES [FIGURE.svg]]`.

mod cases;

use pncrit::plot::grid;
use pncrit::simulation::Study;

const SIZES: [usize; 4] = [100, 200, 400, 800];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let replicates = arguments.next().map_or(Ok(1_000_000), |count| count.parse())?;
    let study = Study::new(&SIZES).replicates(0..replicates);
    println!("| case | c1 | {} | limit | c2 | failed |", SIZES.map(|n| format!("n = {n}")).join(" | "));
    println!("{}|", "|---".repeat(SIZES.len() + 5));
    let mut charts = Vec::new();
    for (name, run) in cases::CASES.into_iter().chain(cases::FURTHER_CASES) {
        let mut summary = run(&study)?.summary();
        let simulated = summary.rows.iter().map(|row| row.c2_simulated.zip(row.c2_simulated_se));
        let cells: Vec<String> = simulated
            .chain([summary.c2_limit()])
            .map(|figure| figure.map_or("–".into(), |(value, se)| format!("{value:.2} ± {se:.2}")))
            .collect();
        let (c1, c2) = (summary.prediction.c1, summary.prediction.c2);
        let failed: usize = summary.rows.iter().map(|row| row.failed).sum();
        println!("| {name} | {c1:.3} | {} | {c2:.2} | {failed} |", cells.join(" | "));
        summary.prediction.model = name.into();
        charts.push(summary.second_order_chart());
    }
    if let Some(path) = arguments.next() {
        std::fs::write(path, grid(&charts, 2))?;
    }
    Ok(())
}
