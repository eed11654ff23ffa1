# Targets on a circle, beside the others of their best regulator, and each
# regulator inside, towards its targets. `edges` come best first.
ringLayout <- function(edges) {
    regulators <- unique(edges$regulator)
    best <- edges[!duplicated(edges$target) & !edges$target %in% regulators, ]
    home <- match(best$regulator, regulators)
    # A regulator with few targets of its own still needs room.
    room <- pmax(tabulate(home, length(regulators)), max(1, nrow(best) / 16))
    starts <- cumsum(room) - room
    within <- stats::ave(home, home, FUN = function(one) (seq_along(one) - 0.5) / length(one))
    angle <- 2 * pi * c(starts + room / 2, starts[home] + within * room[home]) / sum(room)
    isRegulator <- seq_along(angle) <= length(regulators)
    radius <- ifelse(isRegulator, 0.6, 1)
    data.frame(
        gene = c(regulators, best$target), isRegulator,
        x = radius * cos(angle), y = radius * sin(angle),
        angle = (angle * 180 / pi + 90) %% 180 - 90
    )
}

edgeLines <- function(edges, nodes) {
    from <- nodes[match(edges$regulator, nodes$gene), ]
    to <- nodes[match(edges$target, nodes$gene), ]
    # Stop short, so that the gene does not hide the arrow's head.
    gap <- ifelse(to$isRegulator, 0.09, 0.03)
    share <- pmax(0.5, 1 - gap / sqrt((to$x - from$x)^2 + (to$y - from$y)^2))
    data.frame(
        x = from$x, y = from$y, score = edges$score,
        xend = from$x + share * (to$x - from$x),
        yend = from$y + share * (to$y - from$y),
        effect = c("represses", "unknown", "activates")[edges$sign + 2]
    )
}

# Finding nothing is a result and no fault, so a script goes on.
blankPlot <- function(...) {
    reason <- paste0(...)
    warning(warningCondition(reason, class = "omikin_warning"))
    ggplot2::ggplot() +
        ggplot2::annotate("text", x = 0, y = 0, label = reason) +
        ggplot2::theme_void()
}

#' Plots of a network
#'
#' `plotNetwork()` draws the best edges that pass their test.
#' `plotRegulatorSpeeds()` ranks the regulators by how fast they act.
#'
#' @param x What [inferNetwork()] returned, or some of its rows.
#' @param top How many edges, or regulators, to draw: those that score best.
#' @param max_fdr The largest `fdr` of an edge that is drawn. By default, the
#'   option `max_fdr` of the fit.
#' @return A ggplot.
#' @examples
#' sce <- simulateMultiome(cell_count = 600, gene_count = 40)
#' edges <- inferNetwork(sce, hidden_layers = 0)
#' plotNetwork(edges, top = 10, max_fdr = 1)
#' plotRegulatorSpeeds(edges)
#' @export
plotNetwork <- function(x, top = 50, max_fdr = NULL) {
    edges <- withColumns(x, c("regulator", "target", "score", "sign"), "inferNetwork")
    max_fdr <- max_fdr %||% attr(x, "omikin")$entries$summary$max_fdr %||% 0.1
    # A model of format 1 has no fdr.
    edges <- edges[!seq_len(nrow(edges)) %in% which(edges$fdr > max_fdr), ]
    if (!nrow(edges)) {
        return(blankPlot("no edge has an fdr of at most ", max_fdr, "; raise 'max_fdr'"))
    }
    edges <- utils::head(edges[order(-edges$score), ], min(top, sum(edges$score > 0)))
    if (!nrow(edges)) fail("no edge has a score above 0", kind = "data")
    nodes <- ringLayout(edges)
    regulators <- nodes[nodes$isRegulator, ]
    targets <- nodes[!nodes$isRegulator, ]
    ggplot2::ggplot(nodes, ggplot2::aes(.data$x, .data$y)) +
        ggplot2::geom_segment(
            ggplot2::aes(
                xend = .data$xend, yend = .data$yend,
                colour = .data$effect, linewidth = .data$score
            ),
            edgeLines(edges, nodes),
            arrow = arrowHead(), linejoin = "mitre"
        ) +
        ggplot2::geom_point(data = targets, size = 1) +
        ggplot2::geom_text(
            ggplot2::aes(
                1.03 * .data$x, 1.03 * .data$y,
                label = .data$gene, angle = .data$angle, hjust = as.numeric(.data$x < 0)
            ),
            targets,
            size = 2.8
        ) +
        ggplot2::geom_label(ggplot2::aes(label = .data$gene), regulators, size = 3) +
        ggplot2::scale_colour_manual(
            values = c(activates = "#D55E00", represses = "#0072B2", unknown = "grey60")
        ) +
        ggplot2::scale_linewidth(range = c(0.2, 0.9)) +
        ggplot2::coord_equal(xlim = c(-1.25, 1.25), ylim = c(-1.25, 1.25)) +
        ggplot2::theme_void()
}

#' @rdname plotNetwork
#' @export
plotRegulatorSpeeds <- function(x, top = 40) {
    regulators <- omikinResult(x, "regulators")
    regulators <- regulators[!is.na(regulators$speed), ]
    if (!nrow(regulators)) {
        return(blankPlot("no regulator has a speed, as the cells have no direction"))
    }
    regulators <- utils::head(regulators[order(-regulators$total_score), ], top)
    regulators$pace[is.na(regulators$pace)] <- "between"
    regulators$name <- stats::reorder(make.unique(regulators$regulator), regulators$speed)
    ggplot2::ggplot(regulators, ggplot2::aes(.data$speed, .data$name)) +
        ggplot2::geom_point(ggplot2::aes(colour = .data$pace, size = .data$total_score)) +
        ggplot2::scale_colour_manual(
            values = c(fast = "#D55E00", between = "grey60", slow = "#0072B2"),
            breaks = c("fast", "between", "slow")
        ) +
        ggplot2::labs(y = NULL, size = "total score") +
        plotStyle() +
        ggplot2::theme(panel.grid.major.y = ggplot2::element_line("grey92"))
}
