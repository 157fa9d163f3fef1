//! Explanations as text.

use std::fmt::{Display, Formatter, Result};

use super::{Explanation, OutputTerms, PlanTable};

/// Three figures and a metric prefix.
fn metric(value: f64, unit: &str) -> String {
    let prefixes = ["", "k", "M", "G", "T", "P", "E"];
    let step = (value.max(1.0) * 1.0005).log10() as usize / 3;
    let Some(prefix) = prefixes.get(step) else { return format!("{value:.2e} {unit}").trim_end().to_owned() };
    let scaled = value / 1000_f64.powi(step as i32);
    let decimals = if step == 0 { 0 } else { 2 - ((scaled * 1.0005).log10() as usize).min(2) };
    format!("{scaled:.decimals$} {prefix}{unit}").trim_end().to_owned()
}

/// The terms and the plans. The generated Rust is in `code`.
impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "fn {}", self.function)?;
        self.binding.iter().try_for_each(|binding| write!(f, ", binding {binding}"))?;
        let sizes: Vec<String> = self.sizes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        writeln!(f, "{}{}", if sizes.is_empty() { "" } else { ", at " }, sizes.join(", "))?;
        if !self.bindings.is_empty() {
            writeln!(f, "bindings of this formula: {}", self.bindings.join(", "))?;
        }
        self.outputs.iter().try_for_each(|output| write!(f, "\n{output}"))?;
        for (at, plan) in self.plans.iter().enumerate() {
            match self.plans.len() {
                1 => writeln!(f, "\nplan")?,
                plans => writeln!(
                    f,
                    "\nplan {} of {plans}{}",
                    at + 1,
                    if plan.chosen { ", chosen at these sizes" } else { "" }
                )?,
            }
            let saving = metric(self.naive_flops / plan.flops.max(1.0), "");
            writeln!(
                f,
                "{plan}  naive summation: {}, {saving} times as many",
                metric(self.naive_flops, "flops")
            )?;
        }
        Ok(())
    }
}

impl Display for OutputTerms {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let mut section = |terms: &[String], state: &str| {
            writeln!(
                f,
                "{}: {} term{}{state}",
                self.name,
                terms.len(),
                if terms.len() == 1 { "" } else { "s" }
            )?;
            terms.iter().try_for_each(|term| writeln!(f, "  {term}"))
        };
        let sorted = |term: &String| {
            let mut letters: Vec<char> = term.chars().filter(|c| !c.is_lowercase()).collect();
            letters.sort_unstable();
            letters
        };
        // A mere change of letters and of order is not worth a second listing.
        if self.written.iter().map(sorted).eq(self.merged.iter().map(sorted)) {
            return section(&self.merged, "");
        }
        section(&self.written, " as written")?;
        section(&self.merged, " after merging")
    }
}

impl Display for PlanTable {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let mut rows = vec![["step", "pass", "kernel", "multiply-adds", "flops", "memory"].map(String::from)];
        for step in &self.steps {
            let (flops, bytes) = (metric(step.flops, ""), metric(step.bytes, "B"));
            rows.push([
                step.expression.clone(),
                step.passes.join(" x "),
                step.kernel.to_owned(),
                step.scaling.clone(),
                flops,
                bytes,
            ]);
        }
        let has_passes = self.steps.iter().any(|step| !step.passes.is_empty());
        let widths = [0, 1, 2, 3, 4, 5]
            .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        for row in &rows {
            for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
                match column {
                    1 if !has_passes => {}
                    4.. => write!(f, "  {cell:>width$}")?,
                    _ => write!(f, "  {cell:width$}")?,
                }
            }
            writeln!(f)?;
        }
        let (flops, bytes) = (metric(self.flops, "flops"), metric(self.bytes, "B"));
        writeln!(f, "  total: {} multiply-adds, {flops}, {bytes} of workspace", self.scaling)
    }
}
