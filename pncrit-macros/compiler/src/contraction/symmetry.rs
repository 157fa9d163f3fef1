//! Which permutations of its slots leave a tensor unchanged or negate it, and the storage that follows.

use std::collections::BTreeMap;

/// 1 or −1, or 0 for something that vanishes.
pub type Sign = i64;

/// Where each slot goes, and what that multiplies the tensor by.
pub type Permutation = (Vec<usize>, Sign);

/// Symmetry within groups of slots, perhaps under the exchange of two pairs, and perhaps more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symmetry {
    /// Disjoint, each sorted and with at least two slots, and each with the sign of a swap. An
    /// antisymmetric group is stored like a symmetric one, with zeros where two indices are equal.
    pub groups: Vec<(Vec<usize>, Sign)>,
    /// Either both pairs are groups of one sign, or none of the four slots is in one.
    pub exchange: Option<[[usize; 2]; 2]>,
    /// The symmetries that storage does not use: one from each coset of those above.
    pub unpacked: Vec<Permutation>,
}

/// One axis of packed storage. A tensor is stored row-major over its blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block<I> {
    /// Stored for descending values only.
    Group(Vec<I>),
    /// Stored where the first pair does not come before the second.
    Exchange { pairs: [[I; 2]; 2], symmetric: bool },
}

impl<I: Copy> Block<I> {
    pub fn members(&self) -> &[I] {
        match self {
            Self::Group(members) => members,
            Self::Exchange { pairs, .. } => pairs.as_flattened(),
        }
    }

    /// The groups of members that are symmetric on their own, single ones included.
    pub fn groups(&self) -> impl Iterator<Item = &[I]> {
        self.members().chunks(match self {
            Self::Group(members) => members.len(),
            Self::Exchange { symmetric, .. } => 1 + usize::from(*symmetric),
        })
    }

    pub fn map<J>(&self, f: impl Fn(I) -> J) -> Block<J> {
        match self {
            Self::Group(members) => Block::Group(members.iter().copied().map(f).collect()),
            Self::Exchange { pairs, symmetric } => {
                Block::Exchange { pairs: pairs.map(|pair| pair.map(&f)), symmetric: *symmetric }
            }
        }
    }
}

impl Symmetry {
    pub fn full(order: usize) -> Self {
        Self::from_classes(order, |_, _| Some(1))
    }

    /// The groups of slots that can be swapped, where `swap` gives the sign of doing so.
    pub fn from_classes(order: usize, mut swap: impl FnMut(usize, usize) -> Option<Sign>) -> Self {
        let mut groups: Vec<(Vec<usize>, Sign)> = Vec::new();
        for slot in 0..order {
            let joined = groups.iter_mut().find_map(|group| {
                let sign = swap(group.0[0], slot).filter(|&sign| group.0.len() == 1 || sign == group.1)?;
                Some((group, sign))
            });
            match joined {
                Some((group, sign)) => *group = ([&group.0[..], &[slot]].concat(), sign),
                None => groups.push((vec![slot], 1)),
            }
        }
        groups.retain(|(group, _)| group.len() > 1);
        Self { groups, ..Self::default() }
    }

    /// The symmetry with these generators, unless they make a tensor equal to its own negative.
    pub fn generated(order: usize, generators: &[Permutation]) -> Option<Self> {
        let elements = closure(order, generators)?;
        let mut symmetry =
            Self::from_classes(order, |a, b| elements.get(&swapping(order, &[[a, b]])).copied());
        let group = |slot: usize| symmetry.groups.iter().find(|(group, _)| group.contains(&slot));
        let pairs = (0..order).flat_map(|a| (0..order).map(move |b| [a, b])).filter(|[a, b]| a != b);
        let mut exchanges = pairs.clone().flat_map(|first| pairs.clone().map(move |second| [first, second]));
        let exchange = exchanges.find(|&[[a, b], [c, d]]| {
            let storable = match (group(a), group(c)) {
                (Some(first), Some(second)) => first.0 == [a, b] && second.0 == [c, d] && first.1 == second.1,
                _ => [a, b, c, d].iter().all(|&slot| group(slot).is_none()),
            };
            let distinct = a < b.min(c).min(d) && b != c && b != d;
            distinct && storable && elements.get(&swapping(order, &[[a, c], [b, d]])) == Some(&1)
        });
        symmetry.exchange = exchange;
        let leads_coset = |(images, _): &Permutation| {
            let mut least = images.clone();
            symmetry.normalise(&mut least);
            least == *images && !images.is_sorted()
        };
        symmetry.unpacked = elements.into_iter().filter(leads_coset).collect();
        Some(symmetry)
    }

    /// The sign of swapping two slots, if they are in one group.
    pub fn swap_sign(&self, a: usize, b: usize) -> Option<Sign> {
        self.groups.iter().find(|(group, _)| group.contains(&a) && group.contains(&b)).map(|&(_, sign)| sign)
    }

    pub fn swaps(&self, a: usize, b: usize) -> bool {
        self.swap_sign(a, b) == Some(1)
    }

    /// Whether storage leaves any entry out.
    pub fn packs(&self) -> bool {
        !self.groups.is_empty() || self.exchange.is_some()
    }

    /// Enough permutations to generate the symmetry, along with those that storage enforces.
    pub fn beyond_storage(&self, order: usize) -> Vec<Permutation> {
        let mut generators = Self { unpacked: Vec::new(), ..self.clone() }.generators(order);
        let (stored, mut reached) = (generators.len(), BTreeMap::new());
        for permutation in &self.unpacked {
            if !reached.contains_key(&permutation.0) {
                generators.push(permutation.clone());
                reached = closure(order, &generators).unwrap_or_default();
            }
        }
        generators.split_off(stored)
    }

    /// Whether some permutation negates the tensor.
    pub fn is_signed(&self) -> bool {
        self.groups.iter().chain(&self.unpacked).any(|&(_, sign)| sign < 0)
    }

    /// The blocks in the order of their first slots.
    pub fn blocks(&self, order: usize) -> Vec<Block<usize>> {
        let mut blocks: Vec<Block<usize>> = Vec::new();
        for slot in 0..order {
            if blocks.iter().any(|block| block.members().contains(&slot)) {
                continue;
            }
            let group = self.groups.iter().map(|(group, _)| group).find(|group| group.contains(&slot));
            blocks.push(match self.exchange {
                Some(pairs) if pairs.as_flattened().contains(&slot) => {
                    Block::Exchange { pairs, symmetric: group.is_some() }
                }
                _ => Block::Group(group.cloned().unwrap_or_else(|| vec![slot])),
            });
        }
        blocks
    }

    /// Permutations of the slots that generate the whole symmetry.
    pub fn generators(&self, order: usize) -> Vec<Permutation> {
        let neighbours = self
            .groups
            .iter()
            .flat_map(|(group, sign)| group.array_windows().map(|&pair| (swapping(order, &[pair]), *sign)));
        let exchange = self.exchange.map(|[[a, b], [c, d]]| (swapping(order, &[[a, c], [b, d]]), 1));
        neighbours.chain(exchange).chain(self.unpacked.iter().cloned()).collect()
    }

    /// Every permutation of the symmetry.
    pub fn elements(&self, order: usize) -> Vec<Permutation> {
        closure(order, &self.generators(order)).into_iter().flatten().collect()
    }

    /// Puts the labels of the slots in the least order that the symmetry allows. Returns what that
    /// multiplies the entry by.
    pub fn normalise<I: Ord + Copy>(&self, labels: &mut [I]) -> Sign {
        if self.unpacked.is_empty() {
            return self.normalise_packed(labels);
        }
        let given = labels.to_vec();
        let mut sign = self.normalise_packed(labels);
        for (images, own) in &self.unpacked {
            let mut other: Vec<I> = images.iter().map(|&slot| given[slot]).collect();
            let other_sign = own * self.normalise_packed(&mut other);
            if other[..] < *labels {
                labels.copy_from_slice(&other);
                sign = other_sign * sign.abs();
            } else if other == labels && other_sign != sign {
                sign = 0;
            }
        }
        sign
    }

    fn normalise_packed<I: Ord + Copy>(&self, labels: &mut [I]) -> Sign {
        let mut total = 1;
        for (group, sign) in &self.groups {
            for end in 1..group.len() {
                let mut at = end;
                while at > 0 && labels[group[at]] < labels[group[at - 1]] {
                    labels.swap(group[at], group[at - 1]);
                    total *= sign;
                    at -= 1;
                }
                if *sign < 0 && at > 0 && labels[group[at]] == labels[group[at - 1]] {
                    total = 0;
                }
            }
        }
        if let Some([[a, b], [c, d]]) = self.exchange
            && (labels[c], labels[d]) < (labels[a], labels[b])
        {
            labels.swap(a, c);
            labels.swap(b, d);
        }
        total
    }
}

pub fn swapping(order: usize, swaps: &[[usize; 2]]) -> Vec<usize> {
    let mut permutation: Vec<usize> = (0..order).collect();
    swaps.iter().for_each(|&[a, b]| permutation.swap(a, b));
    permutation
}

/// All products of the generators, unless one permutation gets both signs.
fn closure(order: usize, generators: &[Permutation]) -> Option<BTreeMap<Vec<usize>, Sign>> {
    let mut pending: Vec<Permutation> = vec![((0..order).collect(), 1)];
    let mut elements: BTreeMap<_, _> = pending.iter().cloned().collect();
    while let Some((images, sign)) = pending.pop() {
        for (generator, own) in generators {
            let product: Vec<usize> = generator.iter().map(|&slot| images[slot]).collect();
            match elements.insert(product.clone(), sign * own) {
                None => pending.push((product, sign * own)),
                Some(known) if known != sign * own => return None,
                Some(_) => {}
            }
        }
    }
    Some(elements)
}

/// The sign of the permutation that puts distinct items in order, where `precedes` is that order.
pub fn parity<I: Copy>(items: &[I], precedes: impl Fn(I, I) -> bool) -> Sign {
    let pairs = (0..items.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    pairs.map(|(earlier, later)| if precedes(items[earlier], items[later]) { 1 } else { -1 }).product()
}

/// Every order of the items.
pub fn permutations<I: Copy>(items: &[I]) -> Vec<Vec<I>> {
    let Some((&last, rest)) = items.split_last() else { return vec![Vec::new()] };
    let insert =
        |shorter: Vec<I>| (0..items.len()).map(move |at| [&shorter[..at], &[last], &shorter[at..]].concat());
    permutations(rest).into_iter().flat_map(insert).collect()
}
