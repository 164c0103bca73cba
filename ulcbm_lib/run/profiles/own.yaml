# A folder of your own images. It lies under any other profile once `images` is set.
subset:
  own: {questions: [features]}
concepts: {source: local}
alpha: {div: 0.7, false_presence: 0.1}
# The rest, and alpha.div, are for papers=ulcbm.
scorer: verified
trials: 3
augmentation: {max_images: 0} # prob-ulcbm learns from no pasted image
training: {min_steps: 120, folds: 1}
baselines: {compare: none}
