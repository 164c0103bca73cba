# The paper's own data and models, for a GPU. Its detector has not run with trained weights.
datasets: [cifar10, cifar100, cub, scenes, digits, awa2]
subset:
  cifar10: {detector_size: 800}
  cifar100: {detector_size: 800}
  cub: {detector_size: 800, questions: [features]}
  scenes: {detector_size: 800, questions: [features]}
encoder:
  backend: open_clip
  model: timm/resnet50_clip.openai@ec3d92cf63a5f9d591f0d611b736895966c73076
  architecture: RN50-quickgelu
detector: {backend: grounding_dino, model: ShilongLiu/GroundingDINO, architecture: swin-b}
filters: {class_similarity: 0.9, concept_similarity: 0.95}
baselines: {vlg_threshold: 0.15}
training: {steps: 4000}
