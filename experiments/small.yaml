# The paper's two-encoder, two-decoder design, narrow enough to train on a laptop.
#   deeplab-matting train --config_file=experiments/small.yaml --model_dir=runs/small
# Cost: under 30 minutes on 2 cores; see docs/benchmarks.md.
model:
  dropout: 0.0
  context_aware:
    foreground_decoder: true
    width: 0.125
    middle_units: 1
    aspp_channels: 16
    decoder_channels: 16
    skip_channels: 8
batch_norm:
  freeze: none
  momentum: 0.97
data:
  records_dir: records/patches
  crop_size: 97
  global_batch_size: 8
  augmentation:
    min_scale: 0.35
    max_scale: 0.7
    edge_crop_probability: 0.8
    defocus_probability: 0.7
    min_gamma: 0.8
    max_gamma: 1.5
    rejpeg_probability: 0.1
    blur: false
    min_dilation: 2
    max_dilation: 10
losses:
  laplacian: 1.0
  colour_l1: 0.25
  weight_decay: 0.0
  pin_known: true
optimizer:
  type: muon
  learning_rate: 0.006
  warmup_steps: 50
  decoupled_weight_decay: 0.02
trainer:
  train_steps: 4500
  steps_per_loop: 50
  checkpoint_interval: 500
  validation_interval: 1500
  validation_steps: 20
