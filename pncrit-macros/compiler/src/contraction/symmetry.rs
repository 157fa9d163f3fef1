//! Which permutations of its slots leave a tensor unchanged, and the storage that follows.

/// Symmetry within groups of slots, and perhaps under the exchange of two pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symmetry {
    /// Disjoint, each sorted and with at least two slots.
    pub groups: Vec<Vec<usize>>,
    /// Either both pairs are groups, or none of the four slots is in one.
    pub exchange: Option<[[usize; 2]; 2]>,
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
        Self::from_classes(order, |_, _| true)
    }

    /// The groups of an equivalence relation on slots.
    pub fn from_classes(order: usize, mut related: impl FnMut(usize, usize) -> bool) -> Self {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for slot in 0..order {
            match groups.iter_mut().find(|group| related(group[0], slot)) {
                Some(group) => group.push(slot),
                None => groups.push(vec![slot]),
            }
        }
        groups.retain(|group| group.len() > 1);
        Self { groups, exchange: None }
    }

    pub fn swaps(&self, a: usize, b: usize) -> bool {
        self.groups.iter().any(|group| group.contains(&a) && group.contains(&b))
    }

    /// The blocks in the order of their first slots.
    pub fn blocks(&self, order: usize) -> Vec<Block<usize>> {
        let mut blocks: Vec<Block<usize>> = Vec::new();
        for slot in 0..order {
            if blocks.iter().any(|block| block.members().contains(&slot)) {
                continue;
            }
            let group = self.groups.iter().find(|group| group.contains(&slot));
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
    pub fn generators(&self, order: usize) -> Vec<Vec<usize>> {
        let swapping = |swaps: &[[usize; 2]]| {
            let mut permutation: Vec<usize> = (0..order).collect();
            swaps.iter().for_each(|&[a, b]| permutation.swap(a, b));
            permutation
        };
        let neighbours = self.groups.iter().flat_map(|group| group.windows(2));
        let exchange = self.exchange.map(|[[a, b], [c, d]]| swapping(&[[a, c], [b, d]]));
        neighbours.map(|pair| swapping(&[[pair[0], pair[1]]])).chain(exchange).collect()
    }

    /// Puts the labels of the slots in the least order that the symmetry allows.
    pub fn normalise<I: Ord + Copy>(&self, labels: &mut [I]) {
        for group in &self.groups {
            for end in 1..group.len() {
                let mut at = end;
                while at > 0 && labels[group[at]] < labels[group[at - 1]] {
                    labels.swap(group[at], group[at - 1]);
                    at -= 1;
                }
            }
        }
        if let Some([[a, b], [c, d]]) = self.exchange
            && (labels[c], labels[d]) < (labels[a], labels[b])
        {
            labels.swap(a, c);
            labels.swap(b, d);
        }
    }
}

/// Every order of the items.
pub fn permutations<I: Copy>(items: &[I]) -> Vec<Vec<I>> {
    let Some((&last, rest)) = items.split_last() else { return vec![Vec::new()] };
    let insert =
        |shorter: Vec<I>| (0..items.len()).map(move |at| [&shorter[..at], &[last], &shorter[at..]].concat());
    permutations(rest).into_iter().flat_map(insert).collect()
}
