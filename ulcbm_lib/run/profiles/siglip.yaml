# ULCBM on CUB as in `cpu`, with SigLIP for an encoder, and no pasting.
datasets: [cub]
papers: [ulcbm]
subset:
  cub: {classes: 50, detector_size: 768, questions: [features]}
  scenes: {train_per_class: 40, test_per_class: 15, detector_size: 768, questions: [features]}
training: {trials: 3}
augmentation: {max_images: 0}
baselines: {labo_candidates: 100}
