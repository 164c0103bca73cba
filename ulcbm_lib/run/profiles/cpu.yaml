# The committed figures: subsets of the real data, on two cores.
datasets: [cifar10, cifar100, cub, scenes, digits]
appendix: audit
subset:
  cifar10: {train_per_class: 150, test_per_class: 100, detector_size: 384}
  cifar100: {train_per_class: 30, test_per_class: 20, detector_size: 384}
  cub: {classes: 50, detector_size: 768, questions: [features]}
  scenes: {train_per_class: 40, test_per_class: 15, detector_size: 768, questions: [features]}
  digits: {train_per_class: 1600, test_per_class: 500}
augmentation: {max_images: 200}
baselines: {labo_candidates: 100}
probcbm:
  digits: {epochs: 5, class_epochs: 2, batch_size: 64, samples: 10}
  cub: {trained: last_block, views: 3, epochs: 6, frozen_epochs: 1, class_epochs: 16, samples: 10}
