# A first run, and the tests: stored numbers of real birds, and generated pictures for the rest.
datasets: [birds, scenes, digits]
subset:
  scenes: {train_per_class: 12, test_per_class: 5, detector_size: 384, questions: [features]}
  digits: {train_per_class: 15, test_per_class: 25} # so few that the models make mistakes
encoder:
  backend: open_clip
  model: timm/resnet50_clip.openai@ec3d92cf63a5f9d591f0d611b736895966c73076
filters: {class_similarity: 0.9}
trials: 100
training: {trials: 2, steps: 200, min_steps: 100, nec: [5, 10, 25]}
augmentation: {max_images: 10}
probcbm:
  trials: 1
  scenes: {trained: last_block, views: 1, epochs: 6, frozen_epochs: 0, class_epochs: 10, batch_size: 8, samples: 10}
  digits: {handwriting: scikit-learn, epochs: 12, class_epochs: 8, batch_size: 16, samples: 10}
