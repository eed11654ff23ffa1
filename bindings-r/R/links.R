#' Links of peaks to genes
#'
#' `linkPeaks()` tests each peak near a gene against like peaks elsewhere in
#' the genome, within samples. It needs RNA, ATAC and gene positions, and no
#' fit. `plotLocus()` draws one gene's peaks and links.
#'
#' @inheritParams runVelocity
#' @param links What `linkPeaks()` returned, or some of its ranges.
#' @param gene The gene to draw.
#' @param fdr The largest false discovery rate of a link to draw. By default,
#'   the links are those marked `linked`.
#' @return `linkPeaks()` gives a `GRanges` with a range for each peak within
#'   reach of each gene, and the columns `gene`, `peak`, `distance`,
#'   `correlation`, `p_value`, `fdr`, `linked`, `promoter`, `tss` and
#'   `gene_strand`. Positions count from 1. Its metadata holds the `summary`
#'   and the text `bedpe`. `plotLocus()` gives a ggplot.
#' @examples
#' sce <- simulateMultiome(cell_count = 600, gene_count = 60)
#' links <- linkPeaks(sce)
#' links[links$fdr < 0.05]
#' plotLocus(links, "Tf1")
#' cat(S4Vectors::metadata(links)$bedpe, file = tempfile(fileext = ".bedpe"))
#' @export
linkPeaks <- function(x, ..., context = omikinContext()) {
    call <- sortArguments(list(...), inputOf(x))
    test <- function(dataset, handle, options) {
        readEntries(omikin_dataset_analyse(dataset, handle, "links", options), handle)
    }
    entries <- withDataset(gather(x, call), call$options, context, test)
    pairs <- entries$links
    names(pairs)[names(pairs) == "strand"] <- "gene_strand"
    pairs$tss <- pairs$tss + 1L
    links <- GenomicRanges::makeGRangesFromDataFrame(
        pairs,
        keep.extra.columns = TRUE, ignore.strand = TRUE, seqnames.field = "chrom",
        starts.in.df.are.0based = TRUE
    )
    S4Vectors::metadata(links) <- entries[c("summary", "bedpe")]
    links
}

# A quarter of an ellipse from the start site up to each peak's correlation.
linkArcs <- function(peaks) {
    angle <- seq(0, pi / 2, length.out = 60)
    arcs <- peaks[rep(seq_len(nrow(peaks)), each = length(angle)), ]
    arcs$x <- arcs$tss + (arcs$centre - arcs$tss) * (1 - cos(angle))
    arcs$y <- arcs$correlation * sin(angle)
    arcs
}

#' @rdname linkPeaks
#' @export
plotLocus <- function(links, gene, fdr = NULL) {
    if (!methods::is(links, "GRanges") || is.null(links$gene_strand)) {
        fail("'links' must be the GRanges that linkPeaks() returns")
    }
    own <- links[links$gene == oneOf(gene, unique(links$gene), "gene")]
    # A symbol may name several genes.
    peaks <- GenomicRanges::as.data.frame(own[own$tss == own$tss[1]])
    if (!is.null(fdr)) peaks$linked <- peaks$fdr <= fdr & peaks$correlation > 0
    peaks$centre <- (peaks$start + peaks$end) / 2
    peaks$kind <- ifelse(peaks$promoter, "promoter", "distal")
    linked <- peaks[peaks$linked, ]
    site <- peaks[1, ]
    span <- max(diff(range(peaks$start, peaks$end, peaks$tss)), 1e4)
    site$ahead <- site$tss + span / if (site$gene_strand == "-") -15 else 15
    ggplot2::ggplot(peaks, ggplot2::aes(.data$centre, .data$correlation)) +
        ggplot2::geom_hline(yintercept = 0, colour = "grey70") +
        ggplot2::geom_segment(ggplot2::aes(xend = .data$centre, yend = 0), colour = "grey80") +
        ggplot2::geom_path(
            ggplot2::aes(.data$x, .data$y, group = .data$peak, colour = .data$fdr),
            linkArcs(linked[!linked$promoter, ]),
            linewidth = 0.6
        ) +
        ggplot2::geom_point(ggplot2::aes(shape = .data$kind), colour = "grey60", size = 2) +
        ggplot2::geom_point(
            ggplot2::aes(shape = .data$kind, colour = .data$fdr), linked,
            size = 2.8
        ) +
        ggplot2::geom_segment(
            ggplot2::aes(.data$tss, 0, xend = .data$ahead, yend = 0), site,
            arrow = arrowHead(), linejoin = "mitre", linewidth = 0.9
        ) +
        ggplot2::scale_colour_gradient(
            low = "#D55E00", high = "#F0C080", limits = c(0, max(0.05, linked$fdr))
        ) +
        ggplot2::scale_shape_manual(values = c(promoter = 17, distal = 16)) +
        ggplot2::scale_x_continuous(labels = function(at) format(at / 1e6, nsmall = 2)) +
        ggplot2::expand_limits(y = 1) +
        ggplot2::labs(
            title = gene, x = paste(site$seqnames, "(Mb)"), shape = "peak", colour = "fdr of link"
        ) +
        plotStyle()
}
