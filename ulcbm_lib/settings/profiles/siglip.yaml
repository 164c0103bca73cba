# ULCBM on CUB as in `cpu`, with SigLIP for an encoder, and no pasting or baselines.
datasets: [cub]
papers: [ulcbm]
subset:
  cub: {detector_size: 768, questions: [features]}
  scenes: {train_per_class: 40, test_per_class: 15, detector_size: 768, questions: [features]}
training: {trials: 3}
augmentation: {max_images: 0}
baselines: {compare: none, labo_candidates: 1}
