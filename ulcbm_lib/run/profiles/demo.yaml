# A first run, and the tests: generated pictures, real pretrained models.
datasets: [scenes]
subset:
  scenes: {train_per_class: 40, test_per_class: 15, detector_size: 384, questions: [features]}
trials: 3
augmentation: {max_images: 20}
