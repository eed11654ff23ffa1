//! Launches of `cuda/regression.cu`, and the products around them.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::Cuda;
use super::arena::{Arena, Span};
use super::blas::Matrix;
use super::launch::{Grid, REGRESSION, push_fields};
use crate::compute::regression::{Block, Descended, Descent, Regression, Ridge};
use crate::compute::{Buffer, Memory, Tensor};
use crate::data::Result;

/// Cells are streamed through the device this many at a time.
const SLAB: usize = 8192;
/// For one group of problems, which is also staged on the host.
const MOST_GROUP_BYTES: usize = 1 << 30;

impl Regression for Cuda {
    fn borders(
        &self,
        shared: ArrayView2<f32>,
        own: &[ArrayView2<f32>],
    ) -> Result<Vec<Array2<f64>>> {
        let p = shared.ncols();
        let mut arena = Arena::<f64>::default();
        let spans: Vec<Span> =
            own.iter().map(|own| arena.reserve(p + own.ncols(), own.ncols())).collect();
        let sums = arena.upload(self)?;
        let (mut staged, mut left, mut right) = Default::default();
        for start in (0..shared.nrows()).step_by(SLAB) {
            let rows = s![start..shared.nrows().min(start + SLAB), ..];
            let left = self.widen(shared.slice(rows), &mut staged, &mut left)?;
            let slabs: Vec<_> = own.iter().map(|own| own.slice(rows)).collect();
            let slabs: Vec<_> = slabs.par_iter().map(|own| own.as_standard_layout()).collect();
            for (own, span) in slabs.iter().zip(&spans) {
                let right = self.widen(own.view(), &mut staged, &mut right)?;
                let (cross, corner) = span.on(&sums).split_at_row(p);
                self.multiply(1.0, left.transposed(), right, 1.0, cross)?;
                self.multiply(1.0, right.transposed(), right, 1.0, corner)?;
            }
        }
        let sums = sums.read()?;
        Ok(spans.par_iter().map(|span| span.view(&sums).to_owned()).collect())
    }

    fn ridge_paths(&self, blocks: &[&Block], problems: &[Ridge]) -> Result<Vec<Array2<f32>>> {
        let bytes = |Ridge { system, penalties }: &Ridge| {
            let (features, width) = system.border.dim();
            let responses = width + blocks[system.block].eigenvalues.len() - features;
            16 * features * width
                + 8 * penalties.len() * ((width + 1).pow(2) + 2 * responses * features)
        };
        self.in_groups(problems, &bytes, &|group| self.solve_ridges(blocks, group))
    }

    fn descend(&self, blocks: &[&Block], problems: &[Descent]) -> Result<Vec<Descended>> {
        let bytes = |problem: &Descent| {
            4 * (problem.system.border.len() + problem.penalties.len() * problem.start.len())
        };
        self.in_groups(problems, &bytes, &|group| self.descend_group(blocks, group))
    }
}

/// Where one ridge problem lies among the inputs, the scratch and the outputs.
struct RidgeSpans {
    /// Eigenvalues and eigenvectors.
    basis: [Span; 2],
    penalties: Span,
    /// The border, with the Lagrange multiplier of a skipped feature as its first unknown.
    system: Span,
    rotated: Span,
    schur: Span,
    in_basis: Span,
    for_shared: Span,
    for_unknowns: Span,
}

impl Cuda {
    fn widen<'a>(
        &self,
        x: ArrayView2<f32>,
        staged: &mut Tensor,
        out: &'a mut Buffer<f64>,
    ) -> Result<Matrix<'a, f64>> {
        let (flat, (rows, columns)) = (x.as_standard_layout(), x.dim());
        staged.set(self, rows, columns, flat.as_slice().expect("standard layout"))?;
        out.resize(self, rows, columns)?;
        self.launch(&REGRESSION, "widen", Grid::flat(x.len()), &[staged, &x.len(), out])?;
        Ok(Matrix::of(out))
    }

    /// Solves as many problems at a time as fit in half the free memory.
    fn in_groups<P, R>(
        &self,
        mut problems: &[P],
        bytes: &dyn Fn(&P) -> usize,
        solve: &dyn Fn(&[P]) -> Result<Vec<R>>,
    ) -> Result<Vec<R>> {
        let room = MOST_GROUP_BYTES.min(self.free_bytes()?.unwrap_or(0) / 2);
        let mut results = Vec::new();
        while !problems.is_empty() {
            let mut total = 0;
            let fitting = problems.iter().take_while(|problem| {
                total += bytes(problem);
                total <= room
            });
            let (group, rest) = problems.split_at(fitting.count().max(1));
            results.extend(solve(group)?);
            problems = rest;
        }
        Ok(results)
    }

    fn solve_ridges(&self, blocks: &[&Block], problems: &[Ridge]) -> Result<Vec<Array2<f32>>> {
        let mut arenas: [Arena<f64>; 3] = Default::default();
        let mut bases = BTreeMap::new();
        let place = |at: usize| {
            let problem = &problems[at];
            let (block, inputs) = (blocks[problem.system.block], &mut arenas[0]);
            let upload =
                || [inputs.row(&block.eigenvalues), inputs.copy(block.eigenvectors.view())];
            let basis = *bases.entry(problem.system.block).or_insert_with(upload);
            place_ridge(problem, block.eigenvalues.len(), basis, &mut arenas)
        };
        let placed: Vec<RidgeSpans> = (0..problems.len()).map(place).collect();
        let [inputs, scratch, outputs] = arenas.map(|arena| arena.upload(self));
        let (inputs, scratch, outputs) = (&inputs?, &scratch?, &outputs?);
        let (mut table, mut most_steps) = (Vec::new(), 0);
        for (problem, spans) in problems.iter().zip(&placed) {
            let [eigenvalues, eigenvectors] = spans.basis.map(|span| span.on(inputs));
            let (shared, steps) = (eigenvalues.shape().1, problem.penalties.len());
            let (cross, corner) = spans.system.on(inputs).split_at_row(shared);
            let (rotated, (unknowns, width)) = (spans.rotated.on(scratch), corner.shape());
            self.multiply(1.0, eigenvectors.transposed(), cross, 0.0, rotated)?;
            #[rustfmt::skip]
            push_fields(&mut table, &[
                &shared, &problem.system.skipped.is_some(), &unknowns, &(width - unknowns), &steps,
                &spans.penalties.on(inputs), &eigenvalues, &rotated, &corner,
                &spans.schur.on(scratch), &spans.in_basis.on(scratch), &spans.for_unknowns.on(outputs),
            ]);
            most_steps = steps.max(most_steps);
        }
        let table = Buffer::from_slice(self, &table)?;
        self.launch(&REGRESSION, "solve_ridges", Grid(problems.len(), most_steps), &[&table])?;
        for spans in &placed {
            let back = spans.basis[1].on(inputs).transposed();
            self.multiply(
                1.0,
                spans.in_basis.on(scratch),
                back,
                0.0,
                spans.for_shared.on(outputs),
            )?;
        }
        let outputs = outputs.read()?;
        Ok(problems
            .par_iter()
            .zip(&placed)
            .map(|(problem, spans)| ridge_path(problem, spans, &outputs))
            .collect())
    }

    fn descend_group(&self, blocks: &[&Block], problems: &[Descent]) -> Result<Vec<Descended>> {
        let [mut inputs, mut outputs]: [Arena<f32>; 2] = Default::default();
        let mut covariances = BTreeMap::new();
        let place = |at: usize| {
            let Descent { system, start, penalties, .. } = &problems[at];
            let upload = || narrow(&mut inputs, blocks[system.block].covariance.view());
            let block = *covariances.entry(system.block).or_insert_with(upload);
            let given = [
                block,
                narrow(&mut inputs, system.border.t()),
                inputs.row(start),
                inputs.row(penalties.as_flattened()),
            ];
            (
                given,
                [
                    outputs.reserve(penalties.len(), start.len()),
                    outputs.reserve(1, penalties.len()),
                ],
            )
        };
        let placed: Vec<_> = (0..problems.len()).map(place).collect();
        let (inputs, outputs) = (inputs.upload(self)?, outputs.upload(self)?);
        let mut table = Vec::new();
        for (problem, (given, wanted)) in problems.iter().zip(&placed) {
            let [block, border, beta, penalties] = given.map(|span| span.on(&inputs));
            let (shared, features) = (block.shape().0, problem.start.len());
            assert_eq!(border.shape(), (features - shared + 1, features), "the shape of a border");
            let (own, gradient) = border.split_at_row(features - shared);
            #[rustfmt::skip]
            push_fields(&mut table, &[
                &shared, &features, &problem.system.skipped.unwrap_or(features), &problem.tolerance,
                &problem.penalties.len(), &penalties, &block, &own, &gradient, &beta,
                &wanted[0].on(&outputs), &wanted[1].on(&outputs),
            ]);
        }
        let table = Buffer::from_slice(self, &table)?;
        self.launch(
            &REGRESSION,
            "descend",
            Grid(problems.len(), 1),
            &[&table, &Descent::MOST_SWEEPS],
        )?;
        let outputs = outputs.read()?;
        let collect = |(_, [coefficients, converged]): (_, [Span; 2])| Descended {
            coefficients: coefficients.view(&outputs).to_owned(),
            converged: converged.view(&outputs).iter().map(|&flag| flag != 0.0).collect(),
        };
        Ok(placed.into_par_iter().map(collect).collect())
    }
}

fn narrow<'a>(arena: &mut Arena<'a, f32>, x: ArrayView2<'a, f64>) -> Span {
    arena.fill(x.nrows(), x.ncols(), move |mut out| out.zip_mut_with(&x, |out, &x| *out = x as f32))
}

fn place_ridge<'a>(
    problem: &'a Ridge,
    shared: usize,
    basis: [Span; 2],
    arenas: &mut [Arena<'a, f64>; 3],
) -> RidgeSpans {
    let ([inputs, scratch, outputs], Ridge { system, penalties }) = (arenas, problem);
    let held = usize::from(system.skipped.is_some());
    let (unknowns, width) = (held + system.border.nrows() - shared, held + system.border.ncols());
    let solutions = penalties.len() * (width - unknowns);
    assert!(unknowns < width, "a ridge problem has a response");
    let (cross, corner) = system.border.split_at(Axis(0), shared);
    RidgeSpans {
        basis,
        penalties: inputs.row(penalties),
        system: inputs.fill(shared + unknowns, width, move |mut out| {
            out.slice_mut(s![..shared, held..]).assign(&cross);
            out.slice_mut(s![shared + held.., held..]).assign(&corner);
            system.skipped.into_iter().for_each(|skipped| out[[skipped, 0]] = 1.0);
        }),
        rotated: scratch.reserve(shared, width),
        schur: scratch.reserve(penalties.len() * unknowns, width),
        in_basis: scratch.reserve(solutions, shared),
        for_shared: outputs.reserve(solutions, shared),
        for_unknowns: outputs.reserve(solutions, unknowns),
    }
}

fn ridge_path(problem: &Ridge, spans: &RidgeSpans, outputs: &[f64]) -> Array2<f32> {
    let skipped = problem.system.skipped;
    let (shared, unknowns) = (spans.for_shared.view(outputs), spans.for_unknowns.view(outputs));
    let shape = (shared.nrows(), problem.system.border.nrows());
    Array2::from_shape_fn(shape, |(row, j)| match j.checked_sub(shared.ncols()) {
        None if Some(j) == skipped => 0.0,
        None => shared[[row, j]] as f32,
        Some(own) => unknowns[[row, own + usize::from(skipped.is_some())]] as f32,
    })
}
