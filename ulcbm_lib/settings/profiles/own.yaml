# A folder of your own images. It lies under any other profile once `images` is set.
subset:
  own: {questions: [features]}
concepts: {source: local}
alpha: {div: 0.7, false_presence: 0.1}
# These, and alpha.div, are for papers=ulcbm.
discriminability: dis
trials: 3
augmentation: {max_images: 0}
training: {min_steps: 120}
baselines: {compare: none} # and for papers=probcbm, as is the rest
probcbm:
  trials: 1
  own:
    trained: last_stage
    views: 4
    epochs: 12
    frozen_epochs: 1
    class_epochs: 10
    batch_size: 32
    training_samples: 10
