# A folder of your own images. It lies under any other profile once `images` is set.
subset:
  own: {questions: [features]}
concepts: {source: local}
alpha: {div: 0.7, false_presence: 0.1}
# The rest, and alpha.div, are for papers=ulcbm.
discriminability: dis
trials: 3
augmentation: {max_images: 0}
training: {min_steps: 120}
baselines: {compare: none}
