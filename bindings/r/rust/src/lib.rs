//! The R package's one native routine: lends R's vectors to the library, and turns lists into JSON and back.

use pncrit_bindings::{Answer, Failure, Outcome, Values, job, threads};
use savvy::{
    FunctionArgs, FunctionSexp, ListSexp, NullSexp, OwnedListSexp, Sexp, TypedSexp, savvy, savvy_err,
};
use serde_json::{Value, json};

/// Answers `request` about `arrays`, with a list of `data`, `json`, `text` and `svg`, or else of `kind`,
/// `message` and `row`. It calls `pause` now and then, in which R can act on an interrupt.
#[savvy]
fn run(request: ListSexp, arrays: ListSexp, pause: FunctionSexp) -> savvy::Result<Sexp> {
    let arrays = Vec::from_iter(arrays.values_iter().map(Sexp::into_typed));
    let arrays = arrays.iter().map(values).collect::<savvy::Result<Vec<_>>>()?;
    let reply = match outcome(to_json(request.into())?, &arrays, &pause)? {
        Ok(Answer { json, text, svg }) => {
            let data: Value = serde_json::from_str(&json).map_err(|error| savvy_err!("{error}"))?;
            json!({ "data": data, "json": json, "text": text, "svg": svg })
        }
        Err(Failure { kind, message, row }) => json!({ "kind": kind, "message": message, "row": row }),
    };
    from_json(&reply)
}

fn outcome(request: Value, arrays: &[Values<'_>], pause: &FunctionSexp) -> savvy::Result<Outcome> {
    let started =
        serde_json::from_value(request).map_err(Failure::from).and_then(|it| Ok((job(it), threads()?)));
    let ((job, waiter), threads) = match started {
        Ok(started) => started,
        Err(failure) => return Ok(Err(failure)),
    };
    // The scope outlasts the job even after an interrupt, since R may then free the vectors.
    threads.in_place_scope(move |scope| {
        scope.spawn(move |_| job.run(arrays));
        let waiter = waiter;
        loop {
            match waiter.wait() {
                Some(outcome) => return Ok(outcome),
                None => drop(pause.call(FunctionArgs::new())?),
            }
        }
    })
}

fn values(vector: &TypedSexp) -> savvy::Result<Values<'_>> {
    match vector {
        TypedSexp::Real(numbers) => Ok(Values::Numbers(numbers.as_slice())),
        // A factor counts from 1, and its NA is negative.
        TypedSexp::Integer(codes) => Ok(Values::Codes(
            codes.iter().map(|&code| u32::try_from(code).unwrap_or(0).wrapping_sub(1)).collect(),
        )),
        _ => Err(savvy_err!("a column must be a double vector or a factor")),
    }
}

/// A list with names is an object, and one without is an array. So is a vector, unless it has one element.
fn to_json(value: Sexp) -> savvy::Result<Value> {
    // R writes whole numbers as doubles, which hold them exactly up to 2⁵³.
    let number =
        |&x: &f64| if x.fract() == 0.0 && x.abs() <= 2f64.powi(53) { json!(x as i64) } else { json!(x) };
    let has_names = value.is_list() && value.get_names().is_some();
    let mut cells: Vec<Value> = match value.into_typed() {
        TypedSexp::Null(_) => return Ok(Value::Null),
        TypedSexp::List(list) if has_names => {
            return list.iter().map(|(name, value)| Ok((name, to_json(value)?))).collect();
        }
        TypedSexp::List(list) => return list.values_iter().map(to_json).collect(),
        TypedSexp::Real(cells) => cells.iter().map(number).collect(),
        TypedSexp::Integer(cells) => cells.iter().copied().map(Value::from).collect(),
        TypedSexp::Logical(cells) => cells.iter().map(Value::from).collect(),
        TypedSexp::String(cells) => cells.iter().map(Value::from).collect(),
        _ => return Err(savvy_err!("a setting must be a number, a string, TRUE or FALSE")),
    };
    Ok(if cells.len() == 1 { cells.remove(0) } else { cells.into() })
}

/// An array of numbers or of strings becomes a vector, and any other a list.
fn from_json(value: &Value) -> savvy::Result<Sexp> {
    match value {
        Value::Null => Ok(NullSexp.into()),
        Value::Bool(truth) => (*truth).try_into(),
        Value::Number(number) => number.as_f64().unwrap_or(f64::NAN).try_into(),
        Value::String(text) => text.as_str().try_into(),
        Value::Array(cells) if !cells.is_empty() && cells.iter().all(Value::is_number) => {
            Vec::from_iter(cells.iter().filter_map(Value::as_f64)).try_into()
        }
        Value::Array(cells) if !cells.is_empty() && cells.iter().all(Value::is_string) => {
            Vec::from_iter(cells.iter().filter_map(Value::as_str)).try_into()
        }
        Value::Array(cells) => {
            let mut list = OwnedListSexp::new(cells.len(), false)?;
            cells.iter().enumerate().try_for_each(|(at, cell)| list.set_value(at, from_json(cell)?))?;
            list.into()
        }
        Value::Object(fields) => {
            let mut list = OwnedListSexp::new(fields.len(), true)?;
            for (at, (name, field)) in fields.iter().enumerate() {
                // The name goes first, since making it could collect a value that is not yet in the list.
                list.set_name(at, name)?;
                list.set_value(at, from_json(field)?)?;
            }
            list.into()
        }
    }
}
