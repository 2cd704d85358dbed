# An overlay on refiner.yaml that adapts the bundled weights to your own photos.
#   deeplab-matting train --config_file=experiments/refiner.yaml \
#     --config_file=experiments/refiner_finetune.yaml --model_dir=runs/mine
# Cost: 2,000 steps, a few minutes on 2 cores.
init:
  source: bundled
optimizer:
  learning_rate: 0.0003
trainer:
  train_steps: 2000
  validation_interval: 500
