# An overlay on context_aware.yaml that fine-tunes the bundled network on your own scenes.
#   deeplab-matting train --config_file=experiments/context_aware.yaml \
#     --config_file=experiments/context_aware_finetune.yaml --model_dir=runs/tuned
# Cost: about 5 minutes on one core with bfloat16 instructions.
init:
  source: bundled
batch_norm:
  freeze: all
data:
  crop_size: 145
optimizer:
  learning_rate: 0.0004
trainer:
  train_steps: 1000
  validation_interval: 250
