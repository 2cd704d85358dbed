# An overlay that shrinks any of model1.yaml to model3.yaml to a few minutes from scratch. It keeps
# their encoders, losses and augmentation. tools/benchmark_miniature.py trains and scores them all.
#   deeplab-matting train --config_file=experiments/model3.yaml \
#     --config_file=experiments/miniature.yaml --model_dir=runs/miniature3
# Cost: about 3 minutes on one core with bfloat16 instructions.
model:
  dropout: 0.0
  context_aware:
    width: 0.125
    middle_units: 1
    aspp_channels: 16
    decoder_channels: 16
    skip_channels: 8
    most_channels: 32
    context_batch_norm: true
init:
  source: scratch
batch_norm:
  freeze: none
  momentum: 0.97
data:
  records_dir: records/patches
  crop_size: 97
  global_batch_size: 6
  augmentation:
    min_scale: 0.35
    max_scale: 0.7
    defocus_probability: 0.7
    min_gamma: 0.8
    max_gamma: 1.5
    min_dilation: 2
    max_dilation: 10
losses:
  weight_decay: 0.0
  pin_known: true
optimizer:
  type: muon
  learning_rate: 0.008
  warmup_steps: 50
  decoupled_weight_decay: 0.02
runtime:
  mixed_precision_dtype: bfloat16
trainer:
  train_steps: 1200
  steps_per_loop: 50
  checkpoint_interval: 600
