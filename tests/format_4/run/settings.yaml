# format 4
papers:
- ulcbm
appendix: none
datasets:
- scenes
images: null
subset:
  scenes:
    classes: 3
    train_per_class: 10
    extra_per_class: 0
    test_per_class: 2
    trained_trials: null
    detector_size: 224
    questions:
    - features
seed: 0
trials: 3
calibration_share: 0.3
concepts:
  file: null
  source: published
  model: null
  base_url: null
  repeats: 2
  temperature: 0.7
filters:
  max_characters: 30
  class_similarity: 0.9
  concept_similarity: 0.95
encoder:
  backend: open_clip
  model: timm/resnet50_clip.openai@ec3d92cf63a5f9d591f0d611b736895966c73076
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
  div: 0.6
  false_presence: 0.05
augmentation:
  rare_quantile: 0.1
  target_quantile: 0.5
  max_images: 3
baselines:
  compare: all
  vlg_threshold: null
  labo_candidates: null
training:
  trials: 1
  steps: 40
  min_steps: null
  batch_size: 256
  learning_rate: 0.002
  gamma_1: 0.1
  nec:
  - 2
  - 5
probcbm:
  trials: 3
set_coverage: 0.9
device: auto
precision: float32
engine: local
ray:
  address: null
  workers: null
