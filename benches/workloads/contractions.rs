//! The two formulas on dense tensors, and formulas from other fields as their users write them.

use std::hint::black_box;

use pncrit::contractions;
use pncrit::expansion::{Divergence, corollary1, theorem1};
use pncrit::tensor::{Rows, Symmetry, Tensor, Workspace};

use crate::best_seconds;
use crate::inputs::{antisymmetric, covariance, dense, digest, symmetric, tensor};

contractions! {
    tensor A[m, k];
    tensor B[k, n];
    fn product[i,l] = A[i,j] * B[j,l];
}

contractions! {
    tensor A[batch, p, p];
    tensor B[batch, p, p];
    fn batched_product[q,i,k] = A[q,i,j] * B[q,j,k];
}

contractions! {
    tensor X[p, p, p, p];
    tensor C[p, p];
    fn basis_change[i,j,k,l] = X[a,b,c,d] * C[a,i] * C[b,j] * C[c,k] * C[d,l];

    tensor S[p, p, p, p]: symmetric(0, 1), symmetric(2, 3), exchange((0, 1), (2, 3));
    fn symmetric_basis_change[i,j,k,l]: symmetric(0, 1), symmetric(2, 3)
        = S[a,b,c,d] * C[a,i] * C[b,j] * C[c,k] * C[d,l];

    tensor D[p, p]: symmetric;
    fn fock[i,j]: symmetric = 2 * S[i,j,k,l] * D[k,l] - S[i,k,j,l] * D[k,l];
}

contractions! {
    size o ~ 15;
    size v ~ 50;
    tensor Oooo[o, o, o, o];
    tensor Oovv[o, o, v, v];
    tensor Ovvo[o, v, v, o];
    tensor Vvvv[v, v, v, v];
    tensor T1[o, v];
    tensor T2[o, o, v, v];

    let tau[i,j,a,b] = T2[i,j,a,b] + T1[i,a] * T1[j,b] - T1[i,b] * T1[j,a];
    let ring[i,j,a,b] = Ovvo[k,b,c,j] * T2[i,k,a,c];
    let rings[i,j,a,b] = ring[i,j,a,b] - ring[j,i,a,b] - ring[i,j,b,a] + ring[j,i,b,a];

    /// The ladders and rings of the doubles equation.
    fn ccsd_doubles[i,j,a,b] = Oovv[i,j,a,b] + rings[i,j,a,b]
        + 1/2 * Vvvv[a,b,c,d] * tau[i,j,c,d] + 1/2 * Oooo[k,l,i,j] * tau[k,l,a,b];

    let dressed[k,b,c,j] = Ovvo[k,b,c,j] + 1/2 * Oovv[k,l,c,d] * T2[j,l,b,d];
    let full[i,j,a,b] = dressed[k,b,c,j] * T2[i,k,a,c];
    let holes[i,j,a,b] = Oovv[k,l,c,d] * T2[i,k,d,c] * T2[l,j,a,b];
    let particles[i,j,a,b] = Oovv[k,l,c,d] * T2[l,k,a,c] * T2[i,j,d,b];

    /// The whole residual but for the orbital energies.
    fn ccd[i,j,a,b] = Oovv[i,j,a,b] + full[i,j,a,b] - full[j,i,a,b] - full[i,j,b,a] + full[j,i,b,a]
        + 1/2 * Vvvv[a,b,c,d] * T2[i,j,c,d] + 1/2 * Oooo[k,l,i,j] * T2[k,l,a,b]
        + 1/4 * Oovv[k,l,c,d] * T2[i,j,c,d] * T2[k,l,a,b]
        - 1/2 * (holes[i,j,a,b] - holes[j,i,a,b] + particles[i,j,a,b] - particles[i,j,b,a]);

    binding antisymmetric {
        tensor Oooo[o, o, o, o]: antisymmetric(0, 1), antisymmetric(2, 3);
        tensor Oovv[o, o, v, v]: antisymmetric(0, 1), antisymmetric(2, 3);
        tensor Vvvv[v, v, v, v]: antisymmetric(0, 1), antisymmetric(2, 3);
        tensor T2[o, o, v, v]: antisymmetric(0, 1), antisymmetric(2, 3);
    }
}

contractions! {
    size o ~ 15;
    size v ~ 80;
    size auxiliary ~ 250;
    tensor B[auxiliary, o, v];
    /// One over the differences of orbital energies.
    tensor R[o, v, o, v];
    let g[i,a,j,b] = B[q,i,a] * B[q,j,b];
    fn df_mp2 = g[i,a,j,b] * R[i,a,j,b] * (2 * g[i,a,j,b] - g[i,b,j,a]);
}

contractions! {
    size bond ~ 200;
    size site ~ 2;
    size link ~ 5;
    tensor L[bond, link, bond];
    tensor R[bond, link, bond];
    tensor W[link, link, site, site];
    tensor Psi[bond, site, site, bond];
    fn dmrg[c,u,v,d] = L[a,x,c] * Psi[a,s,t,b] * W[x,y,s,u] * W[y,z,t,v] * R[b,z,d];
}

contractions! {
    size n ~ 200;
    size rank ~ 20;
    tensor X[n, n, n];
    tensor B[n, rank];
    tensor C[n, rank];
    fn mttkrp[i,r] = X[i,j,k] * B[j,r] * C[k,r];
}

contractions! {
    rows r: data;
    tensor x[data, p];
    tensor k2[data];
    tensor k3[data];
    tensor I[p, p]: symmetric;
    tensor A[p, p]: inverse(I);
    I[i,j] = mean(r, k2[r] * x[r,i] * x[r,j]);
    /// n times the bias of a regression with a canonical link.
    fn cox_snell[s] = -1/2 * A[s,i] * A[j,k] * mean(r, k3[r] * x[r,i] * x[r,j] * x[r,k]);
}

/// Seconds per call and the digest of the result, or `None` if the workload is not one of these.
pub fn time(name: &str, sizes: &[usize]) -> Option<(f64, f64)> {
    let workspace = &mut Workspace::new();
    let pairs = Symmetry::NONE.symmetric(&[0, 1]).symmetric(&[2, 3]);
    let exchanged = pairs.exchange([0, 1], [2, 3]);
    // A tensor result borrows the workspace, so no closure can return it.
    macro_rules! measure {
        ($($formula:ident)::+ { $($inputs:tt)* }, $value:expr) => {{
            use $($formula)::+ as formula;
            let inputs = formula::Inputs { $($inputs)* };
            let seconds = best_seconds(|| _ = black_box(formula(workspace, black_box(inputs))));
            (seconds, formula(workspace, inputs).map($value).unwrap())
        }};
    }
    Some(match (name, sizes) {
        ("corollary-dense", &[p]) => {
            let [g, gt] = &[1, 2].map(|seed| covariance(seed, p));
            let [k3, k3s, k4s] = &[(3, 3), (4, 3), (5, 4)].map(|(seed, order)| symmetric(seed, p, order));
            measure!(corollary1::terms { G: g, Gt: gt, K3: k3, K3s: k3s, K4s: k4s }, |terms| terms
                .c2(Divergence::Forward))
        }
        ("theorem-dense", &[p]) => {
            let [g, gt, gs] = &[1, 2, 3].map(|seed| covariance(seed, p));
            let [l3, l111, t3] = &[4, 5, 6].map(|seed| symmetric(seed, p, 3));
            let [l4, t4] = &[7, 8].map(|seed| symmetric(seed, p, 4));
            let l21 = &tensor(9, "aab", &[p; 3], Symmetry::full(2));
            let l31 = &tensor(10, "aaab", &[p; 4], Symmetry::full(3));
            let (l22, l211) = (&tensor(11, "aaAA", &[p; 4], exchanged), &tensor(12, "aabb", &[p; 4], pairs));
            measure!(
                theorem1::terms {
                    G: g,
                    Gt: gt,
                    Gs: gs,
                    L3: l3,
                    L21: l21,
                    L111: l111,
                    L4: l4,
                    L31: l31,
                    L22: l22,
                    L211: l211,
                    T3: t3,
                    T4: t4,
                },
                |terms| terms.c2
            )
        }
        ("product", &[m, k, n]) => measure!(product { A: &dense(1, &[m, k]), B: &dense(2, &[k, n]) }, digest),
        ("batched-product", &[batch, p]) => {
            let [a, b] = &[1, 2].map(|seed| dense(seed, &[batch, p, p]));
            measure!(batched_product { A: a, B: b }, digest)
        }
        ("basis-change", &[p]) => {
            measure!(basis_change { X: &dense(1, &[p; 4]), C: &dense(2, &[p; 2]) }, digest)
        }
        ("symmetric-basis-change", &[p]) => {
            let integrals = &tensor(1, "aaAA", &[p; 4], exchanged);
            measure!(symmetric_basis_change { S: integrals, C: &dense(2, &[p; 2]) }, digest)
        }
        ("fock", &[n]) => {
            measure!(fock { S: &tensor(1, "aaAA", &[n; 4], exchanged), D: &symmetric(2, n, 2) }, digest)
        }
        ("ccsd-doubles" | "ccd", &[o, v]) => {
            let [oooo, oovv, vvvv, t2] = &cluster_tensors(o, v);
            let (ovvo, t1) = (&dense(5, &[o, v, v, o]), &dense(6, &[o, v]));
            match name {
                "ccd" => measure!(ccd { Oooo: oooo, Oovv: oovv, Ovvo: ovvo, Vvvv: vvvv, T2: t2 }, digest),
                _ => measure!(
                    ccsd_doubles { Oooo: oooo, Oovv: oovv, Ovvo: ovvo, Vvvv: vvvv, T1: t1, T2: t2 },
                    digest
                ),
            }
        }
        ("ccsd-doubles-antisymmetric" | "ccd-antisymmetric", &[o, v]) => {
            let signed = Symmetry::NONE.antisymmetric(&[0, 1]).antisymmetric(&[2, 3]);
            let [oooo, oovv, vvvv, t2] =
                &cluster_tensors(o, v).map(|dense| dense.with_symmetry(signed).unwrap());
            let (ovvo, t1) = (&dense(5, &[o, v, v, o]), &dense(6, &[o, v]));
            match name {
                "ccd-antisymmetric" => measure!(
                    ccd::antisymmetric { Oooo: oooo, Oovv: oovv, Ovvo: ovvo, Vvvv: vvvv, T2: t2 },
                    digest
                ),
                _ => measure!(
                    ccsd_doubles::antisymmetric {
                        Oooo: oooo,
                        Oovv: oovv,
                        Ovvo: ovvo,
                        Vvvv: vvvv,
                        T1: t1,
                        T2: t2
                    },
                    digest
                ),
            }
        }
        ("df-mp2", &[o, v, auxiliary]) => {
            measure!(df_mp2 { B: &dense(1, &[auxiliary, o, v]), R: &dense(2, &[o, v, o, v]) }, f64::from)
        }
        ("dmrg", &[bond, site, link]) => {
            let [left, right] = &[1, 2].map(|seed| dense(seed, &[bond, link, bond]));
            let (operator, state) =
                (&dense(3, &[link, link, site, site]), &dense(4, &[bond, site, site, bond]));
            measure!(dmrg { L: left, R: right, W: operator, Psi: state }, digest)
        }
        ("mttkrp", &[n, rank]) => {
            let [b, c] = &[2, 3].map(|seed| dense(seed, &[n, rank]));
            measure!(mttkrp { X: &dense(1, &[n; 3]), B: b, C: c }, digest)
        }
        ("cox-snell", &[p, n]) => {
            let (x, k3) = (dense(1, &[p, n]), dense(3, &[n]));
            let k2: Vec<f64> = dense(2, &[n]).packed().iter().map(|entry| entry + 1.0).collect();
            let data = &Rows::new(n).column_major(&[p], x.packed()).scalars(&k2).scalars(k3.packed());
            measure!(cox_snell { data }, digest)
        }
        _ => return None,
    })
}

/// The integrals `oooo`, `oovv` and `vvvv`, and the doubles amplitudes.
fn cluster_tensors(o: usize, v: usize) -> [Tensor; 4] {
    [(1, o, o), (2, o, v), (3, v, v), (4, o, v)].map(|(seed, a, b)| antisymmetric(seed, [a, a, b, b]))
}
