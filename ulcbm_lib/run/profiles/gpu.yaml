# ProbCBM's whole recipe, on the classes of CUB that `cpu` has.
datasets: [cub]
papers: [probcbm]
appendix: all
subset:
  cub: {classes: 50}
probcbm:
  trials: 5
  cub: {image_size: 299, batch_size: 128}
