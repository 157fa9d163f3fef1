//! Writes one macro call and one test for each hazardous or random formula.

#[path = "../src/case.rs"]
mod case;
mod hazards;
mod random;
mod source;

const RANDOM_CASES: u64 = 140;

fn main() {
    let hazards = hazards::cases().map(|(name, case)| source::test(&name, case, "f64"));
    // Another first seed tries other formulas.
    let first: u64 = std::env::var("PNCRIT_FIRST_FORMULA").map_or(0, |seed| seed.parse().expect("a number"));
    let random = (first..first + RANDOM_CASES).map(|seed| {
        let case = random::case(seed);
        // The rounding that a finite difference is allowed would hide everything in `f32`.
        let scalar = if seed % 8 == 0 && !case.differentiated { "f32" } else { "f64" };
        source::test(&format!("random_{seed}"), case, scalar)
    });
    let path = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("set by cargo")).join("cases.rs");
    std::fs::write(path, hazards.chain(random).collect::<String>()).expect("OUT_DIR is writable");
    println!("cargo::rerun-if-env-changed=PNCRIT_FIRST_FORMULA");
}
