# The bundled --method=context_aware: both encoders and both decoders, narrow. Its data and its
# recipe are in docs/context_aware_card.md.
#   deeplab-matting train --config_file=experiments/context_aware.yaml --model_dir=runs/context_aware
# Cost: about 95 minutes on one core with bfloat16 instructions.
model:
  dropout: 0.0
  context_aware:
    foreground_decoder: true
    width: 0.25
    middle_units: 1
    aspp_channels: 32
    decoder_channels: 16
    skip_channels: 16
    most_channels: 64
    alpha_widening: 3
    context_batch_norm: true
    image_pooling: false
    two_alphas: true
batch_norm:
  freeze: none
  momentum: 0.97
data:
  records_dir: records/scenes
  crop_size: 129
  global_batch_size: 6
losses:
  laplacian: 0.3
  alpha_l1: 1.0
  visible_colour: 0.5
  weight_decay: 0.0
  pin_known: true
  tempering: 0.6
optimizer:
  type: muon
  learning_rate: 0.004
  warmup_steps: 100
  decoupled_weight_decay: 0.02
  clip_norm: 0.3
runtime:
  mixed_precision_dtype: bfloat16
trainer:
  train_steps: 22000
  steps_per_loop: 50
  checkpoint_interval: 500
  validation_interval: 2500
  validation_steps: 40
