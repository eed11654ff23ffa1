# Runs `call` in a forked child that may map only `room` more bytes, as under ulimit -v. It is
# "worked", or "refused" for lack of memory in the library or in R, and NULL if the child died.
limited <- function(call, room) {
    job <- parallel::mcparallel({
        limit <- scan("/proc/self/statm", quiet = TRUE)[1] * 4096 + room
        system(sprintf("prlimit --pid %d --as=%.0f:", Sys.getpid(), limit))
        outcome <- tryCatch(suppressWarnings(call()), error = identity)
        if (!inherits(outcome, "error")) {
            "worked"
        } else if (inherits(outcome, "omikin_error_limit") || !inherits(outcome, "omikin_error")) {
            "refused"
        } else {
            conditionMessage(outcome)
        }
    })
    parallel::mccollect(job)[[1]]
}

test_that("under a limit on memory every operation works or raises, and R lives", {
    skip_if_not(nzchar(Sys.which("prlimit")))
    quick <- list(velocity_steps = 40, root = root, hidden_layers = 0, models = "ridge")
    all <- quietly(do.call(runOmikin, c(list(sce), quick)))
    path <- writeMultiome(sce, tempfile(fileext = ".h5mu"))
    late <- c("early1", "late1")
    calls <- list(
        simulate = function() simulateMultiome(cell_count = 1000),
        read = function() readMultiome(path),
        write = function() writeMultiome(sce, path),
        inspect = function() inspectMultiome(sce),
        velocity = function() quickVelocity(sce),
        network = function() quickNetwork(sce),
        predict = function() quickPredict(sce),
        run = function() do.call(runOmikin, c(list(sce), quick)),
        apply = function() applyModel(sce, all),
        differential = function() testDifferential(fitted, "cell_type", late),
        dynamics = function() testDynamics(fitted, "cell_type", late, quantities = "s"),
        perturb = function() perturbGenes(fitted, "Tf1"),
        drivers = function() findDrivers(fitted),
        knockout = function() screenKnockouts(sce, "Tf1", model = all),
        links = function() linkPeaks(sce),
        peaks = function() correlatePeaks(fitted),
        direction = function() scoreDirection(fitted, "cell_type", truth$transitions),
        evaluate = function() evaluateNetwork(edges, sce, truth$edges)
    )
    for (name in names(calls)) {
        outcomes <- lapply(c(8, 38, 1000) * 2^20, limited, call = calls[[name]])
        expect_true(all(outcomes %in% list("worked", "refused")), info = c(name, outcomes))
        expect_identical(outcomes[c(1, 3)], list("refused", "worked"), info = name)
    }
})
