#' Plots of the tests between groups
#'
#' * `plotVolcano()` draws each gene's effect against its Bayes factor or, with
#'   one sample a side, against its mean.
#' * `plotDynamics()` draws the difference between the groups over time, with
#'   the fitted curve and its band.
#' * `plotShifts()` draws each sample's share of each fate, time and cell type,
#'   with a star where the groups differ.
#'
#' @param x What [testDifferential()], or [testDynamics()], returned.
#' @param quantity What was tested: some of `x$quantity`.
#' @param labels How many of the most significant genes to name in each panel.
#' @param genes The genes to draw. By default the six most significant.
#' @return A ggplot.
#' @examples
#' sce <- simulateMultiome(cell_count = 600, gene_count = 40, sample_count = 4)
#' sce <- runVelocity(sce)
#' plotVolcano(testDifferential(sce, "cell_type", "late1", "late2"), "rho")
#' plotDynamics(testDynamics(sce, "cell_type", c("early1", "late1")), "s")
#' plotShifts(testDifferential(sce, "sample", c("sample1", "sample2"), cell_types = "cell_type"))
#' @export
plotVolcano <- function(x, quantity = NULL, labels = 5) {
    tests <- withColumns(x, c("effect", "bayes_factor"), "testDifferential")
    tests <- rowsWith(tests, quantity = quantity)
    tests <- tests[order(tests$fdr, -abs(tests$effect)), ]
    tested <- !all(is.na(tests$bayes_factor))
    tests$height <- if (tested) tests$bayes_factor else (tests$mean_1 + tests$mean_2) / 2
    tests <- tests[!is.na(tests$effect + tests$height), ]
    rank <- stats::ave(seq_len(nrow(tests)), tests$quantity, FUN = seq_along)
    ggplot2::ggplot(tests, ggplot2::aes(.data$effect, .data$height)) +
        ggplot2::geom_vline(xintercept = 0, colour = "grey80") +
        ggplot2::geom_point(ggplot2::aes(colour = .data$significant)) +
        ggplot2::geom_text(
            ggplot2::aes(label = .data$gene), tests[rank <= labels & tests$significant >= tested, ],
            size = 3, vjust = -0.6, hjust = "inward", check_overlap = TRUE
        ) +
        ggplot2::scale_colour_manual(values = significanceColours) +
        ggplot2::scale_y_continuous(expand = ggplot2::expansion(c(0.05, 0.12))) +
        ggplot2::facet_wrap(~quantity, scales = "free") +
        ggplot2::labs(
            x = "effect, group 1 against group 2", y = if (tested) "log Bayes factor" else "mean"
        ) +
        plotStyle()
}

#' @rdname plotVolcano
#' @export
plotDynamics <- function(x, quantity = "s", genes = NULL) {
    tests <- withColumns(x, "log_likelihood_ratio", "testDynamics")
    tests <- rowsWith(tests, quantity = quantity)
    curves <- rowsWith(omikinResult(x, "curves"), quantity = quantity, gene = genes)
    ranked <- tests$gene[order(tests$p_value)]
    genes <- genes %||% utils::head(intersect(ranked, curves$gene), 6)
    curves <- curves[curves$gene %in% genes, ]
    curves$gene <- factor(curves$gene, unique(genes))
    ggplot2::ggplot(curves, ggplot2::aes(.data$time, .data$fitted, colour = .data$quantity)) +
        ggplot2::geom_hline(yintercept = 0, colour = "grey50", linetype = 2) +
        ggplot2::geom_ribbon(
            ggplot2::aes(ymin = .data$low, ymax = .data$high, fill = .data$quantity),
            data = curves[!is.na(curves$low), ], alpha = 0.2, colour = NA
        ) +
        ggplot2::geom_point(ggplot2::aes(y = .data$effect), size = 0.8) +
        ggplot2::geom_line() +
        ggplot2::facet_wrap(~gene, scales = "free_y") +
        ggplot2::labs(x = "latent time", y = "effect, group 1 against group 2") +
        plotStyle()
}

#' @rdname plotVolcano
#' @export
plotShifts <- function(x) {
    if (!NROW(omikinResult(x)$shifts)) {
        fail(
            "'x' has no shifts: they need groups that are made of samples, and directed cells ",
            "or 'cell_types'",
            kind = "data"
        )
    }
    shares <- omikinResult(x, "shares")
    shifts <- omikinResult(x, "shifts")
    shares$name <- factor(shares$name, unique(shares$name))
    passed <- shifts[shifts$significant, ]
    ggplot2::ggplot(shares, ggplot2::aes(.data$name, .data$share)) +
        ggplot2::geom_point(
            ggplot2::aes(colour = .data$group),
            position = ggplot2::position_dodge(0.5), na.rm = TRUE
        ) +
        ggplot2::geom_text(ggplot2::aes(y = Inf), passed, label = "*", size = 6, vjust = 1.2) +
        ggplot2::scale_y_continuous(limits = c(0, NA), expand = ggplot2::expansion(c(0.02, 0.12))) +
        ggplot2::facet_grid(~kind, scales = "free_x", space = "free_x") +
        ggplot2::guides(x = ggplot2::guide_axis(angle = 45)) +
        ggplot2::labs(x = NULL, y = "share of a sample's cells", colour = NULL) +
        plotStyle()
}

significanceColours <- c("FALSE" = "grey60", "TRUE" = "#D55E00")
