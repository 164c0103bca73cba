# format 3
papers:
- located
appendix: none
datasets:
- own
images: photos
subset:
  own:
    classes: null
    train_per_class: null
    extra_per_class: 0
    test_per_class: null
    detector_size: 384
    questions:
    - features
seed: 0
trials: 3
calibration_share: 0.2
concepts:
  file: run/concepts.yaml
  source: local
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
scorer: verified
control: false_presence
checked: run/to_check.csv
labels: null
discriminability: dis
alpha:
  dis: 0.7
  cov: 0.2
  div: 0.7
  false_presence: 0.1
augmentation:
  rare_quantile: 0.1
  target_quantile: 0.5
  max_images: 0
baselines:
  compare: none
  vlg_threshold: null
  labo_candidates: null
training:
  trials: null
  steps: 400
  min_steps: 120
  batch_size: 256
  learning_rate: 0.002
  folds: 1
  gamma_1: 0.1
  nec:
  - 5
  - 10
  - 15
  - 20
  - 25
probcbm:
  trials: 3
set_coverage: 0.9
device: auto
precision: auto
engine: local
ray:
  address: null
  workers: null
