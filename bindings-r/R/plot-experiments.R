#' Plots of drivers and knock-outs
#'
#' * `plotDrivers()` draws genes' chromatin, unspliced and spliced RNA along
#'   each lineage, with 95% bands.
#' * `plotKnockouts()` draws, for each fate, the regulators that change it most.
#' * `plotKnockoutArrows()` draws how knock-outs turn the cells on an embedding.
#'   All regulators of a screen are on one scale, so a small effect has short
#'   arrows.
#'
#' @param x What [findDrivers()], or [screenKnockouts()], returned.
#' @param fate The name of a fate: one of `x$fate`. By default, all.
#' @param genes The genes to draw. By default, the `top` ones of each fate.
#' @param top How many genes or regulators to take for each fate.
#' @param regulators The regulators to draw. By default, the one whose loss
#'   costs each fate most.
#' @param dimred The name of an embedding. By default the last.
#' @return A ggplot.
#' @examples
#' sce <- simulateMultiome(cell_count = 600, gene_count = 40)
#' logged <- log1p(as.matrix(SummarizedExperiment::assay(sce, "counts")))
#' SingleCellExperiment::reducedDim(sce, "PCA") <- prcomp(t(logged), rank = 2)$x
#' run <- runOmikin(sce, hidden_layers = 0, models = "ridge")
#' plotDrivers(findDrivers(sce, model = run))
#' screen <- screenKnockouts(sce, model = run)
#' plotKnockouts(screen)
#' plotKnockoutArrows(screen)
#' @export
plotDrivers <- function(x, fate = NULL, genes = NULL, top = 2) {
    drivers <- rowsWith(withColumns(x, "earliness", "findDrivers"), fate = fate)
    genes <- unique(genes %||% drivers$gene[rankWithin(drivers$fate, -drivers$score) <= top])
    trends <- rowsWith(omikinResult(x, "trends"), gene = genes)
    trends$gene <- factor(trends$gene, genes)
    trends$quantity <- factor(
        trends$quantity, c("c", "u", "s"), c("chromatin", "unspliced", "spliced")
    )
    title <- function(panels) list(paste0(panels$gene, ": ", panels$quantity))
    ggplot2::ggplot(trends, ggplot2::aes(.data$time, .data$fitted, fill = .data$fate)) +
        ggplot2::geom_ribbon(ggplot2::aes(ymin = .data$low, ymax = .data$high), alpha = 0.25) +
        ggplot2::geom_line(ggplot2::aes(colour = .data$fate)) +
        ggplot2::expand_limits(y = 0) +
        ggplot2::facet_wrap(
            ~ quantity + gene,
            ncol = length(genes), scales = "free_y", labeller = title,
            drop = nrow(unique(trends[c("gene", "quantity")])) %% length(genes) == 0
        ) +
        ggplot2::labs(x = "latent time", y = "mean along the lineage", fill = NULL, colour = NULL) +
        plotStyle()
}

#' @rdname plotDrivers
#' @export
plotKnockouts <- function(x, fate = NULL, top = 10) {
    screen <- rowsWith(withColumns(x, c("regulator", "change"), "screenKnockouts"), fate = fate)
    screen <- screen[rankWithin(screen$fate, -abs(screen$change)) <= top, ]
    screen$row <- stats::reorder(paste(screen$fate, screen$regulator), -screen$change)
    screen$significant <- screen$fdr <= 0.05
    ggplot2::ggplot(screen, ggplot2::aes(.data$change, .data$row, fill = .data$significant)) +
        ggplot2::geom_col() +
        ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
        ggplot2::scale_y_discrete(labels = stats::setNames(screen$regulator, screen$row)) +
        ggplot2::scale_fill_manual(values = significanceColours) +
        ggplot2::facet_wrap(~fate, scales = "free_y") +
        ggplot2::labs(
            x = "change in the share of early cells that reach the fate", y = NULL,
            fill = "fdr at most 0.05"
        ) +
        plotStyle()
}

#' @rdname plotDrivers
#' @export
plotKnockoutArrows <- function(x, regulators = NULL, dimred = NULL) {
    screen <- withColumns(x, c("regulator", "change"), "screenKnockouts")
    arrows <- omikinResult(x, "arrows")
    if (!nrow(arrows)) {
        fail("'x' has no arrows: add an embedding, then call screenKnockouts()", kind = "data")
    }
    dimred <- sub("^X_", "", dimred %||% utils::tail(arrows$embedding, 1))
    arrows <- rowsWith(arrows, embedding = dimred)
    sizes <- sqrt((arrows$dx / diff(range(arrows$x)))^2 + (arrows$dy / diff(range(arrows$y)))^2)
    # Steps are magnified so that the screen's longest spans a tenth of the picture, up to a
    # limit, which keeps a screen without effects blank.
    zoom <- min(0.1 / max(sizes), 5)
    arrows$shown <- zoom * sizes > 0.01
    regulators <- regulators %||% screen$regulator[rankWithin(screen$fate, screen$change) == 1]
    arrows <- rowsWith(arrows, regulator = regulators)
    arrows$regulator <- factor(arrows$regulator, unique(regulators))
    ends <- ggplot2::aes(xend = .data$x + zoom * .data$dx, yend = .data$y + zoom * .data$dy)
    ggplot2::ggplot(arrows, ggplot2::aes(.data$x, .data$y)) +
        ggplot2::geom_point(colour = "grey80") +
        ggplot2::geom_segment(ends, arrows[arrows$shown, ], linewidth = 0.3, arrow = arrowHead()) +
        ggplot2::facet_wrap(~regulator) +
        ggplot2::labs(x = paste(dimred, 1), y = paste(dimred, 2)) +
        plotStyle()
}

# Each row's rank within its group, from the least value.
rankWithin <- function(groups, values) {
    stats::ave(values, groups, FUN = function(own) rank(own, ties.method = "first"))
}
