//! `pncrit explain`

use std::io::Read;
use std::path::Path;

use pncrit::inspect::{
    self, COROLLARY1, ExplainError, Explanation, ModelExpansion, PlanRow, PlanTable, Request, THEOREM1,
};
use serde_json::{Value, json};

use crate::cli::arguments::Explain;
use crate::cli::output::Output;
use crate::cli::{Failure, input, limits};

/// Shows the terms and plans of each `contractions!` call, and the expansion of each `#[pn_model]`.
pub fn explain(arguments: &Explain, output: Output) -> Result<(), Failure> {
    let (source, name) = source(&arguments.source)?;
    let refusal = |error: ExplainError| match error {
        ExplainError::Unknown { .. } => Failure::Usage(error.to_string()),
        ExplainError::Source(errors) => {
            let located = errors.into_iter().map(|error| {
                let start = error.span().start();
                format!("{name}:{}:{}: {error}", start.line, start.column + 1)
            });
            Failure::Refused(located.collect::<Vec<_>>().join("\n"))
        }
    };
    let request = Request { binding: arguments.binding.clone(), sizes: arguments.sizes.clone() };
    let formulas = inspect::explain(&source, &request).map_err(refusal)?;
    let models = inspect::explain_models(&source).map_err(|error| refusal(error.into()))?;
    if formulas.is_empty() && models.is_empty() {
        return Err(Failure::Refused(format!("{name} has no contractions! call and no #[pn_model] item")));
    }

    // A model has no plan, so its code is all that there is to show.
    let shows_models = arguments.code || formulas.is_empty();
    let formula_text =
        |it: &Explanation| if arguments.code { format!("{it}\n{}", it.code) } else { it.to_string() };
    let model_text = |it: &ModelExpansion| {
        format!(
            "#[pn_model] on {}{}",
            it.name,
            if shows_models { format!(":\n\n{}", it.code) } else { ": see --code".into() }
        )
    };
    let sections = formulas.iter().map(formula_text).chain(models.iter().map(model_text));
    let text = sections.map(|section| section.trim_end().to_owned()).collect::<Vec<_>>().join("\n\n");
    let data = json!({
        "formulas": Vec::from_iter(formulas.iter().map(|it| formula_json(it, arguments.code))),
        "models": Vec::from_iter(models.iter().map(|it| json!({"name": it.name, "code": it.code}))),
    });
    output.print(&data, text)
}

/// The Rust source that `path` stands for, and what messages call it.
fn source(path: &Path) -> Result<(String, String), Failure> {
    for (name, source) in [("theorem1", THEOREM1), ("corollary1", COROLLARY1)] {
        if path == Path::new(name) {
            return Ok((source.into(), name.into()));
        }
    }
    let (bytes, name) = input::open(path)?;
    match std::io::read_to_string(bytes.take(limits::SOURCE_BYTES + 1)) {
        Ok(source) if source.len() as u64 <= limits::SOURCE_BYTES => Ok((source, name)),
        Ok(_) => {
            Err(Failure::Refused(format!("{name} is over the limit of {} MiB", limits::SOURCE_BYTES >> 20)))
        }
        Err(error) => Err(Failure::Refused(format!("cannot read {name}: {error}"))),
    }
}

fn formula_json(formula: &Explanation, has_code: bool) -> Value {
    let step = |it: &PlanRow| {
        json!({
            "expression": it.expression,
            "passes": it.passes,
            "kernel": it.kernel,
            "scaling": it.scaling,
            "flops": it.flops,
            "bytes": it.bytes,
        })
    };
    let plan = |it: &PlanTable| {
        json!({
            "chosen": it.chosen,
            "steps": Vec::from_iter(it.steps.iter().map(step)),
            "scaling": it.scaling,
            "flops": it.flops,
            "bytes": it.bytes,
        })
    };
    let outputs =
        formula.outputs.iter().map(|it| json!({"name": it.name, "written": it.written, "merged": it.merged}));
    json!({
        "function": formula.function,
        "binding": formula.binding,
        "bindings": formula.bindings,
        "sizes": Value::from_iter(formula.sizes.iter().cloned()),
        "outputs": Vec::from_iter(outputs),
        "plans": Vec::from_iter(formula.plans.iter().map(plan)),
        "naive_flops": formula.naive_flops,
        "code": has_code.then_some(&formula.code),
    })
}
