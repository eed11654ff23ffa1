// The multi-omic ODE. The ops are described in src/compute/kinetics.rs. A thread has one gene.
//
// Anchors start from one another, so they form a chain. Since an end is linear in its start, the
// costly part of every link is computed side by side, and only a few products run in sequence.
#include "solution.cuh"

struct System {
    Size genes;
    FIELD int parts;
    Size given;  // rows of `starts`
    Size anchors;
    Size parent_count;
    const float* starts;
    const unsigned* parents;
    const float* shares;
    const float* durations;
    const unsigned* batches;
    const float* logits;
    const float* gates;
    const float* parameters;

    DEVICE bool chromatin() const { return parts == PARTS; }
    DEVICE Size width() const { return parts * genes; }

    // Chromatin that the system lacks reads as zero.
    DEVICE State load(const float* states, Size row, Size gene) const {
        const float* at = states + row * width() + gene;
        return {{at[0], at[genes], chromatin() ? at[2 * genes] : 0.0f}};
    }

    DEVICE void store(float* states, Size row, Size gene, State state) const {
        float* at = states + row * width() + gene;
        at[0] = state.at[U], at[genes] = state.at[S];
        if (chromatin()) at[2 * genes] = state.at[C];
    }

    DEVICE void add(float* states, Size row, Size gene, float weight, State state) const {
        State sum = load(states, row, gene);
        for (int part = 0; part < PARTS; ++part) sum.at[part] += weight * state.at[part];
        store(states, row, gene, sum);
    }

    // Calls visit(share, whether the parent is an anchor, its row among the anchors or starts).
    template <class Visit> DEVICE void each_parent(Size row, Visit visit) const {
        for (Size entry = row * parent_count; entry < (row + 1) * parent_count; ++entry) {
            bool anchor = parents[entry] >= given;
            if (shares[entry] != 0.0f)
                visit(shares[entry], anchor, parents[entry] - anchor * given);
        }
    }

    DEVICE State mixed_start(const float* anchor_ends, Size row, Size gene) const {
        State sum{};
        each_parent(row, [&](float share, bool anchor, Size parent) {
            State known = load(anchor ? anchor_ends : starts, parent, gene);
            for (int part = 0; part < PARTS; ++part) sum.at[part] += share * known.at[part];
        });
        return sum;
    }

    DEVICE State parameter(Size row, Kind kind, Size gene) const {
        return load(parameters, KINDS * batches[row] + kind, gene);
    }

    DEVICE Size logit_index(Size row, Size gene) const { return row * (parts - 1) * genes + gene; }
};

// One gene in one row.
struct Step {
    State rates;
    float duration, rho_open, kc_open;

    DEVICE Step(const System& system, Size row, Size gene)
        : rates(system.parameter(row, RATE, gene)), duration(fmaxf(system.durations[row], 0.0f)) {
        const float* logits = system.logits + system.logit_index(row, gene);
        rho_open = sigmoid(logits[0]);
        kc_open = system.chromatin() ? sigmoid(logits[system.genes]) : 1.0f;
    }

    DEVICE Solution solve(const System& system, Size gene, State start) const {
        State exponents{{rates.at[U] * duration, rates.at[S] * duration, rates.at[C] * duration}};
        float kc = system.chromatin() ? system.gates[system.genes + gene] * kc_open : 1.0f;
        if (!system.chromatin()) start.at[C] = 1.0f;
        return Solution(system.chromatin(), start, exponents, system.gates[gene] * rho_open, kc);
    }
};

DEVICE Size gene_along_y() { return Size(blockIdx.y) * BLOCK + threadIdx.x; }

// Each anchor's transfer, and where it would end from a start of zero. A row of blocks an anchor.
KERNEL link_anchors(System system, Transfer* transfers, float* ends) {
    Size row = blockIdx.x, gene = gene_along_y();
    if (gene >= system.genes) return;
    Solution solution = Step(system, row, gene).solve(system, gene, State{});
    transfers[row * system.genes + gene] = solution.transfer;
    system.store(ends, row, gene, solution.end());
}

KERNEL chain_anchors(System system, const Transfer* transfers, float* ends) {
    Size gene = global_thread();
    if (gene >= system.genes) return;
    for (Size row = 0; row < system.anchors; ++row) {
        Transfer transfer = transfers[row * system.genes + gene];
        system.add(ends, row, gene, 1.0f, transfer.forward(system.mixed_start(ends, row, gene)));
    }
}

// The rows after the anchors.
KERNEL solve_rows(System system, float* ends) {
    Size row = system.anchors + blockIdx.x, gene = gene_along_y();
    if (gene >= system.genes) return;
    State start = system.mixed_start(ends, row, gene);
    system.store(ends, row, gene, Step(system, row, gene).solve(system, gene, start).end());
}

struct Observed {
    const float* targets;
    const float* weights;
    const float* precisions;
    const float* responsibilities;
};

// Sums over rows are kept apart for each slice of rows, and sums over genes for each warp.
struct Partials {
    Size rows;
    Size parameter_count;
    float* loss;        // slices × genes
    float* parameters;  // slices × parameter_count
    float* durations;   // warps × rows
};

// A thread's sums over rows of one batch.
struct Sums {
    State by[KINDS];

    DEVICE void flush(const System& system, Size batch, Size gene, float* parameters) {
        for (int kind = 0; kind < KINDS; ++kind) {
            system.add(parameters, KINDS * batch + kind, gene, 1.0f, by[kind]);
            by[kind] = State{};
        }
    }
};

// Adds a row's loss, and returns the gradient for its end state.
DEVICE State compare(const System& system, const Observed& observed, Size row, Size gene, State end,
                     Sums& sums, float& loss) {
    Size cell = row - system.anchors;
    State scale = system.parameter(row, SCALE, gene), offset = system.parameter(row, OFFSET, gene);
    State target = system.load(observed.targets, cell, gene), adjoint;
    State precision = system.load(observed.precisions, system.batches[row], gene);
    for (int part = 0; part < PARTS; ++part) {
        float residual = scale.at[part] * end.at[part] + offset.at[part] - target.at[part];
        float weighted = observed.weights[2 * cell + (part == C)] * precision.at[part] * residual;
        float by_prediction = observed.responsibilities[gene] * weighted;
        loss += 0.5f * weighted * residual;
        adjoint.at[part] = by_prediction * scale.at[part];
        sums.by[SCALE].at[part] += adjoint.at[part] * end.at[part];
        sums.by[OFFSET].at[part] += by_prediction;
    }
    return adjoint;
}

// The solution, the loss and every gradient, for the rows from `first` to `last`: either anchors,
// which read `adjoints`, or the rows after them, which write there the gradient for their start.
// Blocks along x are slices of the rows.
KERNEL fit_rows(System system, Observed observed, Size first, Size last, const float* ends,
                float* adjoints, float* by_logits, Partials partials) {
    Size slice = blockIdx.x, gene = gene_along_y(), batch = system.batches[first];
    if (gene - lane() >= system.genes) return;
    bool inside = gene < system.genes;
    float *by_parameters = partials.parameters + slice * partials.parameter_count, loss = 0.0f;
    Sums sums{};
    for (Size row = first + slice; row < last; row += gridDim.x) {
        float by_duration = 0.0f;
        if (inside) {
            if (system.batches[row] != batch) sums.flush(system, batch, gene, by_parameters);
            batch = system.batches[row];
            Step step(system, row, gene);
            Solution solution = step.solve(system, gene, system.mixed_start(ends, row, gene));
            bool anchor = row < system.anchors;
            Gradient by = solution.gradient(
                anchor ? system.load(adjoints, row, gene)
                       : compare(system, observed, row, gene, solution.end(), sums, loss));
            if (!anchor) system.store(adjoints, row, gene, by.start);
            for (int part = 0; part < PARTS; ++part) {
                float along_rate = by.exponents.at[part] * step.rates.at[part];
                sums.by[RATE].at[part] += along_rate * step.duration;
                by_duration += along_rate;
            }
            float* logits = by_logits + system.logit_index(row, gene);
            logits[0] = by.rho * solution.rho * (1.0f - step.rho_open);
            if (system.chromatin())
                logits[system.genes] = by.kc * solution.kc * (1.0f - step.kc_open);
        }
        by_duration = warp_sum(by_duration);
        if (lane() == 0 && system.durations[row] >= 0.0f) {
            partials.durations[gene / WARP * partials.rows + row] = by_duration;
        }
    }
    if (!inside) return;
    sums.flush(system, batch, gene, by_parameters);
    partials.loss[slice * system.genes + gene] += loss;
}

// Each start and anchor (x) gathers the gradients of the rows after the anchors that name it. A
// warp searches the parents 32 at a time, and adds them in their order.
KERNEL gather_adjoints(System system, Size rows, float* adjoints, float* by_starts) {
    Size known = blockIdx.x, width = system.width(), end = rows * system.parent_count;
    Tile tile(blockIdx.y, width);
    if (tile.start - lane() >= width) return;
    Four sums{};
    for (Size first = system.anchors * system.parent_count; first < end; first += WARP) {
        Size own = first + lane();
        bool names = own < end && system.parents[own] == known && system.shares[own] != 0.0f;
        for (unsigned found = __ballot_sync(ALL_LANES, names); found; found &= found - 1) {
            Size entry = first + __ffs(found) - 1;
            Four values = tile.load(adjoints + entry / system.parent_count * width);
            for (int k = 0; k < 4; ++k) sums.at[k] += system.shares[entry] * values.at[k];
        }
    }
    bool anchor = known >= system.given;
    tile.store(anchor ? adjoints + (known - system.given) * width : by_starts + known * width,
               sums);
}

// Passes the gradients back along the chain.
KERNEL unchain_anchors(System system, const Transfer* transfers, float* adjoints,
                       float* by_starts) {
    Size gene = global_thread();
    if (gene >= system.genes) return;
    for (Size row = system.anchors; row-- > 0;) {
        State by_start =
            transfers[row * system.genes + gene].backward(system.load(adjoints, row, gene));
        system.each_parent(row, [&](float share, bool anchor, Size parent) {
            system.add(anchor ? adjoints : by_starts, parent, gene, share, by_start);
        });
    }
}
