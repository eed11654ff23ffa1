#' Plots of a velocity fit
#'
#' * `plotVelocity()` draws arrows or streams on an embedding, over the cells
#'   that are directed.
#' * `plotPhase()` draws phase portraits of chromatin (c), unspliced (u) and
#'   spliced (s) RNA. Here and in the next, the black points are the fit.
#' * `plotGeneTime()` draws c, u and s over time.
#' * `plotCoupling()` draws the decoupling and the coupling of chromatin and
#'   transcription over time.
#'
#' @param x What [runVelocity()] or [applyModel()] returned.
#' @param dimred The name of an embedding that `x` had when it was fitted. By
#'   default the last that has arrows. For one added since, call
#'   [applyModel()] first.
#' @param colour_by The name of a cell column.
#' @param style Whether to draw arrows on a grid, or stream lines.
#' @param resolution The number of grid points along each side.
#' @param perturbation What [perturbGenes()] returned, to draw its force in
#'   place of the velocity, and on its scale.
#' @param genes The names of some genes that have layers. For one whose kinetics
#'   are not fitted, the black points are its smoothed level.
#' @return A ggplot.
#' @examples
#' sce <- simulateMultiome(cell_count = 600, gene_count = 40)
#' logged <- log1p(as.matrix(SummarizedExperiment::assay(sce, "counts")))
#' SingleCellExperiment::reducedDim(sce, "PCA") <- prcomp(t(logged), rank = 2)$x
#' sce <- runVelocity(sce)
#' plotVelocity(sce, "PCA", "cell_type", style = "streams")
#' plotPhase(sce, c("Tf1", "Gene25"))
#' plotGeneTime(sce, c("Tf1", "Gene25"), "cell_type")
#' plotCoupling(sce, c("Tf1", "Gene25"), "cell_type")
#' @export
plotVelocity <- function(x, dimred = NULL, colour_by = "latent_time",
                         style = c("arrows", "streams"), resolution = 25,
                         perturbation = NULL) {
    view <- fittedView(x)
    arrowsOf <- function(name) sprintf("velocity_%s", sub("^X_", "", name))
    offered <- as.character(names(view$embeddings))
    offered <- offered[arrowsOf(offered) %in% names(view$record$placed$embeddings)]
    if (!length(offered)) {
        fail("'x' has no arrows: add an embedding, then call applyModel(x, x)", kind = "data")
    }
    dimred <- oneOf(dimred %||% utils::tail(offered, 1), offered, "embedding with arrows")
    points <- as.matrix(view$embeddings[[dimred]]())[, c(1, 2)]
    velocity <- view$embeddings[[storedAs(view, "embeddings", arrowsOf(dimred))]]()
    arrows <- if (is.null(perturbation)) {
        velocity
    } else {
        force <- paste0("embeddings/force_", sub("^X_", "", dimred))
        rows <- match(view$cells, omikinResult(perturbation, "cells")$cell)
        omikinResult(perturbation, force)[rows, ]
    }
    known <- stats::complete.cases(points, arrows) & cellValues(view, "directed")
    field <- if (any(known)) {
        fieldLayers(
            points[known, , drop = FALSE], arrows[known, c(1, 2), drop = FALSE],
            match.arg(style), resolution,
            reference = velocity[known, c(1, 2), drop = FALSE]
        )
    }
    resting <- sum(!cellValues(view, "directed"))
    caption <- if (resting) paste(resting, "of", length(known), "cells show no direction")
    cells <- data.frame(
        x = points[, 1], y = points[, 2], colour = cellValues(view, colour_by),
        row.names = NULL
    )
    ggplot2::ggplot(cells, ggplot2::aes(.data$x, .data$y)) +
        cellPoints(cells, colour_by, nrow(cells) / 3) +
        field +
        ggplot2::labs(x = paste(dimred, 1), y = paste(dimred, 2), caption = caption)
}

#' @rdname plotVelocity
#' @export
plotPhase <- function(x, genes, colour_by = "latent_time") {
    view <- fittedView(x)
    panels <- list(
        "u against s" = c(x = "Ms", y = "Mu", fitX = "shat", fitY = "uhat"),
        "c against u" = c(x = "Mu", y = "Mc", fitX = "uhat", fitY = "chat"),
        "c against s" = c(x = "Ms", y = "Mc", fitX = "shat", fitY = "chat")
    )
    has <- hasLayer(view, c("Mu", "Mc"))
    genePanels(view, genes, colour_by, panels[c(has[1], all(has), !has[1])]) +
        ggplot2::labs(x = NULL)
}

# A column for each gene, and a row for each of `panels`, which name the layers
# to draw. Without an `x` that is time, and the fit is drawn if it was stored.
genePanels <- function(view, genes, colour_by, panels) {
    fits <- unlist(lapply(panels, function(one) one[startsWith(names(one), "fit")]))
    withFit <- length(fits) && all(hasLayer(view, fits))
    frame <- do.call(rbind, lapply(names(panels), function(name) {
        layers <- panels[[name]]
        own <- geneFrame(view, genes, colour_by, layers[withFit | !layers %in% fits])
        own[setdiff(c("x", "fitX"), names(own))] <- own$time
        cbind(own, panel = factor(name, names(panels)))
    }))
    frame <- frame[!is.na(frame$x), ]
    if (!nrow(frame)) {
        fail("no cell is directed, so none has a time; plotPhase() needs none", kind = "data")
    }
    frame$title <- interaction(frame$gene, frame$panel, sep = ": ")
    fit <- if (withFit) {
        ggplot2::geom_point(ggplot2::aes(.data$fitX, .data$fitY), size = 0.4, stroke = 0)
    }
    ggplot2::ggplot(frame, ggplot2::aes(.data$x, .data$y)) +
        cellPoints(frame, colour_by, length(view$cells)) +
        fit +
        ggplot2::facet_wrap(~title, ncol = nlevels(frame$gene), scales = "free") +
        ggplot2::labs(x = "latent time", y = NULL)
}

#' @rdname plotVelocity
#' @export
plotGeneTime <- function(x, genes, colour_by = "latent_time") {
    view <- fittedView(x)
    panels <- list(
        chromatin = c(y = "Mc", fitY = "chat"),
        unspliced = c(y = "Mu", fitY = "uhat"),
        spliced = c(y = "Ms", fitY = "shat")
    )
    genePanels(view, genes, colour_by, panels[c(hasLayer(view, c("Mc", "Mu")), TRUE)])
}

#' @rdname plotVelocity
#' @export
plotCoupling <- function(x, genes, colour_by = "latent_time") {
    panels <- list(decoupling = c(y = "decoupling"), coupling = c(y = "coupling"))
    genePanels(fittedView(x), genes, colour_by, panels) +
        ggplot2::geom_hline(yintercept = 0, colour = "grey50", linetype = 2) +
        ggplot2::expand_limits(y = c(-1, 1))
}
