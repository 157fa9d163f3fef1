//! The value of a case by one loop over all the indices of each term.

use std::collections::BTreeMap;

use nalgebra::DMatrix;

use crate::case::{Case, Equation, Structure, Term, counts_rows};

pub type Sizes = BTreeMap<char, usize>;

/// A value, with the sum of the magnitudes that went into it.
pub type Entry = (f64, f64);

pub fn shape(letters: &str, sizes: &Sizes) -> Vec<usize> {
    letters.chars().map(|size| sizes[&size]).collect()
}

pub fn flatten(index: impl IntoIterator<Item = usize>, shape: &[usize]) -> usize {
    index.into_iter().zip(shape).fold(0, |offset, (at, size)| offset * size + at)
}

pub fn for_each_index(shape: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; shape.len()];
    for _ in 0..shape.iter().product() {
        visit(&index);
        for (at, &size) in index.iter_mut().zip(shape).rev() {
            *at = if *at + 1 < size { *at + 1 } else { 0 };
            if *at != 0 {
                break;
            }
        }
    }
}

/// The indices that the loop for a term of an equation runs over.
fn loops(case: &Case, equation: &Equation, term: &Term) -> BTreeMap<char, char> {
    case.indices(term).into_iter().chain(case.free(equation)).collect()
}

/// How many products `value` forms for one evaluation, and how many entries its tensors have.
pub fn steps(case: &Case, sizes: &Sizes) -> f64 {
    let mut equations = vec![&case.output];
    for (_, structure) in &case.tensors {
        if let Structure::Bound(blocks) = structure {
            equations.extend(blocks);
        }
    }
    let products = equations.into_iter().flat_map(|equation| {
        equation.1.iter().map(|term| loops(case, equation, term).into_values().collect::<String>())
    });
    let count = |letters: &str| shape(letters, sizes).into_iter().map(|size| size as f64).product::<f64>();
    let entries: f64 = case.tensors.iter().map(|(letters, _)| 20.0 * count(letters)).sum();
    entries
        + products.map(|letters| count(&letters)).sum::<f64>() * if case.differentiated { 4.0 } else { 1.0 }
}

fn evaluate(
    case: &Case,
    equation @ (left, terms): &Equation,
    sizes: &Sizes,
    dense: &[Vec<f64>],
) -> Vec<Entry> {
    let free: String = case.free(equation).into_iter().map(|(_, size)| size).collect();
    let mut result = vec![(0.0, 0.0); shape(&free, sizes).iter().product()];
    // Kahan's summation: a plain sum of millions of products is less exact than the code that it checks.
    let mut excess = vec![0.0; result.len()];
    for term @ ((numerator, denominator), factors) in terms {
        let (indices, members) = (loops(case, equation, term), case.members(term));
        let is_mean = |&(index, &size): &(&char, &char)| {
            counts_rows(size) && !left.contains(*index) && !members.contains(index)
        };
        let rows: usize = indices.iter().filter(is_mean).map(|(_, size)| sizes[size]).product();
        // An offset is a constant, from the literal indices, plus a step for each loop.
        let steps = |letters: &str, of: &str| {
            let offset =
                |value: &dyn Fn(char) -> usize| flatten(letters.chars().map(value), &shape(of, sizes));
            let start = offset(&|letter| letter.to_digit(10).unwrap_or(0) as usize);
            (
                start,
                Vec::from_iter(indices.keys().map(|&index| offset(&|letter| usize::from(letter == index)))),
            )
        };
        let reads: Vec<_> = factors
            .iter()
            .map(|(tensor, letters)| (&dense[*tensor], steps(letters, &case.tensors[*tensor].0)))
            .collect();
        let (write, scale) = (steps(left, &free), *numerator as f64 / *denominator as f64 / rows as f64);
        for_each_index(&shape(&indices.values().collect::<String>(), sizes), |values| {
            let offset = |(start, steps): &(usize, Vec<usize>)| {
                steps.iter().zip(values).fold(*start, |sum, (step, value)| sum + step * value)
            };
            let value =
                reads.iter().fold(scale, |product, (entries, steps)| product * entries[offset(steps)]);
            let at = offset(&write);
            let ((sum, magnitude), corrected) = (result[at], value - excess[at]);
            result[at] = (sum + corrected, magnitude + value.abs());
            excess[at] = (result[at].0 - sum) - corrected;
        });
    }
    result
}

/// The output, once the tensors that follow from others are computed.
fn output(case: &Case, sizes: &Sizes, mut dense: Vec<Vec<f64>>) -> Vec<Entry> {
    for (at, (letters, structure)) in case.tensors.iter().enumerate() {
        let whole = shape(letters, sizes);
        dense[at] = match structure {
            Structure::Inverse(of) => {
                let matrix = DMatrix::from_column_slice(whole[0], whole[0], &dense[*of]);
                matrix.try_inverse().expect("dominant diagonal").as_slice().into()
            }
            Structure::Power(base, (numerator, denominator)) => {
                let power = |(value, _): Entry| value.powf(*numerator as f64 / *denominator as f64);
                evaluate(case, base, sizes, &dense).into_iter().map(power).collect()
            }
            Structure::Bound(blocks) => {
                let mut entries = vec![0.0; whole.iter().product()];
                for block in blocks {
                    let parts: String = case.free(block).into_iter().map(|(_, size)| size).collect();
                    let mut values = evaluate(case, block, sizes, &dense).into_iter();
                    for_each_index(&shape(&parts, sizes), |index| {
                        let placed = index
                            .iter()
                            .zip(parts.chars())
                            .map(|(at, part)| at + if part == 'd' { sizes[&'p'] } else { 0 });
                        entries[flatten(placed, &whole)] = values.next().unwrap().0;
                    });
                }
                entries
            }
            _ => continue,
        };
    }
    let mut result = evaluate(case, &case.output, sizes, &dense);
    if case.swap != 0 {
        let free: String = case.free(&case.output).into_iter().map(|(_, size)| size).collect();
        let (unswapped, whole) = (std::mem::take(&mut result), shape(&free, sizes));
        for_each_index(&whole, |index| {
            let swapped = [index[1], index[0]].into_iter().chain(index[2..].iter().copied());
            let (own, other) = (unswapped[result.len()], unswapped[flatten(swapped, &whole)]);
            result.push((own.0 + case.swap as f64 * other.0, own.1 + other.1));
        });
    }
    result
}

/// Each entry of the result. A derivative is a central difference of fourth order.
pub fn value(case: &Case, sizes: &Sizes, dense: &[Vec<f64>]) -> Vec<Entry> {
    const STEP: f64 = 1e-4;
    if !case.differentiated {
        return output(case, sizes, dense.to_vec());
    }
    let mut slope: Vec<Entry> = Vec::new();
    for (steps, weight) in [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)] {
        let mut moved = dense.to_vec();
        moved[0]
            .iter_mut()
            .zip(&dense[dense.len() - 1])
            .for_each(|(entry, direction)| *entry += steps * STEP * direction);
        let (values, weight) = (output(case, sizes, moved), weight / (12.0 * STEP));
        slope.resize(values.len(), (0.0, 0.0));
        for (slope, (value, magnitude)) in slope.iter_mut().zip(values) {
            *slope = (slope.0 + weight * value, slope.1 + weight.abs() * magnitude);
        }
    }
    slope
}
