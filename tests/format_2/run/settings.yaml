# format 2
papers:
- ulcbm
appendix: none
datasets:
- own
images: photos
subset:
  cifar10:
    classes: null
    train_per_class: null
    test_per_class: null
    detector_size: 768
    questions:
    - features
    - superclasses
    - surroundings
  cifar100:
    classes: null
    train_per_class: null
    test_per_class: null
    detector_size: 768
    questions:
    - features
    - superclasses
    - surroundings
  cub:
    classes: null
    train_per_class: null
    test_per_class: null
    detector_size: 768
    questions:
    - features
    - superclasses
    - surroundings
  scenes:
    classes: null
    train_per_class: null
    test_per_class: null
    detector_size: 768
    questions:
    - features
    - superclasses
    - surroundings
  own:
    classes: null
    train_per_class: null
    test_per_class: null
    detector_size: 224
    questions:
    - features
  digits:
    classes: null
    train_per_class: null
    test_per_class: null
  awa2:
    classes: null
    train_per_class: null
    test_per_class: null
seed: 0
trials: 1
calibration_share: 0.2
concepts:
  file: null
  source: openai
  model: generated-lists
  base_url: http://127.0.0.1:8765/v1
  repeats: 1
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
scorer: verified
control: paper
checked: null
discriminability: dis
alpha:
  dis: 0.7
  cov: 0.2
  div: 0.7
  false_presence: 0.1
augmentation:
  rare_quantile: 0.1
  target_quantile: 0.5
  windows:
  - 0.25
  - 0.15
  max_images: 0
baselines:
  compare: none
  vlg_threshold: null
  labo_candidates: null
  labo_per_class: 50
training:
  steps: 400
  min_steps: 120
  batch_size: 256
  learning_rate: 0.002
  folds: 1
  gamma_1: 0.1
  beta: 0.99
  nec:
  - 5
  - 10
  - 15
  - 20
  - 25
probcbm:
  trials: 3
  digits:
    epochs: 30
    class_epochs: 20
    views: null
    batch_size: 32
    learning_rate: 0.01
    samples: 50
    concept_dim: 16
    class_dim: 32
    p_replace: 0.5
    handwriting: mnist
  cub:
    epochs: 50
    class_epochs: 20
    views: null
    batch_size: 32
    learning_rate: 0.01
    samples: 50
    concept_dim: 16
    class_dim: 128
    p_replace: 0.5
    weights: timm/resnet18.tv_in1k@bbd144b3e5565108aad885f145491d11bc6ce807
    image_size: 224
    trained: all
    frozen_epochs: 5
  awa2:
    epochs: 50
    class_epochs: 20
    views: null
    batch_size: 32
    learning_rate: 0.01
    samples: 50
    concept_dim: 16
    class_dim: 128
    p_replace: 0.5
    weights: timm/resnet18.tv_in1k@bbd144b3e5565108aad885f145491d11bc6ce807
    image_size: 224
    trained: all
    frozen_epochs: 5
set_coverage: 0.9
device: auto
precision: float32
engine: local
ray:
  address: null
  workers: null
