# The committed figures: the paper's encoder on real data, with no need of a GPU.
datasets: [cifar10, cifar100, cub, digits]
subset:
  cifar10: {train_per_class: 1000, extra_per_class: null, detector_size: 384, trained_trials: 3}
  cifar100: {train_per_class: 100, extra_per_class: null, detector_size: 384, trained_trials: 3}
  cub: {detector_size: 768, questions: [features]}
  scenes: {train_per_class: 40, test_per_class: 15, detector_size: 768, questions: [features]}
  blood: {train_per_class: 80, detector_size: 384}
  things: {detector_size: 768}
  leaves: {detector_size: 384}
  digits: {train_per_class: 1600, test_per_class: 500}
encoder:
  backend: open_clip
  model: timm/resnet50_clip.openai@ec3d92cf63a5f9d591f0d611b736895966c73076
filters: {class_similarity: 0.9}
trials: 100
training: {trials: 10}
located: {trials: 1}
baselines: {labo_candidates: 100}
probcbm:
  digits: {epochs: 5, class_epochs: 2, batch_size: 64, training_samples: 10}
  cub:
    trained: last_stage
    views: 3
    epochs: 5
    frozen_epochs: 1
    class_epochs: 6
    batch_size: 64
    training_samples: 10
    studied_per_class: 5
  awa2:
    trained: last_stage
    views: 3
    epochs: 6
    frozen_epochs: 1
    class_epochs: 16
    batch_size: 32
    training_samples: 10
