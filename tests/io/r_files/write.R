# Writes the files beside it, whose values tests/io/test_r_objects.py knows by formula.
#   Rscript write.R analysed    # Seurat 4.3 and SingleCellExperiment 1.20
#   Rscript write.R layered     # SeuratObject 5.4
suppressMessages(library(Matrix))
cells <- paste0("cell", 1:40)
genes <- paste0("RPL", 1:30)
counts <- outer(1:30, 1:40, function(gene, cell) (gene * cell * cell + gene) %% 41 %% 7 * ((gene + cell) %% 3 == 0))
dimnames(counts) <- list(genes, cells)
sparse <- as(counts, "CsparseMatrix")
antibodies <- outer(1:4, 1:40, "+")
dimnames(antibodies) <- list(paste0("CD", 1:4), cells)
points <- function(width, key) {
  matrix(sin(outer(1:40, 1:width)), 40, dimnames = list(cells, paste0(key, 1:width)))
}
notes <- data.frame(
  type = factor(rep(c("T", "B", NA, "B"), 10), c("T", "B")),
  donor = rep(c("Zo\u00eb", "NA", NA, "Al"), 10),
  passed = rep(c(TRUE, FALSE, NA, TRUE), 10),
  age = c(NA, 2:40),
  row.names = cells
)

if (commandArgs(TRUE) == "analysed") {
  suppressMessages({library(Seurat); library(SingleCellExperiment)})
  x <- NormalizeData(CreateSeuratObject(sparse, meta.data = notes), verbose = FALSE)
  x[["ADT"]] <- CreateAssayObject(antibodies)
  x[["pca"]] <- CreateDimReducObject(points(6, "PC_"), key = "PC_", assay = "RNA")
  x <- FindNeighbors(x, dims = 1:4, k.param = 8, verbose = FALSE)
  x <- RunUMAP(x, dims = 2:5, n.neighbors = 10, verbose = FALSE)
  x[["umap"]] <- CreateDimReducObject(points(2, "UMAP_"), key = "UMAP_", assay = "RNA")
  Idents(x) <- rep(c("left", "right"), each = 20)
  x@misc$hook <- quote(stop("This was evaluated"))
  saveRDS(x, "seurat4.rds", compress = "xz")

  y <- SingleCellExperiment(
    list(logcounts = log1p(counts), counts = sparse),
    colData = DataFrame(notes, plate = Rle(c("a", "b"), c(30, 10))),
    reducedDims = list(PCA = points(6, "PC"), UMAP = points(2, "UMAP"))
  )
  altExp(y, "ADT") <- SummarizedExperiment(list(counts = antibodies))
  saveRDS(y, "experiment.rds", compress = "bzip2")
} else {
  suppressMessages(library(SeuratObject))
  x <- merge(CreateSeuratObject(sparse[1:25, 1:15]), CreateSeuratObject(sparse[30:3, 16:40]))
  x[["part"]] <- CreateDimReducObject(points(2, "part_")[1:15, ], key = "part_", assay = "RNA")
  saveRDS(x, "seurat5_merged.rds")
  x <- CreateSeuratObject(sparse)
  x[["RNA"]] <- split(x[["RNA"]], rep(c("odd", "even"), 20))
  save(x, genes, file = "seurat5_split.RData")
  saveRDS(as(sparse, "TsparseMatrix"), "matrix.rds")
  saveRDS(notes[40:1, ], "metadata.rds", compress = FALSE)
}
