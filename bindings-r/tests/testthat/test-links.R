multiome <- simulateMultiome(cell_count = 600, gene_count = 60)
links <- linkPeaks(multiome)

test_that("links are ranges that count from 1, and are the planted ones", {
    expect_s4_class(links, "GRanges")
    expect_identical(links$peak[4], "chr1:999750-1000250")
    expect_identical(as.character(links[4]), "chr1:999751-1000250")
    expect_identical(links$tss[4], 1000001L)
    planted <- with(metadata(multiome)$truth$links, paste(gene, peak))
    found <- paste(links$gene, links$peak)[links$linked]
    expect_gt(length(found), 60)
    expect_gt(mean(found %in% planted), 0.85)
    expect_length(strsplit(metadata(links)$bedpe, "\n")[[1]], length(found))
})

test_that("a locus is drawn with an arc for each distal link, or with none", {
    gene <- links$gene[links$linked & !links$promoter][1]
    arcsOf <- function(...) {
        plot <- plotLocus(links, gene, ...)
        expect_silent(ggplot2::ggplot_gtable(ggplot2::ggplot_build(plot)))
        unique(plot$layers[[3]]$data$peak)
    }
    withr::local_pdf(tempfile())
    expect_identical(arcsOf(), links$peak[links$gene == gene & links$linked & !links$promoter])
    expect_length(arcsOf(fdr = 0), 0)
    expect_error(plotLocus(links, "Ins1"), "Ins1")
    expect_error(plotLocus(edges, gene), "linkPeaks")
})
