//! The types that a caller sees, and the functions that lead to a plan.

use super::text::{Text, list};
use super::{body, inputs, rows};
use crate::contraction::Compiled;
use crate::contraction::check::Formula;
use crate::contraction::schedule::Home;
use crate::contraction::symbols::{Kind, Tensor};

pub fn has_tensors(formula: &Formula) -> bool {
    outputs(formula).any(|output| !output.sizes.is_empty())
}

pub fn outputs(formula: &Formula) -> impl Iterator<Item = &Tensor> + Clone {
    formula.outputs.iter().map(|&output| &formula.symbols[output])
}

/// A struct with a field for each output.
pub fn output_struct(text: &mut Text, formula: &Formula, name: &str, field: impl Fn(&Tensor) -> String) {
    text.line(format!("pub struct {name} {{"));
    for output in outputs(formula) {
        text.docs(&output.docs, &format!("`{}`", output.name));
        text.line(format!("pub {}: {},", output.name, field(output)));
    }
    text.line("}");
}

/// The types of the outputs of a function that has them in braces.
pub fn result_types(text: &mut Text, compiled @ Compiled { function, formula, .. }: &Compiled) {
    text.gap();
    text.line(format!("/// The results of `{}`. Tensors stay in the workspace.", function.name));
    text.line("#[derive(Clone, Copy, Debug)]");
    let name = outputs_type(compiled).replace("T>", "T: rt::Real>");
    output_struct(text, formula, &name, |output| result_type(output).to_owned());
    if has_tensors(formula) {
        text.gap();
        text.line("/// Where `evaluate_into` writes each result.");
        output_struct(text, formula, "Targets<'t, T: rt::Real>", |output| {
            if output.sizes.is_empty() { "&'t mut T" } else { "&'t mut dyn rt::Output<T>" }.to_owned()
        });
    }
}

fn result_type(output: &Tensor) -> &'static str {
    if output.sizes.is_empty() { "T" } else { "&'w rt::Tensor<T>" }
}

fn outputs_type(Compiled { function, formula, .. }: &Compiled) -> &'static str {
    match function.braced {
        false => result_type(&formula.symbols[formula.outputs[0]]),
        true if has_tensors(formula) => "Outputs<'w, T>",
        true => "Outputs<T>",
    }
}

/// The generics of a struct of inputs, where it is declared and where it is used.
pub fn generics(formula: &Formula) -> (&'static str, &'static str) {
    let borrows =
        !formula.rows.is_empty() || formula.inputs.iter().any(|&id| !formula.symbols[id].sizes.is_empty());
    match (borrows, formula.inputs.is_empty()) {
        (true, _) => ("<'a, T: rt::Real>", "<'_, T>"),
        (false, false) => ("<T>", "<T>"),
        (false, true) => ("", ""),
    }
}

/// The call that names a non-finite entry of an input as the cause of an error.
pub fn blamed(text: &mut Text, formula: &Formula, call: String, input: impl Fn(&Tensor) -> String) {
    let suspects = inputs::whole(formula)
        .map(|id| &formula.symbols[id])
        .filter(|tensor| tensor.kind == Kind::Input && !tensor.sizes.is_empty());
    text.line(format!("{call}.map_err(|error| rt::blame::<T>(error, &["));
    suspects.for_each(|tensor| {
        text.line(format!("({:?}, {}, {}),", tensor.name, tensor.sizes.len(), input(tensor)))
    });
    text.line("]))?;");
}

pub fn entry_points(text: &mut Text, compiled @ Compiled { function, binding, formula, .. }: &Compiled) {
    let (declared, used) = generics(formula);
    if !formula.constants.is_empty() {
        text.line("#[doc(hidden)]");
        text.line("pub struct Constants;");
        text.gap();
    }
    text.line(format!("/// The arguments of `{}`.", binding.map_or(&function.name, |binding| &binding.name)));
    text.line("#[derive(Clone, Copy)]");
    text.line(format!("pub struct Inputs{declared} {{"));
    inputs::fields(text, formula);
    text.line("}");
    formula.rows.iter().for_each(|&set| rows::module(text, formula, set));

    let (scalars, tensors): (Vec<&Tensor>, Vec<&Tensor>) =
        outputs(formula).partition(|output| output.sizes.is_empty());
    let position =
        |among: &[&Tensor], output: &Tensor| among.iter().position(|other| other.name == output.name);
    let field = |tensor: &Tensor| format!("inputs.{}", tensor.name);
    text.gap();
    text.docs(
        binding.map_or(&function.docs, |binding| &binding.docs),
        &format!("Evaluates `{}`.", function.name),
    );
    text.line("pub fn evaluate<'w, T: rt::Real>(");
    text.line("workspace: &'w mut rt::Workspace<T>,");
    text.line(format!("inputs: Inputs{used},"));
    text.line(format!(") -> Result<{}, rt::TensorError> {{", outputs_type(compiled)));
    let results = list((0..tensors.len()).map(|at| format!("tensor{at}")));
    if tensors.is_empty() {
        text.line("let memory = workspace.memory();");
    } else {
        text.line("static RESULTS: rt::PlanId = rt::PlanId::new();");
        text.line(format!("let ([{results}], memory) = workspace.results(&RESULTS);"));
    }
    blamed(text, formula, format!("let scalars = run_plan(memory, inputs, [{results}])"), field);
    let value = |output: &Tensor| match position(&scalars, output) {
        Some(at) => format!("scalars[{at}]"),
        None => format!("tensor{}", position(&tensors, output).unwrap_or(0)),
    };
    match function.braced {
        true => text.line(format!(
            "Ok(Outputs {{ {} }})",
            list(outputs(formula).map(|output| format!("{}: {}", output.name, value(output))))
        )),
        false => text.line(format!("Ok({})", value(&formula.symbols[formula.outputs[0]]))),
    }
    text.line("}");

    if !tensors.is_empty() {
        text.gap();
        text.line(
            "/// As `evaluate`, but into the caller's memory, so that no result borrows the workspace.",
        );
        text.line("pub fn evaluate_into<T: rt::Real>(");
        text.line("workspace: &mut rt::Workspace<T>,");
        text.line(format!("inputs: Inputs{used},"));
        text.line(if function.braced {
            "targets: Targets<'_, T>,"
        } else {
            "target: &mut dyn rt::Output<T>,"
        });
        text.line(") -> Result<(), rt::TensorError> {");
        let target = |output: &&Tensor| {
            if function.braced { format!("targets.{}", output.name) } else { "target".to_owned() }
        };
        let call = format!(
            "let scalars = run_plan(workspace.memory(), inputs, [{}])",
            list(tensors.iter().map(target))
        );
        blamed(text, formula, call, field);
        scalars.iter().for_each(|output| text.line(format!("*{} = {};", target(output), value(output))));
        text.line("Ok(())");
        text.line("}");
    }

    text.gap();
    text.line("fn run_plan<T: rt::Real>(");
    text.line("memory: &mut rt::Memory<T>,");
    text.line(format!("inputs: Inputs{used},"));
    text.line(format!("outputs: [&mut dyn rt::Output<T>; {}],", tensors.len()));
    text.line(format!(") -> Result<[T; {}], rt::TensorError> {{", scalars.len()));
    plans(text, compiled);
    text.line("}");
}

fn plans(text: &mut Text, compiled @ Compiled { formula, schedules, .. }: &Compiled) {
    let locals = inputs::check(text, formula, Home::Workspace);
    text.gap();
    if let [only] = &schedules[..] {
        return body::body(text, compiled, only, &locals);
    }
    text.line("// The estimated time of each plan, in multiply-adds.");
    text.line("match rt::cheapest([");
    schedules
        .iter()
        .for_each(|plan| text.line(format!("{},", locals.float(&plan.time, |size| locals.count(size)))));
    text.line("]) {");
    for (at, schedule) in schedules.iter().enumerate() {
        text.line(if at + 1 == schedules.len() { "_ => {".to_owned() } else { format!("{at} => {{") });
        body::body(text, compiled, schedule, &locals);
        text.line("}");
    }
    text.line("}");
}
