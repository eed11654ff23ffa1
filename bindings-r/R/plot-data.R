# What the plots read from a fitted object, whatever its kind.

fittedView <- function(x) {
    view <- viewOf(x, inputOf(x)[["rna"]])
    if (is.null(view$record)) {
        fail("'x' holds no velocity; call runVelocity() first", kind = "data")
    }
    view
}

# The name under which a piece of the fit was stored.
storedAs <- function(view, kind, name) {
    placed <- view$record$placed[[kind]]
    placed[[oneOf(name, names(placed), "result")]]
}

hasLayer <- function(view, name) name %in% names(view$record$placed$layers)

# One layer's values for some genes, gene by gene.
geneValues <- function(view, name, genes) {
    modelled <- view$record$entries$genes$gene
    what <- "gene with layers (applyModel() gives any `output_genes`)"
    for (gene in genes) oneOf(gene, modelled, what)
    layer <- view$assays[[storedAs(view, "layers", name)]]()
    for (gene in genes) oneOf(gene, layer$rows, "gene")
    as.vector(t(as.matrix(layer$values[match(genes, layer$rows), , drop = FALSE])))
}

cellValues <- function(view, name) {
    if (name %in% names(view$record$placed$cells)) {
        name <- storedAs(view, "cells", name)
    }
    view$cellData[[oneOf(name, names(view$cellData), "cell column")]]
}

# A row for each gene and fitted cell, with `layers` as further columns.
geneFrame <- function(view, genes, colour, layers) {
    genes <- unique(as.character(genes))
    time <- cellValues(view, "latent_time")
    frame <- data.frame(
        gene = factor(rep(genes, each = length(time)), genes),
        time = time, colour = cellValues(view, colour),
        lapply(layers, geneValues, view = view, genes = genes)
    )
    frame[rep(cellValues(view, "status") == "ok", length(genes)), ]
}

plotStyle <- function() {
    ggplot2::theme_bw() + ggplot2::theme(
        panel.grid = ggplot2::element_blank(),
        strip.background = ggplot2::element_blank()
    )
}

# Points coloured by the column `colour`, the smaller the more cells there are.
cellPoints <- function(frame, title, cells) {
    size <- min(1.5, max(0.2, 35 / sqrt(cells)))
    points <- ggplot2::geom_point(
        ggplot2::aes(colour = .data$colour),
        size = size, stroke = 0, alpha = 0.8
    )
    legend <- if (is.numeric(frame$colour)) {
        ggplot2::scale_colour_viridis_c(begin = 0.2, na.value = "grey75")
    } else {
        ggplot2::guides(
            colour = ggplot2::guide_legend(override.aes = list(size = 3))
        )
    }
    list(points, legend, ggplot2::labs(colour = title), plotStyle())
}

arrowHead <- function() {
    ggplot2::arrow(20, ggplot2::unit(1.6, "mm"), type = "closed")
}

# The rows of a table that have these values, which it must offer.
rowsWith <- function(table, ...) {
    wanted <- Filter(Negate(is.null), list(...))
    for (column in names(wanted)) {
        offered <- unique(table[[column]])
        for (value in wanted[[column]]) oneOf(value, offered, column)
        table <- table[table[[column]] %in% wanted[[column]], ]
    }
    table
}

withColumns <- function(table, columns, source) {
    if (!is.data.frame(table) || !all(columns %in% names(table))) {
        fail("'x' must be the data frame that ", source, "() returns")
    }
    table
}
