# A first run, and the tests: generated pictures, real pretrained models.
datasets: [scenes, digits]
subset:
  scenes: {train_per_class: 25, test_per_class: 10, detector_size: 384, questions: [features]}
  digits: {train_per_class: 200, test_per_class: 40}
trials: 3
training: {folds: 1}
augmentation: {max_images: 10}
probcbm:
  trials: 1
  digits: {handwriting: scikit-learn, epochs: 5, class_epochs: 3, samples: 10}
