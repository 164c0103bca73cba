# format 4
papers:
- probcbm
appendix: none
datasets:
- digits
images: null
subset:
  digits:
    classes: null
    train_per_class: 10
    extra_per_class: 0
    test_per_class: 2
    trained_trials: null
    detector_size: 768
    questions:
    - features
    - superclasses
    - surroundings
seed: 0
trials: 10
calibration_share: 0.2
concepts:
  file: null
  source: published
  model: null
  base_url: null
  repeats: 2
  temperature: 0.7
filters:
  max_characters: 30
  class_similarity: 0.92
  concept_similarity: 0.95
encoder:
  backend: siglip
  model: google/siglip-base-patch16-224
  architecture: RN50-quickgelu
detector:
  backend: owlvit
  model: google/owlvit-base-patch32
  architecture: swin-b
located:
  model: facebook/dinov2-small
  trials: 3
control: paper
checked: null
labels: null
discriminability: dis
alpha:
  dis: 0.7
  cov: 0.2
  div: 0.2
  false_presence: 0.05
augmentation:
  rare_quantile: 0.1
  target_quantile: 0.5
  max_images: null
baselines:
  compare: all
  vlg_threshold: null
  labo_candidates: null
training:
  trials: null
  steps: 400
  min_steps: null
  batch_size: 256
  learning_rate: 0.002
  gamma_1: 0.1
  nec:
  - 5
  - 10
  - 15
  - 20
  - 25
probcbm:
  trials: 1
  digits:
    epochs: 8
    class_epochs: 8
    views: null
    batch_size: 16
    learning_rate: 0.01
    samples: 2
    concept_dim: 4
    class_dim: 8
    p_replace: 0.5
    handwriting: scikit-learn
set_coverage: 0.9
device: auto
precision: float32
engine: local
ray:
  address: null
  workers: null
