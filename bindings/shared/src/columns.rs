//! The caller's arrays, as tables.

use std::borrow::Cow;

use pncrit::formula::{Column, Factor, Numbering, Table};
use serde::Deserialize;

/// The cells of one of the request's columns.
pub enum Values<'a> {
    /// Numbers, with NaN for a missing one.
    Numbers(&'a [f64]),
    /// Positions among the column's levels, with `u32::MAX` for a missing one.
    Codes(Cow<'a, [u32]>),
}

/// What a request says of one array.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    name: String,
    levels: Vec<String>,
    order: Order,
    /// If the array is a matrix stored by columns, the position of this one and their number.
    part: Option<(usize, usize)>,
    place: Destination,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    /// Plain text, whose levels the library sorts.
    Text,
    #[default]
    Stated,
    Ranked,
}

/// What an array belongs to.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Destination {
    #[default]
    Data,
    /// The draws, or the rows of a reference measure.
    Other,
    /// The number by which the caller knows each row of the data.
    Numbering,
}

/// The columns of a request.
pub struct Tables<'a> {
    pub data: Table<'a>,
    /// It is owned, since a maxent model keeps its reference rows.
    pub other: Table<'static>,
}

impl<'a> Tables<'a> {
    pub fn new(descriptions: &[Description], arrays: &'a [Values<'a>], first_row: u64) -> Self {
        let (mut data, mut other) = (Table::new(), Table::new());
        (data.numbering, other.numbering) =
            (Numbering::rows_from(first_row), Numbering::rows_from(first_row));
        for (description, values) in descriptions.iter().zip(arrays) {
            let name = &description.name;
            match (description.place, description.column(values)) {
                (Destination::Other, Column::Numbers(numbers)) => {
                    other = other.numbers(name, numbers.into_owned())
                }
                (Destination::Other, Column::Levels(Factor { levels, codes, is_ordered })) => {
                    let factor = Factor::new(levels.into_owned(), codes.into_owned());
                    other = other.factor(name, Factor { is_ordered, ..factor });
                }
                (Destination::Numbering, Column::Numbers(numbers)) => {
                    numbers
                        .iter()
                        .enumerate()
                        .for_each(|(row, &number)| data.numbering.push(row, number as u64));
                }
                (_, column) => data = data.with(name, column),
            }
        }
        Self { data, other }
    }
}

impl Description {
    fn column<'a>(&self, values: &'a Values<'a>) -> Column<'a> {
        match values {
            Values::Numbers(numbers) => {
                let (at, width) = self.part.unwrap_or((0, 1));
                let rows = numbers.len() / width;
                Column::Numbers(Cow::Borrowed(&numbers[at * rows..][..rows]))
            }
            Values::Codes(codes) if self.order == Order::Text => {
                let labels = Vec::from_iter(self.levels.iter().map(|level| Some(level.as_str())));
                Column::Levels(Factor::from_labels(&labels, codes.to_vec()))
            }
            Values::Codes(codes) => Column::Levels(Factor {
                is_ordered: self.order == Order::Ranked,
                ..Factor::new(&self.levels, &codes[..])
            }),
        }
    }
}
