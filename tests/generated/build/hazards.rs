//! Formulas that are known to be hard.

use crate::case::{Case, Structure};

/// Products that other contraction tools get wrong or slow. Equal labels are the same tensor.
const HAZARDS: [(&str, &str, &str); 22] = [
    ("product", "ij,jk->ik", "AB"),
    ("square_of_pairs", "qia,qjb,yib,yja->", "AAAA"),
    ("trace", "ii->", "A"),
    ("diagonal", "ii->i", "A"),
    ("partial_diagonal", "iij->ij", "A"),
    ("double_trace", "ijij->", "A"),
    ("diagonal_on_the_left", "i->ii", "A"),
    ("diagonal_then_product", "iij,jk->ik", "AB"),
    ("batch", "aij,ajk->aik", "AB"),
    ("index_on_three_tensors", "ik,k,kj->ij", "ABC"),
    ("shared_work", "ij,jk,lk,zl->iz", "ABBA"),
    ("density_fitting", "iP,xP,PQ,jQ,yQ,yi,xj->", "ABCDEFG"),
    ("best_order_is_outer", "a,c,d,db,ab,cb,ac,cd,ad,b->dbc", "ABCDEFGHIJ"),
    ("matrices_of_pairs", "abcd,cdef->abef", "AB"),
    ("permuted_pairs", "cadb,fced->beaf", "AB"),
    ("renamed_batch", "qij,qjk->qik", "AB"),
    ("batch_last", "ijq,jkq->ikq", "AB"),
    ("basis_change", "abcd,ai,bj,ck,dl->ijkl", "ABBBB"),
    ("row_sums", "ij->i", "A"),
    ("outer", "i,j->ij", "AA"),
    ("scalars", ",,i->i", "ABC"),
    ("only_scalars", ",->", "AB"),
];
/// Products whose first tensor is symmetric, so that only the symmetric part of some matrices counts.
const SYMMETRIC_HAZARDS: [(&str, &str, &str); 4] = [
    ("two_general_matrices", "ijkl,ij,kl->", "ABC"),
    ("one_general_matrix_twice", "ijkl,ij,kl->", "ABB"),
    ("general_matrix_and_vector", "ijk,ij,k->", "ABC"),
    ("general_matrix_with_a_free_index", "ijk,ij,kl->l", "ABB"),
];
/// Products of tensors that are antisymmetric in each pair of neighbouring slots, for each way in which a
/// pair can meet a matrix product.
const SIGNED_HAZARDS: [(&str, &str, &str); 7] = [
    ("ladder", "abcd,ijcd->ijab", "AB"),
    ("crossed_ladder", "abcd,dcji->baij", "AB"),
    ("ring", "kbcj,ikac->ijab", "AB"),
    ("hole_line", "klcd,ikdc->il", "AB"),
    ("vanishing", "ijkl,ijkl,ab,ba,cd,de,ec->", "AABBCCC"),
    ("signed_basis_change", "abcd,ai,bj->ijcd", "ABB"),
    ("signed_batch", "abcd,abce->bade", "AB"),
];

/// Products whose first tensor is sparse.
const SPARSE_HAZARDS: [(&str, &str, &str); 4] = [
    ("sparse_times_matrix", "ij,jk->ik", "AB"),
    ("sparse_gram", "ki,kj->ij", "AA"),
    ("sparse_khatri_rao", "ijk,ja,ka->ia", "ABC"),
    ("sparse_diagonal", "iij,j->i", "AB"),
];

pub fn cases() -> impl Iterator<Item = (String, Case)> {
    let plain =
        HAZARDS.iter().map(|(name, subscripts, labels)| (name.to_string(), hazard(subscripts, labels)));
    let symmetric = SYMMETRIC_HAZARDS.iter().map(|(name, subscripts, labels)| {
        let mut case = hazard(subscripts, labels);
        case.tensors[0].1 = Structure::Groups(vec![((0..case.tensors[0].0.len()).collect(), 1)]);
        (name.to_string(), case)
    });
    let signed = SIGNED_HAZARDS.iter().map(|(name, subscripts, labels)| {
        let mut case = hazard(subscripts, labels);
        for (sizes, structure) in &mut case.tensors {
            *structure = Structure::Groups(
                (0..sizes.len()).step_by(2).map(|slot| (vec![slot, slot + 1], -1)).collect(),
            );
        }
        (name.to_string(), case)
    });
    let exchanged = EXCHANGE_HAZARDS.iter().map(|(name, subscripts, labels, sign)| {
        let mut case = hazard(subscripts, labels);
        case.tensors[0].1 = Structure::Exchange(*sign);
        (name.to_string(), case)
    });
    let sparse = SPARSE_HAZARDS.iter().map(|(name, subscripts, labels)| {
        (name.to_string(), Case { sparse: vec![0], ..hazard(subscripts, labels) })
    });
    plain.chain(symmetric).chain(signed).chain(exchanged).chain(sparse)
}

/// Products whose first tensor has an exchange, with this sign within its pairs.
const EXCHANGE_HAZARDS: [(&str, &str, &str, i64); 4] = [
    ("coulomb", "ijkl,kl->ij", "AB", 1),
    ("exchange", "ikjl,kl->ij", "AB", 1),
    ("ricci", "kilj,kl->ij", "AB", -1),
    ("exchange_and_vectors", "ijkl,j,k,l->i", "ABCB", 0),
];

fn hazard(subscripts: &str, labels: &str) -> Case {
    let (inputs, output) = subscripts.split_once("->").expect("an arrow");
    let factors: Vec<(usize, String)> = labels
        .bytes()
        .zip(inputs.split(','))
        .map(|(label, indices)| ((label - b'A').into(), indices.into()))
        .collect();
    let mut tensors = Vec::new();
    for (tensor, indices) in &factors {
        if *tensor == tensors.len() {
            tensors.push(("p".repeat(indices.len()), Structure::General));
        }
    }
    Case {
        tensors,
        sparse: Vec::new(),
        output: (output.into(), vec![((1, 1), factors)]),
        swap: 0,
        differentiated: false,
    }
}
