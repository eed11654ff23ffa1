// The closed form of the kinetics and its gradients, for one gene over one stretch of time.
// The equations and their letters are in src/compute/kinetics.rs.
#pragma once
#include "common.cuh"

enum Part { U, S, C, PARTS };
enum Kind { RATE, SCALE, OFFSET, KINDS };

struct State {
    float at[PARTS];
};

// Rates that differ by less than about this, times the duration, use the series.
constexpr float NEAR = 0.5f;

// E(x, y), and minus its derivatives: F(x, x, y) and F(x, y, y).
struct Pair {
    float value, first, second;
};

DEVICE Pair pair_at(float gap, float ex, float ey) {
    float value, first;
    if (fabsf(gap) < NEAR) {
        float series = 1.0f;
#pragma unroll
        for (int n = 8; n > 2; --n) series = 1.0f - gap * (1.0f / n) * series;
        first = 0.5f * ex * series;
        value = ex - gap * first;
    } else {
        float inverse = 1.0f / gap;
        value = (ex - ey) * inverse;
        first = (ex - value) * inverse;
    }
    return {value, first, value - first};
}

// F(x, y, z), and minus its derivatives by x and by z. The three derivatives sum to −F.
struct Triple {
    float value, first, third;
};

// a = y − x and b = z − x.
DEVICE Triple triple_at(float a, float b, float ex, Pair xy, Pair xz, Pair yz) {
    float d = b - a, spread = a * a + b * b + d * d;
    if (spread >= NEAR) {
        // Each gap gives a quotient for the same value. Weighted by its square, the widest decides.
        float value =
            (b * (xy.value - yz.value) + d * (xy.value - xz.value) + a * (xz.value - yz.value)) /
            spread;
        return {value, (b * (xy.first - value) + a * (xz.first - value)) / (a * a + b * b),
                (d * (value - xz.second) + b * (value - yz.second)) / (d * d + b * b)};
    }
    // The complete symmetric polynomials of (−a), (−a, −b) and (−a, −b, −b), over factorials.
    Triple sum{};
    float one = ex, two = ex, three = ex, weight = 0.5f;
#pragma unroll
    for (int degree = 0; degree < 7; ++degree) {
        sum.value += two * weight;
        weight /= degree + 3;
        sum.first += two * weight;
        sum.third += three * weight;
        one *= -a, two = one - b * two, three = two - b * three;
    }
    return sum;
}

// The end state is linear in the start. Each field is named for a part of the end and then a part
// of the start.
struct Transfer {
    float uu, su, ss, uc, sc, cc;

    DEVICE State forward(State start) const {
        auto [u, s, c] = start.at;
        return {{uu * u + uc * c, su * u + ss * s + sc * c, cc * c}};
    }

    DEVICE State backward(State adjoint) const {
        auto [u, s, c] = adjoint.at;
        return {{uu * u + su * s, ss * s, uc * u + sc * s + cc * c}};
    }
};

struct Gradient {
    State start, exponents;
    float rho, kc;
};

// Without chromatin the caller gives c = kc = 1, and every term that holds c − kc is zero.
struct Solution {
    State start;
    float q, r, rho, kc;
    Pair pq{}, qr;
    Triple pqr{};
    Transfer transfer{};

    // The exponents are the rates times the duration.
    DEVICE Solution(bool chromatin, State start, State exponents, float rho, float kc)
        : start(start), q(exponents.at[U]), r(exponents.at[S]), rho(rho), kc(kc) {
        float eq = expf(-q), er = expf(-r), ep = 0.0f;
        qr = pair_at(r - q, eq, er);
        if (chromatin) {
            float p = exponents.at[C];
            ep = expf(-p);
            pq = pair_at(q - p, ep, eq);
            pqr = triple_at(q - p, r - p, ep, pq, pair_at(r - p, ep, er), qr);
        }
        transfer = {eq, r * qr.value, er, rho * q * pq.value, rho * q * r * pqr.value, ep};
    }

    // The start's distance from the steady state.
    DEVICE State gap() const {
        return {{start.at[U] - rho * kc, start.at[S] - rho * kc, start.at[C] - kc}};
    }

    DEVICE State end() const {
        State left = transfer.forward(gap());
        return {{rho * kc + left.at[U], rho * kc + left.at[S], kc + left.at[C]}};
    }

    // The gradient for each input, given that for the end state.
    DEVICE Gradient gradient(State adjoint) const {
        State gaps = gap(), by_start = transfer.backward(adjoint);
        auto [gu, gs, gc] = adjoint.at;
        auto [a, b, d] = gaps.at;
        float h = rho * d, second = pqr.value - pqr.first - pqr.third;
        float by_m = gu + gs - by_start.at[U] - by_start.at[S];
        float by_h = q * (gu * pq.value + gs * r * pqr.value);
        float by_q = h * (gu * (pq.value - q * pq.second) + gs * r * (pqr.value - q * second)) -
                     a * (gu * transfer.uu + gs * r * qr.first);
        float by_r = gs * (a * (qr.value - r * qr.second) - b * transfer.ss +
                           h * q * (pqr.value - r * pqr.third));
        float by_p = -gc * d * transfer.cc - h * q * (gu * pq.first + gs * r * pqr.first);
        return {
            by_start, {{by_q, by_r, by_p}}, kc * by_m + d * by_h, gc - by_start.at[C] + rho * by_m};
    }
};
